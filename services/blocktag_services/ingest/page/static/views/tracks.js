// The catalogue: search, filter, page through and export.

import { get } from "../core/api.js";
import { form, h, isShortcut, redraw, redrawOnChange } from "../core/dom.js";
import { count } from "../core/format.js";
import { live } from "../core/live.js";
import { link, setTitle } from "../core/router.js";
import { latest, on, paced } from "../core/signals.js";
import { fetchTags } from "../core/vocabulary.js";
import { dropZone } from "../parts/dropping.js";
import { exportMenu } from "../parts/export-menu.js";
import { icon } from "../parts/icons.js";
import * as searching from "../parts/search.js";
import { tagFilter } from "../parts/tag-filter.js";
import { trackList } from "../parts/track-list.js";

export async function tracks(page, params, signal) {
  setTitle("Tracks");
  let search = searching.searchIn(params);
  let offset = Math.max(0, parseInt(params.get("offset")) || 0);
  let [known, handled] = [[], false];

  const list = trackList(signal);
  const filter = tagFilter((side, tag) => change(searching.toggled(search, side, tag)));
  const [summary, alerts, ending, exporting, stale] = [
    h("div.summary"),
    h("div"),
    h("div"),
    h("div"),
    h("div.stale"),
  ];
  const words = h("input", {
    type: "search",
    value: search.q,
    placeholder: "Search by title, artist, album or file name",
    "aria-label": "Search",
    oninput: () => change({ q: words.value }, { remember: false }),
  });
  const welcome = firstSteps();
  const catalogue = h(
    "div.catalogue",
    filter.element,
    h(
      "div.results",
      h("h1.unseen", "Tracks"),
      h(
        "div.toolbar",
        form("form.search", () => words.blur(), icon("search"), words, h("kbd", "/")),
        exporting,
      ),
      alerts,
      summary,
      stale,
      list.element,
      ending,
    ),
  );
  page.append(welcome, catalogue);

  const fetchPage = latest(
    (aborted) => get("tracks", { ...search, offset, limit: searching.PAGE_SIZE }, aborted),
    signal,
  );

  async function change(changes, { remember = true, from = 0 } = {}) {
    [search, offset] = [{ ...search, ...changes }, from];
    words.value = search.q;
    history[remember ? "pushState" : "replaceState"](
      null,
      "",
      link("tracks", { ...search, offset: offset || null }),
    );
    filter.show(known, search);
    handled = false;
    draw(await fetchPage());
    scrollTo(0, 0);
  }

  function draw(found) {
    if (offset && !found.tracks.length) return change({}, { remember: false });
    catalogue.hidden = !found.total && !searching.isFiltered(search);
    welcome.hidden = !catalogue.hidden;
    list.show(found.tracks, searching.questionOf(search));
    redraw(stale);
    redrawOnChange(summary, [search, found.total], () => [
      h("strong", count(found.total, "track")),
      searching.conditions(search, change),
    ]);
    redrawOnChange(exporting, search, () => exportMenu(search));
    redrawOnChange(ending, [search, offset, found.total], () =>
      found.total ? searching.pager(found, change) : searching.noMatch(search, known, change),
    );
  }

  function drawAlerts() {
    const failed = live.status?.failed;
    redrawOnChange(alerts, failed, () => failed > 0 && searching.failures(failed, change));
  }

  async function loadTags() {
    known = await fetchTags(signal);
    filter.show(known, search);
  }

  // Rows that moved under the hand would get labels that were meant for others.
  async function refresh() {
    if (!filter.element.querySelector("li:hover")) await loadTags();
    const found = await fetchPage();
    if (list.shows(found.tracks) || !(handled || list.element.matches(":hover, :focus-within")))
      return draw(found);
    const update = () => change({}, { remember: false, from: offset });
    if (!stale.firstChild)
      stale.append(h("button.button.primary", { onclick: update }, "Show newer results"));
  }

  list.element.addEventListener("click", () => (handled = true));
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "/" || !isShortcut(event)) return;
      event.preventDefault();
      words.select();
    },
    { signal },
  );
  draw((await Promise.all([fetchPage(), loadTags()]))[0]);
  drawAlerts();
  on(["status", "track", "model", "resumed"], paced(refresh, 1500, signal), signal);
  on("status", drawAlerts, signal);
}

function firstSteps() {
  return h(
    "div.welcome",
    h("h1", "Your catalogue starts here"),
    h("p.lead", "Add music, and blocktag tags it from its sound. Then teach it your own tags."),
    dropZone(),
    h("p.quiet", "No music at hand? Run ", h("code", "blocktag demo"), " in a terminal."),
  );
}
