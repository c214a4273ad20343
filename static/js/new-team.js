// The New team form follows its folder: the server sends that folder's playbooks and its project's settings.
import { go, here } from "./navigation.js";
import { morph } from "./morph.js";

const form = () => document.getElementById("new-team-form");
const chosen = new Map();
let typing;
// The form as the server last sent it.
let served;

function withDefaults(copy) {
  for (const [name, value] of Object.entries(JSON.parse(copy.dataset.defaults))) {
    const values = [value].flat();
    for (const field of copy.querySelectorAll(`[name=${name}]`)) {
      if (field.options) for (const option of field.options) option.defaultSelected = values.includes(option.value);
      else if (field.matches("[type=radio], [type=checkbox]")) field.defaultChecked = values.includes(field.value);
      else field.defaultValue = value;
    }
  }
  copy.reset();
  copy.elements.options_for.value = "";
  delete copy.dataset.modes;
  for (const part of copy.querySelectorAll("[data-of-folder]")) part.remove();
  return copy;
}

// One folder's options must never be sent for another. So they go at once, without waiting for the server's answer.
function followFolder(field) {
  const copy = served.cloneNode(true);
  morph(form(), field.value === served.elements.workspace.defaultValue ? copy : withDefaults(copy));
}

function noteServed(source) {
  served = source.cloneNode(true);
  served.reset();
}

noteServed(form());
document.addEventListener("panel:updating", ({ target, detail: { next } }) => {
  const sent = target !== form() && next.querySelector("#new-team-form");
  if (sent) noteServed(sent);
});

document.addEventListener("click", ({ target }) => {
  const { setup, check } = target.closest("[data-setup], [data-check]")?.dataset ?? {};
  if (!setup && !check) return;
  const field = form().elements[setup ? "setup" : "check"];
  field.value = setup ?? check;
  field.focus();
});

document.addEventListener("click", ({ target }) => {
  const project = target.closest("[data-folder]");
  if (!project) return;
  const field = form().elements.workspace;
  field.value = project.dataset.folder;
  field.dispatchEvent(new Event("input", { bubbles: true }));
});

// A team with no worktree has no review before its edits count, so the preselected mode follows the isolation.
function preselectMode() {
  const { mode, isolation } = form().elements;
  if (chosen.has("mode")) mode.value = chosen.get("mode");
  else mode.value = JSON.parse(form().dataset.modes ?? "{}")[isolation.value] ?? JSON.parse(form().dataset.defaults).mode;
}

// A closed fold says what is chosen inside it.
function sumUp() {
  for (const place of form().querySelectorAll("[data-shows]")) {
    const fields = [...form().querySelectorAll(`[name=${place.dataset.shows}]:is(:checked, [type=text])`)];
    const words = fields.map((field) => field.closest("label")?.querySelector("b")?.textContent ?? field.value);
    place.textContent = words.join(", ") || place.dataset.otherwise;
  }
  for (const project of form().querySelectorAll("[data-folder]")) {
    project.ariaPressed = [form().elements.workspace.value, form().elements.options_for.value].includes(project.dataset.folder);
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.type === "radio" || target.name === "mode") chosen.set(target.name, target.value);
  restoreChoices();
  if (target.name !== "workspace") return;
  followFolder(target);
  clearTimeout(typing);
  // A space stands for an emptied field, since no parameter would mean the latest folder.
  typing = setTimeout(() => go(here({ workspace: target.value || " " }), { replace: true }), 250);
});

// A goal that is an issue's address shows that issue. The form sends its digest, so only what was shown is used.
let reading;
function showIssue() {
  const place = document.getElementById("issue");
  const goal = form().elements.goal.value.trim();
  htmx.trigger(place, "htmx:abort");
  place.replaceChildren();
  clearTimeout(reading);
  if (!/^https?:\/\/\S+\/issues\/\d+\S*$/.test(goal)) return;
  const address = `${place.dataset.sourceUrl}?${new URLSearchParams({ goal })}`;
  reading = setTimeout(() => htmx.ajax("GET", address, { source: place, target: place, swap: "innerHTML" }), 250);
}

document.addEventListener("input", ({ target }) => target.name === "goal" && showIssue());
document.addEventListener("htmx:responseError", ({ target }) => target === form() && showIssue());

document.addEventListener("playbook:uploaded", ({ detail }) => chosen.set("playbook", detail.slug));

// What the person chose wins over what is remembered. A choice that is gone falls back to the first.
function restoreChoices() {
  for (const [name, value] of chosen) {
    const radios = [...form().querySelectorAll(`[type=radio][name=${name}]`)];
    if (radios.length) (radios.find((radio) => radio.value === value) ?? radios[0]).checked = true;
  }
  preselectMode();
  sumUp();
}

document.addEventListener("panel:updated", restoreChoices);
document.addEventListener("page:shown", restoreChoices);

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) form().requestSubmit();
});
