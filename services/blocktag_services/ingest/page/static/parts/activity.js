// The top bar's one line on what the service is doing.

import { h, redrawOnChange } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { live } from "../core/live.js";
import { link } from "../core/router.js";
import { on } from "../core/signals.js";
import { tally } from "../core/uploads.js";

function activity() {
  if (live.lost) return ["trouble", "Reconnecting…"];
  if (!live.status) return ["busy", "Connecting…"];
  const { queued, tagged, retagging, training } = live.status;
  const unsent = tally.waiting + tally.sending;
  if (unsent) return ["busy", `Uploading ${count(unsent, "file")}`, link("add")];
  if (training.state === "fitting") return ["busy", "Learning…", link("models")];
  if (queued) return ["busy", `Tagging ${number(queued)}`, link("tracks", { status: "queued" })];
  if (retagging)
    return ["busy", `Updating tags ${percent(retagging.done / (retagging.total || 1))}`];
  if (training.state === "failed") return ["trouble", "Learning failed", link("models")];
  return ["calm", tagged ? "Up to date" : "Ready"];
}

export function showActivity() {
  on(["status", "lost", "uploads"], () => {
    const [mood, text, href] = activity();
    const line = () => h(`${href ? "a" : "span"}.activity.${mood}`, { href }, text);
    redrawOnChange(document.getElementById("activity"), text, line);
  });
}
