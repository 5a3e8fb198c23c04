// Show a dataset's columns, and let each be left out or given another type.

import { h, select, table } from "./dom.js";
import { number } from "./format.js";

const TYPES = ["number", "category", "date", "identifier"].map((type) => [type, type]);

/** `choices(target)` gives the `types` and `ignore` of a training request. */
export function columnsTable(dataset) {
  const columns = dataset.columns.map((column) => columnRow(column, dataset.sample));
  const headers = [
    h("th", { class: "narrow" }, "Use"),
    h("th", {}, "Column"),
    h("th", {}, "Type"),
    h("th", { class: "number optional" }, "Missing"),
    h("th", { class: "number optional" }, "Distinct"),
    h("th", { class: "optional" }, "Values"),
  ];
  const element = table("Columns", headers, columns.map(({ row }) => row));
  element.classList.add("tall");
  const choices = (target) => ({
    types: Object.fromEntries(columns.filter((each) => each.isRetyped()).map((each) => [each.name, each.type.value])),
    ignore: columns.filter((each) => each.isIgnored() && each.name !== target).map(({ name }) => name),
  });
  return { element, choices };
}

function columnRow(column, sample) {
  const { name } = column;
  const use = h("input", { type: "checkbox", "aria-label": `Use ${name}` });
  const type = select(TYPES, column.type, { "aria-label": `Type of ${name}`, onchange: follow });
  function follow() {
    use.disabled = type.value === "identifier";
    use.checked = !use.disabled;
  }
  follow();
  const row = h(
    "tr",
    {},
    h("td", {}, use),
    h("th", { scope: "row" }, name),
    h("td", {}, type),
    h("td", { class: "number optional" }, number(column.missing)),
    h("td", { class: "number optional" }, number(column.distinct)),
    h("td", { class: "examples muted optional" }, examples(column, sample)),
  );
  return { name, row, type, isRetyped: () => type.value !== column.type, isIgnored: () => !use.checked && !use.disabled };
}

function examples(column, sample) {
  if (column.min !== null) return `${column.min} to ${column.max}`;
  const values = [...new Set(sample.map((row) => row[column.name]))].filter((value) => value !== null).slice(0, 5);
  return [...values, ...(column.distinct > values.length ? ["…"] : [])].join(" · ");
}
