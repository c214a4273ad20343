// The forms that open inside a card: Reject, Edit, Always allow, and all of a reply together.
import { discard } from "../fields.js";

function focusFirstField(drawer) {
  const heading = drawer.querySelector("[data-first]");
  if (heading) return heading.focus(); // What is below it has to be read first.
  const field = drawer.querySelector("textarea") ?? drawer.querySelector("input");
  field?.focus({ preventScroll: true });
  field?.setSelectionRange(field.value.length, field.value.length);
  drawer.scrollIntoView({ block: "nearest" });
}

/** An empty `name` closes the one that is open. */
export function showDrawer(card, name) {
  // What has the focus is about to be hidden.
  if (name || card.contains(document.activeElement)) card.focus({ preventScroll: true });
  if (!name) {
    if (card.dataset.uiDrawer) discard(card.querySelector(".ask-foot"));
    return delete card.dataset.uiDrawer;
  }
  card.dataset.uiDrawer = name;
  const drawer = card.querySelector(`.drawer-${name}`);
  if (name === "loaded") drawer.replaceChildren();
  focusFirstField(drawer);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-drawer]");
  if (button) showDrawer(button.closest(".ask"), button.dataset.drawer);
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.matches(".drawer-loaded") && target.closest(".ask").contains(document.activeElement)) focusFirstField(target);
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (!successful && elt.matches("[data-drawer]")) showDrawer(elt.closest(".ask"), "");
});

// A grant or an edit of a file is only confirmed from a preview of what the form now says. The next preview brings a new button.
document.addEventListener("input", ({ target }) => {
  target.form?.querySelector(":is([data-preview], [data-edited-diff]) [data-confirms]")?.setAttribute("disabled", "");
});
