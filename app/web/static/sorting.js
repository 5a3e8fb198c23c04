// Sort a report's table by a column, and filter its rows by words.

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "descending" ? 1 : -1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (a, b) =>
    "value" in a.dataset ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
  const column = header.cellIndex;
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
}

function filterBy(input) {
  const section = input.closest("section");
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...section.querySelectorAll("tbody tr")];
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  const kept = rows.filter((row) => !row.hidden);
  section.querySelector("output").value = words.length ? `${kept.length} of ${rows.length}` : "";
}

document.addEventListener("click", ({ target }) => target.matches("[data-sort]") && sortBy(target.parentElement));
document.addEventListener("input", ({ target }) => target.matches("[data-filter]") && filterBy(target));
