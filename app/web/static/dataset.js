// Hold the table that the page is working on. The service keeps it only until another is chosen or the page closes.

import { get, post, request } from "./api.js";

const SAMPLE_ROWS = 20;

/** The Dataset, with its first rows as `sample`; null before there is one. */
export let current = null;

export async function store(file, read) {
  const form = new FormData();
  form.append("read", JSON.stringify(read));
  form.append("data", file);
  const dataset = await post("datasets", form);
  dataset.sample = await get(`datasets/${dataset.id}/rows?limit=${SAMPLE_ROWS}`);
  discard();
  return (current = dataset);
}

function discard() {
  // The service refuses while a job needs the table, which then stays listed under /datasets.
  if (current) request(`datasets/${current.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  current = null;
}

addEventListener("pagehide", discard);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
