// What one model knows: each tag's quality and feature groups.

import { entry } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, figure, number, percent, sentence } from "../core/format.js";
import { link } from "../core/router.js";
import { tagName } from "./chips.js";
import { emptyState } from "./notices.js";
import { MEANING, quality, trend } from "./quality.js";
import { table } from "./table.js";

const GROUPS = new Map([
  ["sp", "spectral pattern"],
  ["dsp", "onsets"],
  ["vdsp", "variety of onsets"],
  ["lfp", "rhythm"],
  ["cp", "bands in step"],
  ["scp", "tone or noise"],
]);

export function tagTables(model, earlier) {
  const tags = Object.entries(model.tags).map(([name, tag]) => ({
    name,
    ...tag,
    before: earlier && entry(earlier.tags, name),
  }));
  const [own, builtIn] = [false, true].map((wanted) =>
    tags.filter(({ origin }) => (origin === "starter") === wanted),
  );
  const used = [...new Set(tags.flatMap(({ groups }) => groups))];
  const columns = [
    { title: "Tag", cell: (tag) => description(tag, used) },
    {
      title: "Quality",
      about: MEANING,
      cell: (tag) => [quality(tag.roc_auc), trend(tag.before?.roc_auc, tag.roc_auc)],
    },
    {
      title: "PR-AUC",
      about: "How pure the top of the ranking is.",
      numeric: true,
      minor: true,
      cell: ({ pr_auc }) => figure(pr_auc),
    },
    {
      title: "Yeses",
      about: "The examples that it was learned from.",
      numeric: true,
      minor: true,
      cell: ({ positives }) => number(positives),
    },
    { title: "Threshold", numeric: true, minor: true, cell: ({ threshold }) => percent(threshold) },
  ];
  return [
    used.length > 0 && h("p.groups", "Feature groups:", groupNames(used)),
    own.length > 0 && table(columns, own),
    builtIn.length > 0 &&
      h(
        "details",
        { open: !own.length },
        h("summary", count(builtIn.length, "built-in tag")),
        table(columns, builtIn),
      ),
    !tags.length &&
      emptyState(
        "tag",
        "This model knows no tag",
        "Teach one, and a new model follows.",
        h("a.button", { href: link("tags") }, "Teach a tag"),
      ),
  ];
}

function description({ name, origin, reason, groups }, used) {
  const dropped = used.filter((group) => !groups.includes(group));
  return [
    h("a", { href: link("teach", { tag: name }) }, tagName(name)),
    origin !== "starter" && h("p.quiet.small", sentence(reason)),
    h(
      "p.groups",
      dropped.length < groups.length
        ? [dropped.length ? "Uses all groups but" : "Uses all groups", groupNames(dropped)]
        : ["Uses", groupNames(groups)],
    ),
  ];
}

function groupNames(groups) {
  return groups.map((group) => h("abbr", { title: GROUPS.get(group) }, group));
}
