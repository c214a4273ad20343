// A click on a line of the diff, or on a file's button, opens the comment form for that place.

const SIGNS = { added: "+", removed: "-" };

const formOf = () => document.querySelector("#comment form");

function quote(line) {
  const { elements } = formOf();
  const sign = SIGNS[line?.classList[1]] ?? "";
  elements.quote.value = elements.shown_quote.value = line ? `${sign} ${line.textContent.trim()}` : "";
}

function open(file, line) {
  const { elements } = formOf();
  elements.path.value = elements.shown_path.value = file.dataset.path;
  elements.line.value = line?.dataset.line ?? 1;
  quote(line);
  formOf().closest("dialog").showModal();
}

document.addEventListener("click", ({ target }) => {
  const file = target.closest(".changed-file[data-comments]");
  if (!file) return;
  const line = target.closest(".diff-line[data-line]");
  if (target.closest("[data-comment]")) open(file, file.querySelector(".diff-line.added, .diff-line.removed"));
  else if (line && getSelection().isCollapsed) open(file, line);
});

// A typed number means the line as it is now, so never one that was removed.
document.addEventListener("input", ({ target }) => {
  if (!target.matches("#comment [name=line]")) return;
  const file = document.querySelector(`.changed-file[data-path="${CSS.escape(target.form.elements.path.value)}"]`);
  quote(file?.querySelector(`.diff-line:not(.removed)[data-line="${CSS.escape(target.value)}"]`));
});
