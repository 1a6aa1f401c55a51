// A tag's quality: one figure, and its course from model to model.

import { entry } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { figure, moment } from "../core/format.js";
import { meter } from "./chips.js";

export const MEANING =
  "ROC-AUC: how often a yes scores above a no, on tracks that were not learned from. 0.50 is chance, and 1.00 is perfect.";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [280, 96, 28, 8];

/** The bar starts at chance. */
export function quality(rocAuc) {
  if (rocAuc == null) return h("span.quiet", "–");
  return h("span.quality", { title: MEANING }, meter(Math.max(0, 2 * rocAuc - 1)), figure(rocAuc));
}

/** How quality moved from `earlier` to `now`, if it did. */
export function trend(earlier, now, words = "") {
  const gain = earlier != null && now != null ? now - earlier : 0;
  const text = ` ${gain > 0 ? "+" : "−"}${figure(Math.abs(gain))} ${words}`;
  return Math.abs(gain) >= 0.005 && h(gain > 0 ? "span.gain" : "span.quiet.small", text);
}

/** The tag's measured versions, oldest first. A version that several models share counts once. */
export function course(models, tag) {
  const versions = models
    .toReversed()
    .map((model) => ({ at: model.promoted_at, ...entry(model.tags, tag) }))
    .filter(({ roc_auc }) => roc_auc != null);
  const mark = (version) =>
    version && [version.roc_auc, version.positives, version.negatives].join();
  return versions.filter((version, place) => mark(version) !== mark(versions[place - 1]));
}

export function courseChart(versions) {
  const floor = Math.min(0.5, ...versions.map(({ roc_auc }) => Math.floor(10 * roc_auc) / 10));
  const y = (value) => MARGIN + ((HEIGHT - 2 * MARGIN) * (1 - value)) / (1 - floor);
  const x = (place) =>
    LEFT + MARGIN + ((WIDTH - LEFT - 2 * MARGIN) * place) / Math.max(versions.length - 1, 3);
  const summary = `Quality from model to model: ${versions.map(({ roc_auc }) => figure(roc_auc)).join(", ")}`;
  return svg(
    "svg.course",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    [0.5, 0.75, 1].map((level) => [
      svg("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
      svg("text", { x: 0, y: y(level) + 3 }, figure(level)),
    ]),
    svg("polyline", {
      points: versions.map(({ roc_auc }, place) => `${x(place)},${y(roc_auc)}`).join(" "),
    }),
    versions.map(({ roc_auc, at }, place) =>
      svg(
        "circle",
        { cx: x(place), cy: y(roc_auc), r: 3.5 },
        svg("title", `${figure(roc_auc)}, ${moment(at)}`),
      ),
    ),
  );
}
