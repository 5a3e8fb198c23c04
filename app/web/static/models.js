// The list of models, from which they are opened, compared and deleted.

import { get, modelPath, request } from "./api.js";
import { comparison } from "./comparison.js";
import { alertLine, fill, h, note, table, title } from "./dom.js";
import { modelName, moment, number } from "./format.js";

const PAGE_SIZE = 50;
const HEADLINES = { classification: "accuracy", regression: "r2" };

export async function showModels(view) {
  const chosen = new Set();
  const compared = h("div", { class: "stack" });
  const [alert, guard] = alertLine();
  const list = table("Models", headers(), []);
  const body = list.querySelector("tbody");
  const more = h("button", { onclick: guard(loadPage) }, "Show older models");
  const empty = note("No models yet. ", h("a", { href: "#/" }, "Train the first."));
  let cursor = null;

  async function loadPage() {
    const page = await get(`models?limit=${PAGE_SIZE}${cursor ? `&cursor=${cursor}` : ""}`);
    body.append(...page.items.map((model) => modelRow(model, choose, guard((event) => remove(model, event.target)))));
    cursor = page.next;
    refresh();
  }

  function choose(model, isChosen) {
    chosen[isChosen ? "add" : "delete"](model);
    refresh();
  }

  async function remove(model, button) {
    const aliases = model.aliases.length ? ` Requests to ${modelName(model)} will then fail.` : "";
    if (!confirm(`Delete model ${model.id} for good?${aliases}`)) return;
    // Forced only past the aliases that the question named.
    await request(`${modelPath(model.id)}?force=${model.aliases.length > 0}`, { method: "DELETE" });
    button.closest("tr").remove();
    list.focus();
    choose(model, false);
  }

  function refresh() {
    more.hidden = !cursor;
    list.hidden = !body.rows.length;
    empty.hidden = !list.hidden || !more.hidden;
    fill(compared, chosen.size > 1 && comparison([...chosen]));
  }

  await loadPage();
  list.classList.add("tall");
  const models = h("section", { class: "card models" }, list, empty, more);
  fill(view, title("Models", "Newest first. Tick two or more to compare them."), alert, models, compared);
}

function headers() {
  return [
    h("th", { class: "narrow", "aria-label": "Compare" }),
    h("th", {}, "Model"),
    h("th", { class: "optional" }, "Algorithm"),
    h("th", {}, "Validation"),
    h("th", { class: "number optional" }, "Rows"),
    h("th", { class: "optional" }, "Created"),
    h("th", { class: "narrow", "aria-label": "Delete" }),
  ];
}

function modelRow(model, choose, remove) {
  const name = modelName(model);
  const isReady = model.status === "ready";
  const onchange = ({ target }) => choose(model, target.checked);
  const metric = HEADLINES[model.task];
  const score = () => [h("b", {}, model.scores.validation?.[metric]?.toFixed(3) ?? "–"), h("small", {}, ` ${metric}`)];
  return h(
    "tr",
    {},
    h("td", {}, h("input", { type: "checkbox", disabled: !isReady, "aria-label": `Compare ${name}`, onchange })),
    h("th", { scope: "row" }, h("a", { href: `#/models/${model.id}` }, name), h("br"), h("small", {}, `predicts ${model.target}`)),
    h("td", { class: "optional" }, model.algorithm),
    h("td", { class: `status-${model.status}` }, isReady ? score() : model.status),
    h("td", { class: "number optional" }, number(model.rows)),
    h("td", { class: "muted optional" }, moment(model.created_at)),
    h("td", {}, h("button", { class: "quiet danger", "aria-label": `Delete ${name}`, onclick: remove }, "Delete")),
  );
}
