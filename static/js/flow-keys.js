// Up and Down move through the flow, Enter opens an entry as it does any link, and Escape closes the inspector.
import { entries, entriesInView, hold, startOfCount } from "./flow-scroll.js";
import { go, here } from "./navigation.js";

const STEPS = { ArrowUp: -1, ArrowDown: 1 };

function step(from, by) {
  const all = entries();
  const entry = from.matches("[data-seq]") ? all[all.indexOf(from) + by] : entriesInView().at(by < 0 ? -1 : 0);
  if (!entry) return;
  entry.focus({ preventScroll: true });
  entry.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (document.querySelector(".inspector")) go(here({ ...startOfCount(), event: entry.dataset.seq }), { replace: true });
  else if (document.getElementById("auto-scroll").checked) hold(entry);
}

document.addEventListener("keydown", (event) => {
  const flow = event.target.closest("#flow-scroll");
  if (event.key === "Escape" && (flow || event.target.closest(".inspector"))) {
    document.getElementById("close-inspector")?.click();
    if (!flow) document.querySelector("#flow-scroll [aria-current]")?.focus();
  } else if (flow && event.key in STEPS && !(event.metaKey || event.ctrlKey || event.altKey)) {
    event.preventDefault();
    step(event.target, STEPS[event.key]);
  }
});
