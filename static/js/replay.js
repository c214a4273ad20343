// The scrubber. Dragging it sets ?at=, and playing steps from one event of the flow to the next.
import { go, here } from "./navigation.js";

const STEP_MS = 350;

const scrubber = () => document.getElementById("scrubber");
const isPlaying = () => scrubber()?.hasAttribute("data-ui-playing");
let dragging = false;
let timer;

/** One replay is one step of the history, however many positions it takes. */
function show(position) {
  const replace = new URLSearchParams(location.search).has("at");
  go(here({ at: position, near: null, seen: null, event: null }), { replace });
}

function play(on) {
  scrubber()?.toggleAttribute("data-ui-playing", on);
  clearTimeout(timer);
  timer = undefined;
}

function advance() {
  timer = undefined;
  if (!isPlaying()) return;
  const { next } = scrubber().dataset;
  if (!next) play(false);
  show(next);
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("#replay-play")) {
    play(!isPlaying());
    advance();
  } else if (target.closest("a[href]")) play(false);
});

document.addEventListener("input", ({ target }) => {
  if (target.id !== "replay-position") return;
  play(false);
  show(target.value === target.max ? null : target.value);
});

document.addEventListener("pointerdown", ({ target }) => (dragging = target.id === "replay-position"));
for (const name of ["pointerup", "pointercancel"]) document.addEventListener(name, () => (dragging = false));
addEventListener("popstate", () => play(false));

document.addEventListener("page:shown", () => {
  if (!scrubber()) return;
  const slider = document.getElementById("replay-position");
  if (!dragging) slider.value = slider.defaultValue = scrubber().dataset.at;
  if (isPlaying()) timer ??= setTimeout(advance, STEP_MS);
});
