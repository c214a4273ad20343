// The New team form follows its folder: the server sends that folder's playbooks and remembered options.
import { go, here } from "./navigation.js";

const form = () => document.getElementById("new-team-form");
const chosen = new Map();
let typing;

document.addEventListener("input", ({ target }) => {
  if (target.type === "radio") chosen.set(target.name, target.value);
  if (target.name !== "workspace") return;
  clearTimeout(typing);
  // A space stands for an emptied field, since no parameter would mean the latest folder.
  typing = setTimeout(() => go(here({ workspace: target.value || " " }), { replace: true }), 250);
});

document.addEventListener("playbook:uploaded", ({ detail }) => chosen.set("playbook", detail.slug));

// What the person chose wins over what is remembered. A choice that is gone falls back to the first.
function restoreChoices() {
  for (const [name, value] of chosen) {
    const radios = [...form().querySelectorAll(`[name=${name}]`)];
    (radios.find((radio) => radio.value === value) ?? radios[0]).checked = true;
  }
}

document.addEventListener("panel:updated", restoreChoices);
document.addEventListener("page:shown", restoreChoices);

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) form().requestSubmit();
});
