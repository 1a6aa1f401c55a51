// The service's tags, and which of them are the person's own.

import { get } from "./api.js";

let builtIn = new Set();

export const isBuiltIn = (tag) => tag.model?.origin === "starter";

export async function fetchTags(signal) {
  const { tags } = await get("tags", {}, signal);
  builtIn = new Set(tags.filter(isBuiltIn).map(({ name }) => name));
  return tags;
}

/** Own tags lead, as of the last fetch: a long list of built-in ones must not hide them. */
export function ownFirst(names) {
  return names.toSorted((one, other) => builtIn.has(one) - builtIn.has(other));
}

/** A tag as the service spells it. */
export function normaliseTag(text) {
  const plain = text.replace(/[\u200b\u2060\ufeff]/g, "").normalize("NFKC");
  return plain.toLowerCase().normalize("NFKC").trim().replace(/\s+/g, " ");
}
