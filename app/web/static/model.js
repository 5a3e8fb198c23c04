// The view of one model: its job while that runs, then its report with a row to try.

import { get, modelPath } from "./api.js";
import { alertLine, fill, h } from "./dom.js";
import { followJob, isActive, showUnfinished } from "./job.js";
import { fetchReport, saveReport } from "./report.js";
import { trialPanel } from "./trial.js";

export async function showModel(view, id) {
  let model = await get(modelPath(id));
  if (isActive(model)) model = await followJob(view, model);
  if (!view.isConnected) return;
  if (model.status !== "ready") return showUnfinished(view, model);

  const report = await fetchReport(model);
  const [alert, guard] = alertLine();
  const save = h("button", { onclick: guard(() => saveReport(model)) }, "Download report");
  report.querySelector(".title").append(h("div", { class: "tools" }, save));
  report.querySelector(".title").after(alert);
  report.querySelector("#scores").after(trialPanel(model, report));
  fill(view, report);
}
