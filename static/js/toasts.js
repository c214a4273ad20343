// Short messages in a corner. They go by themselves, later if they are long, or at a click.

const region = document.getElementById("toasts");

function expire(element) {
  const remove = () => (element.matches(":hover") ? setTimeout(remove, 1000) : element.remove());
  setTimeout(remove, (element.matches(".bad") ? 10_000 : 4000) + 40 * element.textContent.length);
  element.addEventListener("click", () => getSelection().isCollapsed && element.remove());
}

export function toast(message, { bad = false } = {}) {
  const element = Object.assign(document.createElement("p"), { className: bad ? "toast bad" : "toast", textContent: message });
  [...region.children].find((older) => older.textContent === message)?.remove();
  region.append(element);
  expire(element);
}

[...region.children].forEach(expire);
document.addEventListener("toast", ({ detail }) => toast(detail.message));
