// J and K move between cards. Any other key presses the control that names it, in the card that has the focus.
import { isTyping } from "../widgets.js";
import { showDrawer } from "./drawers.js";
import { settle } from "./settling.js";

const STEPS = { j: 1, k: -1 };

export function focusCard(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: card.offsetHeight > innerHeight * 0.8 ? "start" : "nearest" });
}

function move(from, step) {
  const cards = [...document.querySelectorAll(".deck > .ask")];
  focusCard(from ? cards[cards.indexOf(from) + step] : cards[0]);
}

function press(event, card) {
  if (event.key.length > 1 || event.repeat || card.matches("[data-ui-drawer], [data-ui-gone]")) return;
  const control = card.querySelector(`[data-key~="${CSS.escape(event.key.toLowerCase())}"]`);
  // Words that were meant for a field must not decide anything with the A in them.
  if (!control) return event.key !== " " && settle(card, "new");
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
}

document.addEventListener("keydown", (event) => {
  const card = event.target.closest(".ask");
  if (card && event.key === "Escape") return showDrawer(card, "");
  if (card && event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.target.matches("[data-enter-sends]")) {
    return event.target.form?.querySelector(".primary")?.click();
  }
  if (isTyping(event) || !event.key) return;
  const step = STEPS[event.key.toLowerCase()];
  // While a form is loading, the keys that were meant for it must not act on the cards.
  if (step && !card?.querySelector(".htmx-request[data-drawer]")) move(card, step);
  else if (card) press(event, card);
});

// The card that the address names gets the focus once, when the address comes to name it.
let named;
function showLinkedCard() {
  const query = new URLSearchParams(location.search);
  const name = `${query.get("request")} ${query.get("question")}`;
  if (name !== named) focusCard(document.querySelector(".ask[data-linked]"));
  named = name;
}

showLinkedCard();
document.addEventListener("page:shown", showLinkedCard);
