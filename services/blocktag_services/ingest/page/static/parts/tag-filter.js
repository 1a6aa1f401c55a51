// The list of tags beside the tracks: each can be required or left out.

import { h, redrawOnChange } from "../core/dom.js";
import { number } from "../core/format.js";
import { isBuiltIn, normaliseTag } from "../core/vocabulary.js";
import { hueOf, kindOf, tagName } from "./chips.js";
import { icon } from "./icons.js";

const SHOWN = 5;
const OWN_SHOWN = 15;
const OWN = "Your tags";
const MATCHES_SHOWN = 60;

/** `toggle("tag" | "exclude", name)` is called when the person picks one. */
export function tagFilter(toggle) {
  const groups = h("div");
  const finder = h("input", {
    type: "search",
    placeholder: "Find a tag",
    "aria-label": "Find a tag",
    oninput: () => draw(),
  });
  const wide = matchMedia("(min-width: 861px)");
  const element = h(
    "details.tag-filter",
    { open: wide.matches },
    h("summary", "Filter by tag"),
    finder,
    groups,
  );
  wide.onchange = () => (element.open = wide.matches);
  const opened = new Set();
  let [known, search] = [[], null];

  function row({ name, tracks }) {
    const button = (selector, list, attributes, ...contents) =>
      h(
        selector,
        {
          "aria-pressed": search[list].includes(name),
          "data-key": `${list} ${name}`,
          onclick: () => toggle(list, name),
          ...attributes,
        },
        contents,
      );
    return h(
      "li",
      button(
        "button.require",
        "tag",
        { title: name },
        tagName(name),
        h("span.tally", number(tracks)),
      ),
      button(
        "button.leave-out",
        "exclude",
        { title: `Leave out ${name}`, "aria-label": `Leave out ${name}` },
        icon("minus"),
      ),
    );
  }

  function group([title, tags]) {
    const usual = title === OWN ? OWN_SHOWN : SHOWN;
    const limit = opened.has(title) ? Infinity : finder.value ? MATCHES_SHOWN : usual;
    const open = () => {
      opened.add(title);
      draw();
    };
    return h(
      "section",
      { "data-kind": title !== OWN, "--hue": hueOf(title === OWN ? "" : tags[0].name) },
      h("h2", title),
      h("ul", tags.slice(0, limit).map(row)),
      tags.length > limit &&
        h("button.text-button", { onclick: open }, `Show all ${number(tags.length)}`),
    );
  }

  function draw() {
    const wanted = normaliseTag(finder.value);
    const tags = known
      .filter((tag) => tag.tracks > 0 && tag.name.includes(wanted))
      .sort((one, other) => other.tracks - one.tracks);
    const grouped = [...Map.groupBy(tags, groupOf)].sort(
      ([one], [other]) => (other === OWN) - (one === OWN) || one.localeCompare(other),
    );
    redrawOnChange(
      groups,
      [tags.map((tag) => [tag.name, tag.tracks]), search.tag, search.exclude, wanted, opened.size],
      () =>
        tags.length
          ? grouped.map(group)
          : h(
              "p.quiet",
              wanted ? "No track has such a tag." : "Tags appear here as tracks get them.",
            ),
    );
  }

  return {
    element,
    show(tags, currentSearch) {
      [known, search] = [tags, currentSearch];
      draw();
    },
  };
}

const groupOf = (tag) => (isBuiltIn(tag) ? kindOf(tag.name) || "other" : OWN);
