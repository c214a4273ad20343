// The timeline's chart: keys move between its bars, a drag zooms, and a tap beside a narrow bar opens the nearest.
import { go, here } from "./navigation.js";

const LEAST_DRAG = 6;
const REACH = 22;
const BUTTONS = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", Escape: "unselect-span" };

const chart = () => document.getElementById("chart");
const barsIn = (box) => [...box.querySelectorAll(".span")];
const centreOf = (bar) => bar.getBoundingClientRect().left + bar.getBoundingClientRect().width / 2;

function distance(bar, x) {
  const { left, right } = bar.getBoundingClientRect();
  return Math.max(left - x, x - right, 0);
}

const nearest = (bars, x) => bars.toSorted((one, other) => distance(one, x) - distance(other, x))[0];

function neighbour(bar, key) {
  const tracks = [...chart().querySelectorAll(".chart-track:has(.span)")];
  const track = bar.closest(".chart-track");
  const bars = barsIn(track);
  const onRow = (by) => {
    const other = tracks[tracks.indexOf(track) + by];
    return other && nearest(barsIn(other), centreOf(bar));
  };
  return {
    ArrowLeft: () => bars[bars.indexOf(bar) - 1],
    ArrowRight: () => bars[bars.indexOf(bar) + 1],
    ArrowUp: () => onRow(-1),
    ArrowDown: () => onRow(1),
    Home: () => bars[0],
    End: () => bars.at(-1),
  }[key]();
}

document.addEventListener("keydown", (event) => {
  if (!event.target.closest("#chart") || event.metaKey || event.ctrlKey || event.altKey) return;
  if (event.key in BUTTONS) document.getElementById(BUTTONS[event.key])?.click();
  else if (/^(Arrow\w+|Home|End)$/.test(event.key)) {
    const first = chart().querySelector(".span[aria-current]") ?? chart().querySelector(".span");
    (event.target.matches(".span") ? neighbour(event.target, event.key) : first)?.focus();
  } else return;
  event.preventDefault();
});

// A zoom may take away the bar that had the focus, and the keys should go on working.
let hadFocus = false;
document.addEventListener("panel:updating", () => (hadFocus = Boolean(document.activeElement.closest("#chart"))));
document.addEventListener("panel:updated", () => {
  if (hadFocus && document.activeElement === document.body) chart()?.focus({ preventScroll: true });
});

function placeOf(x) {
  const { left, width } = document.getElementById("chart-grid").getBoundingClientRect();
  return Math.min(Math.max((100 * (x - left)) / width, 0), 100);
}

/** The axis is straight between its knots, each of which is `place:seconds`. */
function secondsAt(place) {
  const knots = chart().dataset.knots.split(" ").map((knot) => knot.split(":").map(Number));
  const right = Math.max(knots.findIndex(([at]) => at >= place), 1);
  const [[x0, t0], [x1, t1]] = [knots[right - 1], knots[right]];
  return Number((t0 + ((t1 - t0) * (place - x0)) / (x1 - x0 || 1)).toFixed(3));
}

let pressedAt;
let hasDragged = false;
const stretchTo = (x) => [placeOf(pressedAt), placeOf(x)].sort((one, other) => one - other);

document.addEventListener("pointerdown", (event) => {
  const isOnTrack = event.pointerType === "mouse" && !event.button && event.target.closest(".chart-track, .chart-grid");
  [pressedAt, hasDragged] = [isOnTrack ? event.clientX : undefined, false];
});
document.addEventListener("dragstart", (event) => event.target.closest?.(".span") && event.preventDefault());

document.addEventListener("pointermove", ({ clientX }) => {
  if (pressedAt === undefined || !chart() || (!hasDragged && Math.abs(clientX - pressedAt) < LEAST_DRAG)) return;
  const [from, to] = stretchTo(clientX);
  const band = document.getElementById("chart-drag");
  hasDragged = band.toggleAttribute("data-ui-dragging", true);
  band.style.setProperty("--x", from);
  band.style.setProperty("--w", to - from);
});

document.addEventListener("pointerup", ({ clientX }) => {
  if (hasDragged && chart()) {
    const band = document.getElementById("chart-drag");
    band.removeAttribute("data-ui-dragging");
    band.removeAttribute("style");
    const [from, to] = stretchTo(clientX).map(secondsAt);
    if (from < to) go(here({ from, to }));
  }
  pressedAt = undefined;
});

document.addEventListener(
  "click",
  (event) => {
    if (hasDragged && event.detail) event.preventDefault();
    else if (event.target.matches(".chart-track, .on-path")) {
      const bar = nearest(barsIn(event.target.closest(".chart-track")), event.clientX);
      if (bar && distance(bar, event.clientX) <= REACH) bar.click();
    }
    hasDragged = false;
  },
  { capture: true },
);
