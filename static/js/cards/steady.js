// While a person is at the list, its cards keep their places: a new one goes last, and one that was decided
// elsewhere stays and says so. The true order returns once they look away.
import { morph } from "../morph.js";
import { writeTimes } from "../time.js";
import { showDrawer } from "./drawers.js";
import { focusCard } from "./keys.js";
import { settle } from "./settling.js";

const GRANT_MS = 5000;

const touchScreen = matchMedia("(hover: none)");
const decidedHere = new Set();
let withheld; // The list as the server sent it, while the page shows something else.
let heir; // The card that gets the focus from one that was decided here.
let follower; // The card that moves up into the place of one that was decided here.

const IN_USE = ":focus-visible, :has(:focus-visible), [data-ui-drawer], :has(.ask-answer textarea:not(:placeholder-shown))";
const isInUse = (card) => card.matches(IN_USE) && !decidedHere.has(card.id);

/** Whether the person may be aiming at a button. A finger cannot be seen coming, so it always may be. */
function isAimedAt(deck, isLeaving) {
  if (document.hidden) return false;
  if (touchScreen.matches) return ![...deck.children].some(isLeaving);
  const under = deck.querySelector(":scope > :hover");
  return deck.matches(":hover") && !(under && isLeaving(under));
}

async function markGone(card) {
  if ("uiGone" in card.dataset) return;
  card.dataset.uiGone = "";
  card.dataset.keep = "";
  card.querySelector(".ask-foot").append(document.getElementById("gone-note").content.cloneNode(true));
  const note = card.querySelector(".ask-gone [role=status]");
  const answer = card.dataset.outcome && (await fetch(card.dataset.outcome, { redirect: "manual" }).catch(() => null));
  if (answer?.status !== 200) return;
  note.innerHTML = await answer.text();
  writeTimes(note);
}

/** Rewrites the list that is coming, and says whether that changed it. */
function hold(deck, coming) {
  const sent = [...coming.children];
  const byId = new Map(sent.map((card) => [card.id, card]));
  const isLeaving = ({ id, dataset }) => decidedHere.has(id) && (!byId.has(id) || dataset.outcome !== byId.get(id).dataset.outcome);
  const aimedAt = isAimedAt(deck, isLeaving);
  if (!aimedAt && ![...deck.children].some(isInUse)) return false;
  const kept = [];
  for (const card of deck.children) {
    if (byId.has(card.id)) kept.push(byId.get(card.id));
    else if (aimedAt || isInUse(card)) {
      markGone(card);
      kept.push(card.cloneNode());
    }
  }
  coming.replaceChildren(...kept, ...sent.filter((card) => !kept.includes(card)));
  return [...coming.children].some((card, index) => card !== sent[index]);
}

function chooseHeir(deck, coming) {
  const card = document.activeElement.closest(".ask");
  const stays = (other) => coming.querySelector(`#${other.id}[data-outcome]:not([data-ui-gone])`);
  if (!card || !decidedHere.has(card.id) || stays(card)) return;
  const cards = [...deck.children];
  const place = cards.indexOf(card);
  return [...cards.slice(place), ...cards.slice(0, place).reverse()].find(stays)?.id;
}

function chooseFollower(deck, coming) {
  const stays = (card) => coming.querySelector(`#${card.id}`);
  const cards = [...deck.children];
  const place = cards.findIndex((card) => decidedHere.has(card.id) && !stays(card));
  return place < 0 ? undefined : [...cards.slice(place), ...cards.slice(0, place).reverse()].find(stays)?.id;
}

/** After a tall card, the next one's buttons could be under the thumb while what they decide is above the screen. */
function showTopOf(card) {
  const frame = card.closest(".side-body, main");
  const edge = Math.max(...[frame, document.querySelector("main")].map((one) => one.getBoundingClientRect().top));
  if (card.getBoundingClientRect().top >= edge) return;
  card.scrollIntoView({ block: "start" });
  settle(card, "moved");
}

document.addEventListener("panel:updating", ({ target, detail: { next } }) => {
  const [deck, coming] = [target, next].map((panel) => panel.querySelector(".deck"));
  if (!deck) return;
  withheld = undefined;
  if (deck.dataset.view !== coming?.dataset.view) return deck.querySelectorAll("[data-ui-gone]").forEach((card) => card.remove());
  const sent = next.cloneNode(true);
  if (hold(deck, coming)) withheld = { target, sent };
  heir = deck.matches(":has(:focus-visible)") ? chooseHeir(deck, coming) : undefined;
  follower = chooseFollower(deck, coming);
});

document.addEventListener("panel:updated", () => {
  const card = follower && document.getElementById(follower);
  follower = undefined;
  if (card) showTopOf(card);
});

document.addEventListener("panel:updated", () => {
  const card = heir && document.getElementById(heir);
  heir = undefined;
  if (!card) return;
  settle(card, "new");
  focusCard(card);
});

function release() {
  if (withheld?.target.isConnected) morph(withheld.target, withheld.sent);
}

/** A grant, or a decision on a whole reply, takes other cards too, and nobody is surprised to see those go. */
function expectOthers() {
  const ids = [...document.querySelectorAll(".deck > .ask")].map((card) => card.id).filter((id) => !decidedHere.has(id));
  ids.forEach((id) => decidedHere.add(id));
  setTimeout(() => ids.forEach((id) => decidedHere.delete(id)), GRANT_MS);
}

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  if (elt.matches("[data-decides]")) expectDecision(elt.closest(".ask"), xhr);
  if (elt.matches("form:has([data-preview]), [data-decides-others]")) expectOthers();
});

function expectDecision(card, xhr) {
  decidedHere.add(card.id);
  xhr.addEventListener("loadend", () => {
    if (xhr.status !== 204) decidedHere.delete(card.id);
    else showDrawer(card, ""); // A grant need not cover its own card.
  });
}

document.addEventListener("click", ({ target }) => {
  if (!target.closest(".ask-gone button")) return;
  decidedHere.add(target.closest(".ask").id);
  release();
});

// After the event, when :hover and the focus have moved on.
const releaseSoon = () => setTimeout(release);
document.addEventListener("pointerleave", ({ target }) => target.matches?.(".deck") && releaseSoon(), { capture: true });
document.addEventListener("focusout", releaseSoon);
document.addEventListener("visibilitychange", releaseSoon);
