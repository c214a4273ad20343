// Keeps the transcript at its end as steps arrive, unless the person has scrolled up to read.
import { go, here } from "./navigation.js";

const NEAR_END = 24;

const stepsIn = (root) => root.querySelector(".steps");
const numbers = (box) => [...box.querySelectorAll("[data-step]")].map((step) => Number(step.dataset.step));

let following = true;
let holding = false;
let shown = {};

function settle() {
  const box = stepsIn(document);
  const now = box ? { id: box.id, window: box.dataset.window, first: numbers(box)[0] } : {};
  if (box && (now.id !== shown.id || (now.window !== shown.window && !holding))) {
    const readsOn = now.id === shown.id && now.first > shown.first && box.querySelector("#later-steps");
    following = !readsOn;
    box.scrollTop = 0;
  }
  if (now.window !== shown.window) holding = false;
  shown = now;
  if (box && following) box.scrollTop = box.scrollHeight;
}

document.addEventListener(
  "scroll",
  ({ target }) => {
    if (target === stepsIn(document)) following = target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_END;
  },
  true,
);

// New steps push the oldest out. If the person is reading, the address holds the steps that they have.
document.addEventListener("panel:updating", (event) => {
  const [box, next] = [stepsIn(event.target), stepsIn(event.detail.next)];
  if (following || !box || box.id !== next?.id || box.dataset.window !== next.dataset.window) return;
  if (!(numbers(next)[0] > numbers(box)[0])) return;
  event.preventDefault();
  holding = true;
  go(here({ steps: `${box.dataset.member}:${numbers(box).at(-1)}` }), { replace: true });
});

document.addEventListener("panel:updated", settle);
document.addEventListener("stream:updated", settle);
document.fonts.ready.then(settle);
