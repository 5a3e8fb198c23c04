// A form for one row, and what the model answers for it.

import { modelPath, post } from "./api.js";
import { current } from "./dataset.js";
import { alertLine, card, field, fill, h, note, select } from "./dom.js";
import { lightUp } from "./report.js";
import { verdict } from "./verdict.js";

const PROMINENT = 12; // features, by importance; the rest start folded away
const MOST_CHOICES = 500; // A feature with more categories is typed in.

export function trialPanel(model, report) {
  const inputs = model.features.toSorted((a, b) => b.importance - a.importance).map(featureInput);
  const sample = current && current.id === model.dataset ? current.sample : [];
  const result = h("div", { class: "result stack", "aria-live": "polite" }, note("The answer and its reasons appear here."));
  const [alert, guard] = alertLine();
  let [nextRow, latest] = [0, 0];

  function takeRow() {
    const row = sample[nextRow++ % sample.length];
    for (const { name, write } of inputs) write(row[name]);
  }

  async function predict() {
    const turn = ++latest;
    const data = [Object.fromEntries(inputs.map(({ name, read }) => [name, read()]))];
    const ask = (route) => post(`${modelPath(model.id)}/${route}`, { data });
    const answer = await ask("predict");
    const why = await ask("explain").then(({ explanations }) => explanations[0], (refusal) => ({ refusal }));
    if (turn !== latest) return;
    const rule = await lightUp(report, model, why.rule?.id);
    fill(result, verdict(model, answer, why, rule));
  }

  if (sample.length) takeRow();
  const grid = (some) => h("div", { class: "fields" }, some.map(({ element }) => element));
  const more = inputs.slice(PROMINENT);
  const another = h("button", { type: "button", onclick: guard(() => (takeRow(), predict())) }, "Next row of the table");
  const form = h(
    "form",
    { class: "stack", onsubmit: guard(predict) },
    grid(inputs.slice(0, PROMINENT)),
    more.length > 0 && h("details", {}, h("summary", {}, `${more.length} more`), grid(more)),
    alert,
    h("div", { class: "tools" }, h("button", { class: "primary" }, "Predict"), sample.length > 0 && another),
  );
  return card("Try a row", "An empty field is an unknown value.", h("div", { class: "trial" }, form, result));
}

function featureInput({ name, type, categories }) {
  if (type === "category" && categories?.length <= MOST_CHOICES) {
    // Options go by position, so that a category keeps its type.
    const texts = categories.map(String);
    const control = select([["", ""], ...texts.map((text, position) => [position, text])], "");
    const write = (value) => (control.selectedIndex = value === null ? 0 : texts.indexOf(String(value)) + 1);
    return { name, element: field(name, control), write, read: () => categories[control.value] ?? null };
  }
  const kinds = { number: { type: "number", step: "any" }, date: { placeholder: "YYYY-MM-DD" }, category: {} };
  const control = h("input", { ...kinds[type], autocomplete: "off" });
  const read = () => (control.value === "" ? null : type === "number" ? control.valueAsNumber : control.value);
  return { name, element: field(name, control), write: (value) => (control.value = value ?? ""), read };
}
