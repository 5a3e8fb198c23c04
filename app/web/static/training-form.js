// Choose the target, the algorithm and its parameters, and start the job.

import { post } from "./api.js";
import { alertLine, card, field, fill, h, note, select } from "./dom.js";
import { schemaFields } from "./schema-form.js";

// The parameters that are most often changed. The rest start folded away.
const PROMINENT = ["max_depth", "min_samples_leaf", "n_estimators", "learning_rate", "rules", "trials", "max_degree", "max_terms"];
const TASKS = [["", "automatic"], ["classification", "classification"], ["regression", "regression"]];

export function trainingForm(dataset, columns, algorithms) {
  const likeliest = dataset.columns.findLast(({ type }) => type === "number" || type === "category");
  const target = select(dataset.columns.map(({ name }) => [name, name]), likeliest?.name);
  const algorithm = select(algorithms.map(({ name }) => [name, name]), "cart", { onchange: showParameters });
  const task = select(TASKS, "");
  const alias = h("input", { autocomplete: "off", autocapitalize: "off" });
  const algorithmField = field("Algorithm", algorithm, "…");
  const parameters = h("div", { class: "stack" });
  const start = h("button", { class: "primary" }, "Train");
  const [alert, guard] = alertLine();
  let fields;

  function showParameters() {
    const chosen = algorithms[algorithm.selectedIndex];
    algorithmField.querySelector("small").textContent = chosen.summary;
    fields = schemaFields(chosen.params);
    const grid = (wanted) =>
      h("div", { class: "fields" }, fields.filter(({ name }) => PROMINENT.includes(name) === wanted).map(({ element }) => element));
    fill(parameters, grid(true), h("details", {}, h("summary", {}, "More parameters"), grid(false)));
  }

  async function train() {
    const choices = { target: target.value, algorithm: algorithm.value, task: task.value || null };
    const body = { ...choices, ...columns.choices(target.value), ...paramsAndSearch(fields) };
    start.disabled = true;
    try {
      const model = await post("models", { ...body, dataset: dataset.id, alias: alias.value.trim() || null });
      location.hash = `#/models/${model.id}`;
    } finally {
      start.disabled = false;
    }
  }

  showParameters();
  const essentials = h(
    "div",
    { class: "fields" },
    field("Column to predict", target),
    algorithmField,
    field("Task", task, "Whether the column holds classes or amounts."),
    field("Name", alias, "Optional. An alias to call the model by."),
  );
  const hint = note("Leave a field empty for its default. List values, as in 2, 3, 4, to try each and keep the best.");
  const content = [essentials, h("div", {}, h("h3", {}, "Parameters"), hint), parameters, alert];
  const actions = h("div", { class: "tools actions" }, start);
  return h("form", { onsubmit: guard(train) }, card("What to learn", "The defaults make a fair start.", content, actions));
}

function paramsAndSearch(fields) {
  const [params, grid] = [{}, {}];
  for (const field of fields) {
    const values = field.values();
    if (values.length === 1) params[field.name] = values[0];
    if (values.length > 1) grid[field.name] = values;
  }
  return { params, search: Object.keys(grid).length ? { grid } : null };
}
