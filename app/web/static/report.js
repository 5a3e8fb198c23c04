// Bring a model's report into the page, and light up a rule in it.

import { modelPath, request } from "./api.js";
import { h } from "./dom.js";

/** It is fetched, and not framed or linked, because only a fetch can carry the key. */
export async function fetchReport(model, query = "") {
  const html = await (await request(`${modelPath(model.id)}/report${query}`)).text();
  return new DOMParser().parseFromString(html, "text/html").querySelector(".report");
}

export async function saveReport(model) {
  const href = URL.createObjectURL(await (await request(`${modelPath(model.id)}/report`)).blob());
  h("a", { href, download: `${model.aliases[0] ?? model.id}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Light up the rule with this id, if there is one, and the path to its leaf. Resolves to its table row. */
export async function lightUp(report, model, id) {
  for (const element of report.querySelectorAll("#tree .lit, #rules .lit")) element.classList.remove("lit");
  if (id === undefined) return null;
  const find = (kind) => report.querySelector(`[data-${kind}="${id}"]`);
  if (!find("node") || !find("rule")) {
    const fuller = await fetchReport(model, `?rule=${id}`);
    for (const part of ["#tree", "#rules"]) report.querySelector(part).replaceWith(fuller.querySelector(part));
  }
  for (let item = find("node"); item; item = item.parentElement.closest("[data-node]")) {
    item.classList.add("lit");
    if (item.firstElementChild.ariaExpanded) item.firstElementChild.ariaExpanded = true;
  }
  find("rule").classList.add("lit");
  revealSideways(find("node"));
  return find("rule");
}

/** The page itself stays put, so that the form remains in view. */
function revealSideways(item) {
  const frame = item?.closest(".scroll");
  frame?.scrollBy({ left: item.getBoundingClientRect().right - frame.getBoundingClientRect().right + 16 });
}
