// Follow a training job with a progress bar, until it ends or its view is left.

import { get, modelPath, post } from "./api.js";
import { alertLine, fill, h, note, title } from "./dom.js";
import { number } from "./format.js";

const POLL_SECONDS = 0.3;

export const isActive = (model) => model.status === "queued" || model.status === "running";

/** Resolves to the Model as it was last seen. */
export async function followJob(view, model) {
  const path = modelPath(model.id);
  const bar = h("progress", { "aria-label": "Progress" });
  const stage = note();
  const [alert, guard] = alertLine();
  const cancel = h("button", { onclick: guard(() => post(`${path}/cancel`)) }, "Cancel");
  const heading = title(`Learning ${model.target}`, `With ${model.algorithm}. The job goes on if you leave this page.`);
  fill(view, h("section", { class: "card job" }, heading, bar, stage, alert, h("div", { class: "tools" }, cancel)));
  view.querySelector("h1").focus();
  while (isActive(model) && view.isConnected) {
    const { stage: name, done, total } = model.progress;
    if (total > 1) bar.value = done / total;
    else bar.removeAttribute("value");
    stage.textContent = total > 1 ? `${name}: ${number(done)} of ${number(total)}` : `${name}…`;
    model = await get(`${path}?wait=${POLL_SECONDS}`);
  }
  return model;
}

export function showUnfinished(view, model) {
  const heading = title(model.error ? "Training failed" : "Training was cancelled", `${model.algorithm} for ${model.target}`);
  const reason = model.error && h("p", { class: "alert", role: "alert" }, model.error.detail);
  fill(view, h("section", { class: "card job" }, heading, reason, h("a", { href: "#/" }, "Back to the table")));
}
