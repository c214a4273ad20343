// Puts each fault of a refused form beside its field, and takes the person to the first.

function faultsIn(xhr) {
  const isJson = xhr.getResponseHeader("Content-Type")?.startsWith("application/json");
  return (isJson && JSON.parse(xhr.responseText).fields) || {};
}

function mark(place, fault) {
  const control = place.closest(".field").querySelector("input, select, textarea");
  place.textContent = fault;
  control.ariaInvalid = fault ? "true" : null;
  return control;
}

// Updates leave an edited field alone. Once it is saved it is no longer edited, and follows the server again.
function settle(form) {
  for (const field of form.querySelectorAll("textarea, [type=text]")) field.defaultValue = field.value;
  for (const box of form.querySelectorAll("[type=checkbox]")) box.defaultChecked = box.checked;
  for (const option of form.querySelectorAll("option")) option.defaultSelected = option.selected;
  form.reset();
}

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (xhr.status === 204 && elt.matches("form:not([data-reset])")) settle(elt);
  const faults = faultsIn(xhr);
  const places = [...(elt.closest("form")?.querySelectorAll("[data-fault]") ?? [])];
  const controls = places.map((place) => mark(place, faults[place.dataset.fault] ?? ""));
  const faulty = controls.filter((control) => control.ariaInvalid);
  for (const control of faulty) control.closest("details")?.setAttribute("open", "");
  faulty[0]?.focus();
  // Otherwise choosing the same file again, once it is mended, would be no change.
  if (elt.type === "file") elt.value = "";
});

document.addEventListener("input", ({ target }) => {
  const place = target.closest(".field")?.querySelector("[data-fault]:not(:empty)");
  if (!place) return;
  mark(place, "");
  if (!target.form.querySelector("[data-fault]:not(:empty)")) target.form.querySelector("[data-refusal]")?.replaceChildren();
});
