// Where a tag stands: its counts, its quality, and what it still needs.

import { h } from "../core/dom.js";
import { figure, number } from "../core/format.js";
import { live } from "../core/live.js";
import { meter } from "./chips.js";
import { MEANING, courseChart, trend } from "./quality.js";

export function progress(tag, versions, learning) {
  const { yes = 0, no = 0, model = null, needs = null } = tag ?? {};
  const total = (value, word) => h("div", h("strong", number(value)), h("span.quiet", word));
  const wanted = live.status?.min_positives;
  return [
    h("div.totals", total(yes, "yes"), total(no, "no"), total(tag?.tracks ?? 0, "tagged")),
    model && [
      h(
        "div.measure",
        h("h2", "Quality"),
        trend(versions[0]?.roc_auc, model.roc_auc, "since the first"),
        h("strong", figure(model.roc_auc)),
      ),
      versions.length > 0 && courseChart(versions),
      h(
        "p.quiet.small",
        model.roc_auc == null
          ? "More yeses and noes are needed before its quality can be measured."
          : MEANING,
      ),
      h("p.small", { title: model.reason }, origin(model, yes >= wanted)),
    ],
    (needs || !tag) && [
      !model && [h("h2", "Not learned yet"), meter(Math.min(1, yes / (wanted || 1)))],
      h(
        "p.small",
        !tag
          ? "Say yes to a few tracks that have this tag, and no to a few that do not."
          : `${model ? "To learn your own version, it" : "It"} needs ${needs}.`,
      ),
    ],
    learning
      ? h("p.small.working", "Learning from your answers…")
      : tag &&
        !model &&
        !needs &&
        h("p.small.working", "That is enough to start. Learning begins in a moment…"),
  ];
}

function origin({ origin: source, positives }, isTaught) {
  if (source === "starter" && isTaught)
    return "Built in. It stays until your version does as well on your answers.";
  if (source === "starter") return "Built in, and measured on other music.";
  if (source === "imported") return "From an imported model.";
  return `Learned from ${number(positives)} of your yeses.`;
}
