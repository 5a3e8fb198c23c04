// Set models side by side: their validation scores, their sizes, and the parameters in which they differ.

import { card, h, notices, table } from "./dom.js";
import { modelName, number } from "./format.js";

const LOSSES = ["log_loss", "rmse", "mae"];

export function comparison(models) {
  const differ = (of) => new Set(models.map((model) => JSON.stringify(of(model)))).size > 1;
  const namesIn = (of) => [...new Set(models.flatMap((model) => Object.keys(of(model) ?? {})))];
  const line = (name, of, isBest = () => false) =>
    h("tr", {}, h("th", { scope: "row" }, name), models.map((model) => h("td", { class: isBest(model) && "best" }, of(model) ?? "–")));

  const areAlike = !differ((model) => [model.table_sha256, model.target, model.task]);
  function scoreLine(metric) {
    const score = (model) => model.scores.validation?.[metric];
    const best = Math[LOSSES.includes(metric) ? "min" : "max"](...models.map(score).filter(Number.isFinite));
    return line(metric, (model) => score(model)?.toFixed(3), (model) => areAlike && differ(score) && score(model) === best);
  }

  // A parameter that only some of the algorithms have is no difference worth a line.
  const shared = namesIn((model) => model.params).filter((name) => models.every((model) => name in model.params));
  const rows = [
    line("algorithm", (model) => model.algorithm),
    line("target", (model) => model.target),
    line("validated by", (model) => model.scores.validation?.method),
    namesIn((model) => model.scores.validation?.baseline).map(scoreLine),
    ["trees", "leaves", "depth"].map((name) => line(name, (model) => number(model.size[name]))),
    shared.filter((name) => differ((model) => model.params[name])).map((name) => line(name, (model) => JSON.stringify(model.params[name]))),
  ];
  const headers = [h("th", { "aria-label": "Property" }), models.map((model) => h("th", {}, modelName(model)))];
  const warnings = areAlike ? [] : ["These models learned from different tables or targets, so their scores cannot be ranked."];
  return card("Side by side", "Scores are on rows kept from the fit.", notices(warnings), table("Comparison", headers, rows));
}
