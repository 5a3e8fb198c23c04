// Fold and unfold a report's tree. It listens on the document, so it also serves reports that arrive later.

document.addEventListener("click", ({ target }) => {
  const node = target.closest(".node[aria-expanded]");
  if (node) node.ariaExpanded = node.ariaExpanded === "false";

  const all = target.closest("[data-unfold]");
  all?.closest("section").querySelectorAll(".node[aria-expanded]").forEach((split, position) => {
    split.ariaExpanded = position === 0 || all.dataset.unfold; // The root stays open.
  });
});
