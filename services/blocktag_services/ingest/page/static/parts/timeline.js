// How a track's tags come and go: a row for each tag, a block for each stretch.

import { entry } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, percent } from "../core/format.js";
import { on } from "../core/signals.js";
import { hueOf, tagName } from "./chips.js";
import { play } from "./player.js";

const ROWS = 8;
const TICKS = 4;

export function timeline(track, stretches, signal) {
  const tags = mostPresent(track, stretches);
  if (!tags.length) return h("p.quiet", "No tag is likely enough anywhere in this track.");
  const length = stretches.at(-1).end;

  const block = (tag, { start, end, tags: held, scores }) =>
    h("span", {
      "--length": end - start,
      "--share": entry(scores, tag) ?? 0,
      "data-held": held.includes(tag),
      title: `${tag}, ${clock(start)}–${clock(end)}: ${percent(entry(scores, tag) ?? 0)}`,
    });
  const onclick = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    play(track, (length * (clientX - left)) / width);
  };
  const describe = (tag) =>
    `${tag} in ${stretches.filter(({ tags: held }) => held.includes(tag)).length} of ${stretches.length} stretches`;
  const lanes = h(
    "div.lanes",
    { onclick, "data-dense": stretches.length > 40 },
    tags.map((tag) =>
      h(
        "div.lane",
        { "--hue": hueOf(tag), role: "img", "aria-label": describe(tag) },
        stretches.map((stretch) => block(tag, stretch)),
      ),
    ),
  );
  on(
    "position",
    ({ id, seconds }) => {
      lanes.toggleAttribute("data-playing", id === track.id);
      lanes.style.setProperty("--position", Math.min(seconds / length, 1));
    },
    signal,
  );

  const ticks = Array.from({ length: TICKS + 1 }, (_, tick) =>
    h("span", clock((length * tick) / TICKS)),
  );
  return h(
    "div.timeline",
    h("div.lane-names", { "aria-hidden": true }, tags.map(tagName)),
    lanes,
    h("div.ticks", ticks),
  );
}

/** The track's own leading tags, then those that hold longest in parts of it. */
function mostPresent(track, stretches) {
  const weights = new Map();
  for (const { tags, scores } of stretches) {
    for (const tag of tags) weights.set(tag, (weights.get(tag) ?? 0) + entry(scores, tag));
  }
  const passing = [...weights.keys()].sort((one, other) => weights.get(other) - weights.get(one));
  const own = track.tags.filter((tag) => entry(track.scores, tag) !== null).slice(0, ROWS - 2);
  return [...new Set([...own, ...passing])].slice(0, ROWS);
}
