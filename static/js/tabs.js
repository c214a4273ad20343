// A link with data-top shows other rows in the same tab, so reading starts again from the top.
document.addEventListener("click", ({ target }) => {
  if (!target.closest("a[data-top]")) return;
  const toTheTop = () => document.querySelector(".tab-tools")?.scrollIntoView({ block: "nearest" });
  document.addEventListener("page:shown", toTheTop, { once: true });
});
