// The vocabulary: every tag with its counts and quality, and the start of a new one.

import { form, h, redrawOnChange } from "../core/dom.js";
import { number } from "../core/format.js";
import { go, link, setTitle } from "../core/router.js";
import { on, paced } from "../core/signals.js";
import { fetchTags, isBuiltIn, normaliseTag } from "../core/vocabulary.js";
import { tagName } from "../parts/chips.js";
import { imports } from "../parts/imports.js";
import { MEANING, quality } from "../parts/quality.js";
import { table } from "../parts/table.js";

const COLUMNS = [
  {
    title: "Tag",
    cell: ({ name }) =>
      h("a", { href: link("teach", { tag: name }), "data-key": name }, tagName(name)),
  },
  {
    title: "Tracks",
    numeric: true,
    cell: ({ name, tracks }) =>
      h("a.subtle", { href: link("tracks", { tag: name }), tabindex: -1 }, number(tracks)),
  },
  {
    title: "Yes",
    numeric: true,
    minor: true,
    cell: ({ yes }) => (yes ? number(yes) : h("span.quiet", "–")),
  },
  {
    title: "No",
    numeric: true,
    minor: true,
    cell: ({ no }) => (no ? number(no) : h("span.quiet", "–")),
  },
  {
    title: "Quality",
    about: MEANING,
    cell: ({ model, needs }) =>
      model ? quality(model.roc_auc) : h("span.quiet", needs ? `Needs ${needs}` : "Learning…"),
  },
];

export async function tags(page, _, signal) {
  setTitle("Tags");
  const [own, builtIn] = [h("section.card"), h("section.card")];
  const field = h("input", {
    name: "tag",
    required: true,
    pattern: ".*\\S.*",
    maxlength: 100,
    autocomplete: "off",
    autocapitalize: "none",
    placeholder: "Find a tag, or name one",
    "aria-label": "Tag to teach",
    oninput: () => draw(),
  });
  let known = [];

  function draw() {
    const wanted = normaliseTag(field.value);
    const matching = known.filter(({ name }) => name.includes(wanted));
    const [yours, given] = [matching.filter((tag) => !isBuiltIn(tag)), matching.filter(isBuiltIn)];
    const advice = wanted
      ? "None has that name. Press Teach to start it."
      : "None yet. Name one above, such as “sunrise” or “chase scene”, and answer yes or no to some twenty tracks.";
    redrawOnChange(own, [yours, advice], () => [
      h("h2", "Your tags"),
      yours.length ? table(COLUMNS, yours) : h("p.quiet", advice),
    ]);
    builtIn.hidden = !given.length;
    redrawOnChange(builtIn, given, () => [
      h("h2", "Built-in tags"),
      h(
        "p.quiet",
        "Their quality was measured on other music. Teach one, and your version takes its place once it does as well on your answers.",
      ),
      table(COLUMNS, given),
    ]);
  }

  async function load() {
    known = await fetchTags(signal);
    draw();
  }

  const [tables] = await Promise.all([imports(load, signal), load()]);
  page.append(
    h(
      "div.heading",
      h(
        "div.grow",
        h("h1", "Tags"),
        h("p.lead", "Teach a tag with a few yeses and noes, and the whole catalogue gets it."),
      ),
      form(
        "form.inline.new-tag",
        ({ tag }) => go("teach", { tag }),
        field,
        h("button.button.primary", "Teach"),
      ),
    ),
    own,
    tables,
    builtIn,
  );
  on(["status", "model", "track", "resumed"], paced(load, 1500, signal), signal);
}
