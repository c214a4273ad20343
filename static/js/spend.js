// Keeps the reader's time zone in the Spend page's address, since the server adds up the days.
import { go, here } from "./navigation.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

function useOwnZone() {
  const link = document.getElementById("in-own-zone");
  if (link) link.hidden = zone === "UTC";
  if (zone !== "UTC" && !new URLSearchParams(location.search).get("tz")) go(here({ tz: zone }), { replace: true });
}

/** The fields show the period, so they follow it unless they are in use. */
function showDays() {
  for (const field of document.querySelectorAll("#spend-days:not(:focus-within) input")) field.value = field.defaultValue;
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "spend-days") return;
  event.preventDefault();
  go(here({ ...Object.fromEntries(new FormData(event.target)), period: "" }));
});

document.addEventListener("page:shown", useOwnZone);
addEventListener("popstate", () => document.addEventListener("page:shown", showDays, { once: true }));
document.addEventListener("click", ({ target }) => {
  if (target.closest("a[href]")) document.addEventListener("page:shown", showDays, { once: true });
});
useOwnZone();
