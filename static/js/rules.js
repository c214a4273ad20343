// An import's answer carries the merged lists. They go into the editor as if typed, and so are not yet saved.

document.addEventListener("htmx:afterSwap", ({ target }) => {
  for (const list of target.querySelectorAll("[data-list]")) {
    const editor = document.getElementById("rules-form").elements[list.dataset.list];
    editor.value = list.value;
    editor.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (successful && elt.id === "rules-form") document.getElementById("imported").replaceChildren();
});
