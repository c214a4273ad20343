// Keeps the reader's time zone in the Spend page's address, since the server adds up the days.
import { go, here } from "./navigation.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

function useOwnZone() {
  const link = document.getElementById("in-own-zone");
  if (link) link.hidden = zone === "UTC";
  if (zone !== "UTC" && !new URLSearchParams(location.search).get("tz")) go(here({ tz: zone }), { replace: true });
}

// An update leaves edited fields alone, but these must follow when another period is chosen.
document.addEventListener("panel:updating", ({ detail }) => {
  for (const next of detail.next.querySelectorAll("#spend-days input")) {
    const field = document.getElementById(next.id);
    if (field.defaultValue !== next.defaultValue) field.value = field.defaultValue = next.defaultValue;
  }
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "spend-days") return;
  event.preventDefault();
  go(here({ ...Object.fromEntries(new FormData(event.target)), period: "" }));
});

document.addEventListener("page:shown", useOwnZone);
useOwnZone();
