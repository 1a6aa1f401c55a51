// Teaching one tag: answer its review queue, and watch what is learned.

import { get } from "../core/api.js";
import { form, h, redraw, redrawOnChange } from "../core/dom.js";
import { count, figure, number } from "../core/format.js";
import { live } from "../core/live.js";
import { link, setTitle } from "../core/router.js";
import { latest, on, paced } from "../core/signals.js";
import { meter, tagName } from "../parts/chips.js";
import { icon } from "../parts/icons.js";
import { MEANING, course, courseChart } from "../parts/quality.js";
import { review } from "../parts/review.js";
import { tagSettings } from "../parts/tag-settings.js";
import { trackList } from "../parts/track-list.js";

const LISTED = 8;

export async function teach(page, params, signal) {
  const name = (params.get("tag") ?? "").toLowerCase().replace(/[\u200b\u2060\ufeff]/g, "").trim().replace(/\s+/g, " ").normalize();
  setTitle(`Teach ${name}`);
  const [standing, found] = [h("section.card.standing", { "aria-label": "Progress" }), h("div.actions.even")];
  const refresh = paced(load, 400, signal);
  const settings = tagSettings(refresh);
  let [versions, historyIsStale] = [[], true];

  async function load() {
    // The history is large, and changes only with the model.
    const history = historyIsStale && get("models", {}, signal);
    historyIsStale = false;
    const [{ tags }, { models }] = await Promise.all([get("tags", {}, signal), history]);
    if (models) versions = course(models, name);
    const tag = tags.find((known) => known.name === name);
    const learning = live.status?.training.state === "fitting";
    settings.show(tag);
    redrawOnChange(standing, [tag, versions, learning, live.status?.min_positives], () => progress(tag, versions, learning));
    redrawOnChange(found, tag ?? null, () => tag && [
      tag.yes + tag.no > 0 && h("a.button", { href: link("tracks", { labelled: name }) }, "Check your answers"),
      tag.tracks > 0 && h("a.button", { href: link("tracks", { tag: name }) }, `See its ${count(tag.tracks, "track")}`),
    ]);
  }

  on(["model", "resumed"], () => (historyIsStale = true), signal);
  const [queue] = await Promise.all([review(name, signal), load()]);
  page.append(
    h("div.heading", h("div.grow", h("a.crumb", { href: link("tags") }, "Tags"), h("h1", tagName(name)))),
    h("div.columns.teaching", queue, h("div.stack", standing, found, settings.element), examples(name, signal)));
  on(["labelled", "status", "model", "resumed"], refresh, signal);
  refresh();
}

function progress(tag, versions, learning) {
  const { yes = 0, no = 0, model = null, needs = null } = tag ?? {};
  const total = (value, word) => h("div", h("strong", number(value)), h("span.quiet", word));
  const wanted = live.status?.min_positives;
  const gain = versions.length > 1 ? versions.at(-1).roc_auc - versions[0].roc_auc : 0;
  return [
    h("div.totals", total(yes, "yes"), total(no, "no"), total(tag?.tracks ?? 0, "tagged")),
    model && [
      h("div.measure",
        h("h2", "Quality"),
        Math.abs(gain) >= 0.005 && h(`span.${gain > 0 ? "gain" : "quiet"}`, `${gain > 0 ? "+" : "−"}${figure(Math.abs(gain))} since the first`),
        h("strong", figure(model.roc_auc))),
      versions.length > 0 && courseChart(versions),
      h("p.quiet.small", model.roc_auc == null ? "More yeses and noes are needed before its quality can be measured." : MEANING),
      h("p.small", { title: model.reason }, origin(model)),
    ],
    (needs || !tag) && [
      !model && [h("h2", "Not learned yet"), meter(Math.min(1, yes / (wanted || 1)))],
      h("p.small", !tag ? "Say yes to a few tracks that have this tag, and no to a few that do not." : `${model ? "To learn your own version, it" : "It"} needs ${needs}.`),
    ],
    learning ? h("p.small.working", "Learning from your answers…") : tag && !model && !needs && h("p.small.working", "That is enough to start. Learning begins in a moment…"),
  ];
}

function origin({ origin: source, positives }) {
  if (source === "starter") return "Built in, and measured on other music.";
  if (source === "imported") return "From an imported model.";
  return `Learned from ${number(positives)} of your yeses.`;
}

/** A rare tag is started fastest from tracks that the person already knows. */
function examples(tag, signal) {
  const [list, caption] = [trackList(signal, { chipLimit: 0 }), h("p.quiet")];
  const fetchTracks = latest((aborted, q) => get("tracks", { q, limit: LISTED }, aborted), signal);

  async function oninput({ target }) {
    const { tracks, total } = await fetchTracks(target.value);
    const q = target.value.trim();
    list.show(q ? tracks : [], tag);
    redraw(caption, q && (total > LISTED ? `The first ${LISTED} of ${number(total)}.` : !total && "No track matches."));
  }

  const words = h("input", { type: "search", placeholder: "Search by title or artist", "aria-label": "Find an example", oninput });
  return h("section.card.compact.examples",
    h("h2", "Know a good example?"),
    form("form.search", () => words.blur(), icon("search"), words),
    list.element, caption);
}
