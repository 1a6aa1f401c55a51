// The catalogue: search, filter, page through and export.

import { address, get, send } from "../core/api.js";
import { form, h, isShortcut, redraw, redrawOnChange } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { live } from "../core/live.js";
import { link, setTitle } from "../core/router.js";
import { latest, on, paced } from "../core/signals.js";
import { hueOf, tagName } from "../parts/chips.js";
import { icon } from "../parts/icons.js";
import { emptyState, toast, warning } from "../parts/notices.js";
import { tagFilter } from "../parts/tag-filter.js";
import { trackList } from "../parts/track-list.js";
import { dropZone } from "./add.js";

const PAGE_SIZE = 50;
const EVERYTHING = { q: "", tag: [], exclude: [], status: null, labelled: null };

export async function tracks(page, params, signal) {
  setTitle("Tracks");
  let search = { q: params.get("q") ?? "", tag: params.getAll("tag"), exclude: params.getAll("exclude"), status: params.get("status"), labelled: params.get("labelled") };
  let offset = Math.max(0, parseInt(params.get("offset")) || 0);
  let [known, handled] = [[], false];

  const list = trackList(signal);
  const filter = tagFilter(toggle);
  const [summary, alerts, ending, exporting, stale] = [h("div.summary"), h("div"), h("div"), h("div"), h("div.stale")];
  const words = h("input", {
    type: "search", value: search.q, placeholder: "Search by title, artist, album or file name", "aria-label": "Search",
    oninput: () => change({ q: words.value }, { remember: false }),
  });
  const welcome = h("div.welcome", { hidden: true },
    h("h1", "Your catalogue starts here"),
    h("p.lead", "Add music, and blocktag tags it from its sound. Then teach it your own tags, with a few yeses and noes."),
    dropZone(),
    h("p.quiet", "No music at hand? Run ", h("code", "blocktag demo"), " in a terminal, and watch this page."));
  const catalogue = h("div.catalogue", filter.element,
    h("div.results",
      h("h1.unseen", "Tracks"),
      h("div.toolbar", form("form.search", () => words.blur(), icon("search"), words, h("kbd", "/")), exporting),
      alerts, summary, stale, list.element, ending));
  page.append(welcome, catalogue);

  const fetchPage = latest((aborted) => get("tracks", { ...search, offset, limit: PAGE_SIZE }, aborted), signal);
  const isFiltered = () => Object.values(search).some((condition) => condition?.length);
  const question = () => search.labelled ?? search.tag.at(-1);

  function toggle(side, tag) {
    const others = (name) => search[name].filter((other) => other !== tag);
    const changed = { tag: others("tag"), exclude: others("exclude") };
    if (!search[side].includes(tag)) changed[side].push(tag);
    change(changed);
  }

  async function change(changes, { remember = true, from = 0 } = {}) {
    [search, offset] = [{ ...search, ...changes }, from];
    words.value = search.q;
    history[remember ? "pushState" : "replaceState"](null, "", link("tracks", { ...search, offset: offset || null }));
    filter.show(known, search);
    handled = false;
    draw(await fetchPage());
    scrollTo(0, 0);
  }

  function draw(found) {
    if (offset && !found.tracks.length) return change({}, { remember: false });
    catalogue.hidden = !found.total && !isFiltered();
    welcome.hidden = !catalogue.hidden;
    list.show(found.tracks, question());
    redraw(stale);
    redrawOnChange(summary, [search, found.total], () => [h("strong", count(found.total, "track")), conditions()]);
    redrawOnChange(exporting, search, () => exportMenu(search));
    redrawOnChange(ending, [search, offset, found.total], () => (found.total ? pager(found) : nothing()));
  }

  function conditions() {
    const condition = (selector, onclick, hue, ...words) => h(selector, { onclick, title: "Remove this filter", "--hue": hue }, words, icon("no"));
    return [
      search.tag.map((tag) => condition("button.chip", () => toggle("tag", tag), hueOf(tag), tagName(tag))),
      search.exclude.map((tag) => condition("button.chip.plain", () => toggle("exclude", tag), null, "not ", tagName(tag))),
      search.status && condition("button.chip.plain", () => change({ status: null }), null, search.status),
      search.labelled && condition("button.chip.plain", () => change({ labelled: null }), null, "answered for ", tagName(search.labelled)),
      question() && h("a.aside", { href: link("teach", { tag: question() }) }, "Teach this tag"),
    ];
  }

  function pager({ total, tracks: shown }) {
    const step = (text, from, disabled) => h("button.button", { disabled, "data-key": text, onclick: () => change({}, { from }) }, text);
    return total > PAGE_SIZE && h("nav.pager", { "aria-label": "Pages" },
      step("Previous", Math.max(0, offset - PAGE_SIZE), offset === 0),
      h("span.quiet", `${number(offset + 1)}–${number(offset + shown.length)} of ${number(total)}`),
      step("Next", offset + PAGE_SIZE, offset + PAGE_SIZE >= total));
  }

  function nothing() {
    const clear = () => change(EVERYTHING);
    const tag = known.find(({ name }) => search.q.trim().length > 2 && name.includes(search.q.trim().toLowerCase()));
    return emptyState("search", "No track matches", "Try fewer words or fewer tags.",
      tag && h("button.button.primary", { onclick: () => change({ q: "", tag: [tag.name] }) }, "Tracks tagged ", tagName(tag.name)),
      h("button.button", { onclick: clear }, "Clear the search"));
  }

  function drawAlerts() {
    const failed = live.status?.failed;
    const retry = async () => toast(`Trying ${count((await send("POST", "tracks/retry")).retried, "track")} again.`);
    redrawOnChange(alerts, failed, () => failed > 0 && warning(
      h("span", `${count(failed, "track")} could not be tagged.`),
      h("button.text-button", { onclick: () => change({ ...EVERYTHING, status: "failed" }) }, "See why"),
      h("button.text-button", { onclick: retry }, "Try all again")));
  }

  async function loadTags() {
    known = (await get("tags", {}, signal)).tags;
    filter.show(known, search);
  }

  // Rows that moved under the hand would get labels that were meant for others.
  async function refresh() {
    if (!filter.element.querySelector("li:hover")) await loadTags();
    const found = await fetchPage();
    if (list.shows(found.tracks) || !(handled || list.element.matches(":hover, :focus-within"))) return draw(found);
    const update = () => change({}, { remember: false, from: offset });
    if (!stale.firstChild) stale.append(h("button.button.primary", { onclick: update }, "Show newer results"));
  }

  list.element.addEventListener("click", () => (handled = true));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !isShortcut(event)) return;
    event.preventDefault();
    words.select();
  }, { signal });
  draw((await Promise.all([fetchPage(), loadTags()]))[0]);
  drawAlerts();
  on(["status", "track", "model", "resumed"], paced(refresh, 1500, signal), signal);
  on("status", drawAlerts, signal);
}

function exportMenu(search) {
  const item = (content, format, title, about) =>
    h("a", { href: address(`export/${content}`, { ...search, format }), download: "", onclick: () => (menu.open = false) }, title, h("span.quiet", about));
  const close = (event) => (event.key === "Escape" || (event.type === "focusout" && !menu.matches(":hover") && !menu.contains(event.relatedTarget))) && (menu.open = false);
  const menu = h("details.menu", { onkeydown: close, onfocusout: close },
    h("summary.button", icon("download"), "Export"),
    h("div",
      item("tags", "csv", "Tags as CSV", "These tracks, for a spreadsheet"),
      item("tags", "jsonl", "Tags as JSON Lines", "These tracks, for a program"),
      item("labels", "csv", "Labels as CSV", "Only people's yeses and noes"),
      item("labels", "jsonl", "Labels as JSON Lines", "The same, for a program")));
  return menu;
}
