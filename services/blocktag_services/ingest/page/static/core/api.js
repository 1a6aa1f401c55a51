// The HTTP API. Addresses are relative, so the page also works below a proxy's folder.

import { emit } from "./signals.js";

export class Refusal extends Error {
  constructor(status, body = "") {
    super(cause(status, body));
    this.status = status;
    if (status === 401) emit("locked");
  }
}

function cause(status, body) {
  if (status === 0) return "The service cannot be reached. Check that blocktag is running.";
  try {
    const { detail } = JSON.parse(body);
    return detail[0].toUpperCase() + detail.slice(1);
  } catch {
    return `The service answered with error ${status}. Try again in a moment.`;
  }
}

/** Lists repeat their name, and empty values are left out. */
export function query(params) {
  const pairs = Object.entries(params).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter((value) => value != null && value !== "")
      .map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const address = (path, params = {}) => `v1/${path}${query(params)}`;
export const tagPath = (tag) => `tags/${encodeURIComponent(tag)}`;

export async function send(method, path, { params, json, ...request } = {}) {
  if (json) {
    request.body = JSON.stringify(json);
    request.headers = { "content-type": "application/json" };
  }
  let response, text;
  try {
    response = await fetch(address(path, params), { method, cache: "no-store", ...request });
    text = await response.text();
  } catch (error) {
    throw error.name === "AbortError" ? error : new Refusal(0);
  }
  if (!response.ok) throw new Refusal(response.status, text);
  return text ? JSON.parse(text) : null;
}

export const get = (path, params, signal) => send("GET", path, { params, signal });

/** A tag's entry in `scores`, `labels` or a model's `tags`. A tag may be called "constructor". */
export const entry = (byTag, tag) => (Object.hasOwn(byTag, tag) ? byTag[tag] : null);

let labelling = Promise.resolve();

/** Say yes, no or null of a track. Answers are sent in turn, so a quick undo cannot overtake. */
export function label(id, tag, answer) {
  const sent = labelling.then(() =>
    send("PATCH", `tracks/${id}/labels`, { json: { [tag]: answer } }),
  );
  labelling = sent.then(
    (track) => emit("labelled", track),
    () => {},
  );
  return sent;
}
