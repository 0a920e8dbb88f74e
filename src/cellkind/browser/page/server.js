// Questions for `cellkind view`. The report never asks any.

import { Refusal } from "./dom.js";
import { result } from "./result.js";

export async function ask(question, details = {}) {
  const query = new URLSearchParams(location.search); // which holds the key
  query.set("id", result.id);
  const response = await fetch(`api/${question}?${query}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(details),
  }).catch(() => {
    throw new Refusal("The viewer has stopped. Start cellkind view again.");
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

/** Some cells as base64 text, with one bit for each cell. */
export function bits(cells) {
  const bytes = new Uint8Array(Math.ceil(result.n_cells / 8));
  for (const cell of cells) bytes[cell >> 3] |= 128 >> (cell & 7);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
