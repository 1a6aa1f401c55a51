// The one player, at the foot of the page. It keeps playing from view to view.

import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, trackCredit, trackTitle } from "../core/format.js";
import { link } from "../core/router.js";
import { emit, on } from "../core/signals.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";

const bar = document.getElementById("player");
const audio = h("audio");
const elapsed = h("span.time");
const slider = h("input", {
  type: "range",
  step: 1,
  "aria-label": "Position",
  oninput: () => (audio.currentTime = slider.value),
});
let current = null;

export const isPlaying = () => current !== null && !audio.paused;

/** Play a track, from `start` seconds if given. */
export function play(track, start) {
  if (current?.id !== track.id || audio.error) load(track);
  if (start !== undefined) audio.currentTime = start;
  audio.play().catch(() => {}); // The element's own error event tells what matters.
}

/** Pause or resume. A track that is not loaded begins at `start`. */
export function toggle(track, start) {
  if (current?.id !== track.id) play(track, start);
  else if (audio.paused) play(track);
  else audio.pause();
}

export function seekBy(seconds) {
  if (current) audio.currentTime += seconds;
}

export function stop() {
  current = null;
  audio.removeAttribute("src");
  audio.load();
  bar.hidden = true;
  bar.replaceChildren();
  markButtons();
}

export function playButton(track, { start, large } = {}) {
  const button = h(
    `button.play${large ? ".large" : ""}`,
    {
      "data-plays": track.id,
      "data-key": `play ${track.id}`,
      "aria-label": `Play ${trackTitle(track)}`,
      onclick: () => toggle(track, start),
    },
    icon("play"),
    icon("pause"),
  );
  mark(button);
  return button;
}

function load(track) {
  current = track;
  audio.src = address(`tracks/${track.id}/audio`);
  Object.assign(slider, { max: Math.ceil(track.duration), value: 0 });
  elapsed.textContent = clock(0);
  bar.replaceChildren(
    playButton(track),
    h(
      "div.naming",
      h("a.title", { href: link("track", { id: track.id }) }, trackTitle(track)),
      h("span.credit", trackCredit(track)),
    ),
    elapsed,
    slider,
    h("span.time", clock(track.duration)),
    h("button.round", { "aria-label": "Close the player", onclick: stop }, icon("no")),
    audio,
  );
  bar.hidden = false;
}

function mark(button) {
  button.ariaPressed = String(isPlaying() && button.dataset.plays === current.id);
}

function markButtons() {
  document.querySelectorAll("[data-plays]").forEach(mark);
}

for (const name of ["play", "pause", "emptied"]) audio.addEventListener(name, markButtons);
audio.addEventListener("timeupdate", () => {
  slider.value = audio.currentTime;
  slider.ariaValueText = elapsed.textContent = clock(audio.currentTime);
  emit("position", { id: current?.id, seconds: audio.currentTime });
});
audio.addEventListener("error", () => {
  if (!current) return;
  audio.pause();
  toast(
    `This browser could not play ${trackTitle(current)}. Open the track to download it.`,
    "error",
  );
});
on("track", ({ id, status }) => status === "deleted" && id === current?.id && stop());
