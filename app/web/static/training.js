// The first view: take a file, show how it was read, and offer to train on it.

import { get } from "./api.js";
import { columnsTable } from "./columns.js";
import { store } from "./dataset.js";
import { alertLine, card, fill, h, notices, title } from "./dom.js";
import { counted } from "./format.js";
import { schemaFields } from "./schema-form.js";
import { trainingForm } from "./training-form.js";

// Built once, so that the table and the choices are still there after a look at the report.
const steps = h("div", { class: "stack" });
const input = h("input", { type: "file", "aria-label": "Choose a table" });
const prompt = h("b", {}, "Drop a table here, or choose a file");
const hint = h("span", { class: "muted", role: "status" }, "CSV, Excel, Parquet, JSON or ARFF, with a row of headers");
const zone = h("div", { class: "drop" }, h("img", { src: "static/icon.svg", alt: "" }), prompt, hint, input);
const [alert, guard] = alertLine();

export function showTraining(view) {
  const subtitle = "Give it a table and the column to predict. You get a model, its scores, and the reasons for its answers.";
  fill(view, title("Train a model", subtitle), zone, alert, steps);
}

async function take(file, read = {}) {
  zone.classList.add("filled");
  prompt.textContent = file.name;
  hint.textContent = "Reading…";
  input.disabled = true;
  fill(steps, h("progress", { "aria-label": "Reading the file" }));
  try {
    fill(steps, await stepsFor(file, read));
    steps.querySelector("h2").focus({ preventScroll: true });
  } catch (error) {
    fill(steps);
    throw error;
  } finally {
    input.disabled = false;
    input.value = "";
    hint.textContent = "Drop or choose another file to replace it";
  }
}

async function stepsFor(file, read) {
  const [algorithms, api] = await Promise.all([get("algorithms"), get("openapi.json")]);
  const readForm = (detected) => overrides(api.components.schemas.ReadOptions, file, read, detected);
  let dataset;
  try {
    dataset = await store(file, read);
  } catch (error) {
    const refusal = h("p", { class: "alert", role: "alert" }, error.message);
    return card("This file needs a closer look", "Say how it is written, or correct it.", refusal, readForm({}));
  }
  const columns = columnsTable(dataset);
  const size = `${counted(dataset.rows, "row")} and ${counted(dataset.columns.length, "column")}`;
  const another = h("details", {}, h("summary", {}, "Read it another way"), readForm(dataset.read));
  const summary = `${size}, as ${[dataset.read.format, dataset.read.encoding].filter(Boolean).join(" in ")}.`;
  return [
    card("How it was read", summary, notices(dataset.warnings), columns.element, another),
    trainingForm(dataset, columns, algorithms.items),
  ];
}

/** Fields that are left empty keep what was given before. */
function overrides(schema, file, given, detected) {
  const fields = schemaFields(schema, { ...detected, ...given });
  const entered = () => Object.fromEntries(fields.flatMap(({ name, values }) => values().map((value) => [name, value])));
  return h(
    "form",
    { class: "stack", onsubmit: guard(() => take(file, { ...given, ...entered() })) },
    h("div", { class: "fields" }, fields.map(({ element }) => element)),
    h("div", { class: "tools" }, h("button", {}, "Read again")),
  );
}

input.addEventListener("change", guard(() => input.files.length && take(input.files[0])));

// A file may be dropped anywhere: a near miss would otherwise make the browser leave the page to show it.
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  zone.classList.remove("over");
  const [file] = event.dataTransfer.files;
  if (!file) return;
  location.hash = "#/";
  guard(() => input.disabled || take(file))(event);
});
