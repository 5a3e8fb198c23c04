// Call the public API. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

/** A successful response. Anything else throws an Error whose message is fit to show. */
export async function request(path, options = {}) {
  for (;;) {
    const key = storedKey();
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Error("The service cannot be reached. Check that it is running, and try again.");
    });
    if (response.ok) return response;
    const reason = key ? "The service did not accept that key." : "This service needs a key.";
    if (response.status === 401 && (key !== storedKey() || (await askForKey(reason)))) continue;
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The service answered ${response.status} ${response.statusText}.`);
  }
}

export const get = async (path) => (await request(path)).json();

export async function post(path, content) {
  const body = content instanceof FormData ? content : JSON.stringify(content);
  return (await request(path, { method: "POST", body })).json();
}

export const modelPath = (id) => `models/${encodeURIComponent(id)}`;
