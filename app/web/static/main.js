// Show the view that the address names: #/ to train, #/models for the list, #/models/ID for one model.

import "./folding.js";
import "./sorting.js";
import { alertLine, fill, h } from "./dom.js";
import { askForKey } from "./key.js";
import { showModel } from "./model.js";
import { showModels } from "./models.js";
import { showTraining } from "./training.js";

const main = document.querySelector("main");

async function route() {
  const [, section, id] = location.hash.split("/");
  const current = section === "models" ? "#/models" : "#/";
  for (const link of document.querySelectorAll("nav a:not(.brand)")) {
    link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
  }
  // Each view gets an element of its own, so one that is slow to load cannot draw over its successor.
  const view = h("div", { class: "stack" });
  const [alert, guard] = alertLine();
  fill(main, alert, view);
  scrollTo(0, 0);
  const show = section !== "models" ? showTraining : id ? showModel : showModels;
  await guard(() => show(view, id && decodeURIComponent(id)))();
  const heading = view.isConnected && view.querySelector("h1");
  if (!heading) return;
  document.title = `${heading.textContent} · treeserve`;
  heading.focus({ preventScroll: true });
}

document.getElementById("change-key").addEventListener("click", async () => {
  if (await askForKey("Enter a key, or nothing to forget the one in use.")) route();
});
addEventListener("hashchange", route);
route();
