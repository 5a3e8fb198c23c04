// Show one prediction, and why it was made.

import { h, note, notices, svg } from "./dom.js";
import { number, percent } from "./format.js";

const MOST_REASONS = 8;
const DIGITS = { maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" };

/** `answer` is from /predict, `why` from /explain, and `rule` is a row of the report's table or null. */
export function verdict(model, answer, why, rule) {
  const [prediction] = answer.predictions;
  const probability = answer.probabilities?.[0][answer.classes.indexOf(prediction)];
  const headline = h(
    "p",
    { class: "verdict" },
    h("b", {}, answer.classes ? String(prediction) : prediction.toLocaleString("en", DIGITS)),
    answer.classes && h("small", {}, ` (${percent(probability)} likely)`),
  );
  return [
    h("div", {}, note(model.target), headline),
    notices(answer.warnings),
    rule && h("div", {}, note(`By rule ${rule.dataset.rule}, lit up below:`), conditionsOf(rule)),
    why.refusal ? note(why.refusal.message) : reasons(why),
  ];
}

function conditionsOf(rule) {
  return h("p", { class: "conditions" }, [...rule.querySelector(".conditions").cloneNode(true).childNodes]);
}

function reasons(why) {
  const moves = Object.entries(why.contributions).filter(([, amount]) => amount !== 0);
  if (!moves.length) return note("No feature moved this answer.");
  moves.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rest = moves.splice(MOST_REASONS);
  if (rest.length) moves.push([`${rest.length} more`, rest.reduce((sum, [, amount]) => sum + amount, 0)]);
  const largest = Math.max(...moves.map(([, amount]) => Math.abs(amount)));
  const subject = "class" in why ? `the score for “${why.class}”` : "the model's output";
  return [
    note(`What moved ${subject} from ${number(why.base)} to ${number(why.output)}:`),
    h("ul", { class: "bars" }, moves.map(([name, amount]) => move(name, amount, largest))),
  ];
}

function move(name, amount, largest) {
  const width = 50 * Math.abs(amount / largest);
  const place = { x: `${amount > 0 ? 50 : 50 - width}%`, width: `${width}%`, height: "100%", rx: 2 };
  const bar = svg("svg", { class: "bar", "aria-hidden": "true" }, svg("rect", { ...place, class: amount > 0 ? "up" : "down" }));
  const size = `${amount > 0 ? "+" : "−"}${number(Math.abs(amount))}`;
  return h("li", {}, h("span", {}, name), bar, h("span", { class: "number" }, size));
}
