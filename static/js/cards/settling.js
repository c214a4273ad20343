// A card that has just come, moved or changed takes no decision for a moment.
// So a click or a key that was meant for what was there before decides nothing.

const SETTLE_MS = 600;

const cards = () => [...document.querySelectorAll(".deck > .ask")];
const timers = new WeakMap();
let before = new Map();

const stance = (card) => ({
  top: Math.round(card.querySelector(".ask-foot").getBoundingClientRect().top),
  requests: card.getAttribute("hx-vals"),
});

/** A card that has only "moved" still takes keys, since the focus moves with it. A "new" one takes nothing. */
export function settle(card, why) {
  if (card.dataset.uiSettling !== "new") card.dataset.uiSettling = why;
  clearTimeout(timers.get(card));
  timers.set(card, setTimeout(() => delete card.dataset.uiSettling, SETTLE_MS));
}

// Any panel can push the cards about, not only their own.
document.addEventListener("panel:updating", () => {
  before = new Map(cards().map((card) => [card.id, stance(card)]));
});

document.addEventListener("panel:updated", () => {
  for (const [card, now] of cards().map((card) => [card, stance(card)])) {
    const was = before.get(card.id);
    if (was?.requests !== now.requests) settle(card, "new");
    else if (was.top !== now.top) settle(card, "moved");
  }
});

// The style sheet keeps the pointer off a settling card's buttons. This stops keys, and the rest of a double click.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest(".ask button[data-decides], .ask [data-decides] .primary");
    if (!button || (event.detail < 2 && !button.closest("[data-ui-settling=new], [data-ui-gone]"))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
