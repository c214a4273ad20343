// Keeps a link or a plain form from putting an error page in the place of this one, and of what is typed in it.
import { isEdited } from "./fields.js";
import { toast } from "./toasts.js";

export const UNREACHABLE = "Swarmweb cannot be reached. What you typed is still here.";

const isConnected = () => document.getElementById("socket") !== null && document.documentElement.dataset.connection !== "lost";

/** Whether the person has typed something that the address does not hold. */
export const hasDraft = () =>
  document.querySelector("[data-attached] li") !== null ||
  [...document.querySelectorAll("textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=range])")].some(
    (field) => !field.closest("form[data-go]") && isEdited(field),
  );

/** Why the address cannot be loaded now, or nothing if it can. */
export async function obstacleAt(address) {
  const answer = await fetch(address, { method: "HEAD", redirect: "manual", cache: "no-store" }).catch(() => null);
  if (!answer || [502, 503, 504].includes(answer.status)) return UNREACHABLE;
  if (answer.status >= 400 && answer.status !== 405) return `That page cannot be opened (HTTP ${answer.status}). What you typed is still here.`;
}

async function unlessItFails(address, proceed) {
  const obstacle = await obstacleAt(address);
  if (obstacle) toast(obstacle, { bad: true });
  else proceed();
}

// A socket that has not been lost shows that the server is there, so a page with nothing to lose does not ask first.
const mustAsk = (event) => !event.defaultPrevented && (!isConnected() || hasDraft());

// These listen on the window, so that they come after whatever handles a link or a form without loading a page.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([target], [download])");
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (!link || modified || link.origin !== location.origin || link.getAttribute("href").startsWith("#") || !mustAsk(event)) return;
  event.preventDefault();
  unlessItFails(link.href, () => location.assign(link.href));
});

let cleared;
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form === cleared || !mustAsk(event)) return;
  event.preventDefault();
  // Only sending a form tries its own address, so this asks for a file that any running server has.
  unlessItFails(document.querySelector("link[rel=icon]").href, () => {
    cleared = form;
    form.requestSubmit(submitter);
    cleared = undefined;
  });
});
