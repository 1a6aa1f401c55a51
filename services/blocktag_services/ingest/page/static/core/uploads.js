// The queue of files on their way to the service. It carries on whichever view is shown.

import { Refusal, address, get, send } from "./api.js";
import { emit, on, paced, pause } from "./signals.js";

const AT_ONCE = 3;
const BULK_FROM = 20;
const OUTAGE_TRIES = 30;

/** Each is { file, name, state: waiting | sending | queued | tagged | failed, share, track, error }. */
export const uploads = [];
export const tally = { waiting: 0, sending: 0, queued: 0, tagged: 0, failed: 0 };

const waiting = [];
const queued = new Set();
const byTrack = new Map();

export function upload(files) {
  for (const { file, name } of files) {
    const item = { file, name, state: "waiting", share: 0, bulk: files.length >= BULK_FROM };
    uploads.push(item);
    waiting.push(item);
    tally.waiting += 1;
  }
  advance();
}

export function retryFailed() {
  upload(forget("failed"));
}

export function cancelWaiting() {
  waiting.length = 0;
  forget("waiting");
}

/** Take the items in a state off the list, and return them. */
export function forget(state) {
  const all = uploads.splice(0);
  for (const item of all) if (item.state !== state) uploads.push(item);
  tally[state] = 0;
  emit("uploads");
  return all.filter((item) => item.state === state);
}

function become(item, state, facts) {
  tally[item.state] -= 1;
  tally[state] += 1;
  Object.assign(item, facts, { state });
  if (state === "queued") queued.add(item);
  else queued.delete(item);
  emit("uploads");
}

function advance() {
  while (tally.sending < AT_ONCE && waiting.length) deliver(waiting.shift());
}

async function deliver(item) {
  become(item, "sending");
  for (let outages = 0; item.state === "sending";) {
    const { status, responseText, retryAfter } = await post(item);
    if (status === 200 || status === 202) {
      arrive(item, JSON.parse(responseText));
      byTrack.set(item.track.id, item);
      settle();
    } else if (status === 0 && !(await isReadable(item.file))) {
      become(item, "failed", { error: "The file cannot be read. Was it moved or changed?" });
    } else if (status === 429 || ([0, 503].includes(status) && ++outages < OUTAGE_TRIES)) {
      become(item, "sending", { share: 0, held: true });
      await pause(1000 * (retryAfter || 2));
    } else {
      become(item, "failed", { error: new Refusal(status, responseText).message });
    }
  }
  advance();
}

function arrive(item, { id, status, tags, labels, error, damaged }) {
  become(item, status, { track: { id, tags, labels, damaged }, error });
}

function isReadable(file) {
  return file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
function post(item) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", address("tracks", { name: item.name, bulk: item.bulk }));
    request.setRequestHeader("content-type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) => {
      become(item, "sending", { share: loaded / total, held: false });
    };
    request.onloadend = () => {
      const retryAfter = Number(request.getResponseHeader("retry-after"));
      resolve({ status: request.status, responseText: request.responseText, retryAfter });
    };
    request.send(item.file);
  });
}

// A track's event can come before its upload's answer, so the service is asked.
const settle = paced(async () => {
  const items = [...queued].slice(0, 5000);
  if (!items.length) return;
  const ids = items.map((item) => item.track.id);
  const { statuses } = await send("POST", "tracks/lookup", { json: { ids } });
  for (const item of items.filter(({ track }) => statuses[track.id] !== "queued")) {
    if (statuses[item.track.id]) arrive(item, await get(`tracks/${item.track.id}`));
    else become(item, "failed", { track: null, error: "The track was deleted meanwhile." });
  }
}, 400);

on(["status", "track", "resumed"], settle);
on("track", ({ id, status, tags, labels }) => {
  const item = byTrack.get(id);
  if (item?.state !== "tagged" || status !== "tagged") return;
  Object.assign(item.track, { tags, labels });
  emit("uploads");
});

addEventListener("beforeunload", (event) => {
  if (tally.waiting + tally.sending) event.preventDefault();
});
