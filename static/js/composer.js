// Completes slash commands in the composer.

const field = () => document.getElementById("composer-text");
const options = () => [...document.querySelectorAll("#commands [role=option]")];

let dismissed = false;
let chosen = 0;

/** "/ph" finds /team:phase, as "/team:ph" does. A command that is complete is no longer offered. */
function offered() {
  const typed = field().value.trimStart().toLowerCase();
  if (dismissed || !typed.startsWith("/")) return [];
  return options().filter(({ dataset: { completion } }) => {
    const short = completion.replace("team:", "");
    return completion !== typed && (completion.startsWith(typed) || short.startsWith(typed));
  });
}

function show() {
  if (!field()) return;
  const shown = offered();
  const current = shown.at(chosen % shown.length);
  for (const option of options()) {
    option.toggleAttribute("data-ui-offered", shown.includes(option));
    if (option === current) option.setAttribute("aria-selected", "true");
    else option.removeAttribute("aria-selected");
  }
  if (current) field().setAttribute("aria-activedescendant", current.id);
  else field().removeAttribute("aria-activedescendant");
}

function complete(option) {
  field().value = option.dataset.completion;
  field().focus();
  chosen = 0;
  show();
}

document.addEventListener("input", ({ target }) => {
  if (target !== field()) return;
  [dismissed, chosen] = [false, 0];
  show();
});

// Before the shell's own handler, for which Enter means send.
document.addEventListener(
  "keydown",
  (event) => {
    const current = event.target === field() && document.querySelector("#commands [aria-selected]");
    if (!current || event.shiftKey || event.isComposing) return;
    if (event.key === "Enter" || event.key === "Tab") complete(current);
    else if (event.key === "ArrowDown") chosen += 1;
    else if (event.key === "ArrowUp") chosen -= 1;
    else if (event.key === "Escape") dismissed = true;
    else return;
    event.preventDefault();
    show();
  },
  { capture: true },
);

document.addEventListener("click", ({ target }) => {
  const option = target.closest("#commands [role=option]");
  if (option) return complete(option);
  dismissed = target !== field();
  show();
});

document.addEventListener("panel:updated", ({ target }) => target.id === "composer" && show());
