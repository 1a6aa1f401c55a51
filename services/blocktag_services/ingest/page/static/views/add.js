// Adding music, and following each file until it has its tags.

import { h, redrawOnChange } from "../core/dom.js";
import { count, fileSize, number, percent } from "../core/format.js";
import { link, setTitle } from "../core/router.js";
import { on, paced } from "../core/signals.js";
import { cancelWaiting, forget, retryFailed, tally, uploads } from "../core/uploads.js";
import { chips, meter } from "../parts/chips.js";
import { dropZone } from "../parts/dropping.js";
import { icon } from "../parts/icons.js";

const ROWS_SHOWN = 100;

export function add(page, _, signal) {
  setTitle("Add music");
  const [progress, actions, list, rest] = [
    h("div.progress"),
    h("div.actions"),
    h("ol.tracks"),
    h("p.quiet"),
  ];
  const report = h("section.uploads", h("div.heading", progress, actions), list, rest);
  const nodes = new WeakMap();

  function node(item) {
    if (!nodes.has(item)) nodes.set(item, h("li.track"));
    redrawOnChange(nodes.get(item), [item.state, item.share, item.held, item.track], () =>
      row(item),
    );
    return nodes.get(item);
  }

  function draw() {
    report.hidden = !uploads.length;
    const rows = shownItems().map(node);
    if (
      rows.length !== list.children.length ||
      rows.some((one, place) => one !== list.children[place])
    )
      list.replaceChildren(...rows);
    rest.textContent =
      uploads.length > rows.length
        ? `And ${count(uploads.length - rows.length, "more file")}.`
        : "";
    redrawOnChange(progress, tally, () => [
      h(
        "h2",
        `${number(tally.tagged)} of ${number(uploads.length)} tagged`,
        tally.failed > 0 && h("span.fault", ` · ${number(tally.failed)} failed`),
      ),
      meter((tally.tagged + tally.failed + tally.queued / 2) / uploads.length),
    ]);
    const button = (onclick, text) => h("button.button", { onclick, "data-key": text }, text);
    redrawOnChange(actions, [tally.waiting > 0, tally.failed > 0, tally.tagged > 0], () => [
      tally.waiting > 0 && button(cancelWaiting, "Stop"),
      tally.failed > 0 && button(retryFailed, "Send failed files again"),
      tally.tagged > 0 && button(() => forget("tagged"), "Clear finished"),
    ]);
  }

  page.append(h("h1", "Add music"), dropZone(), report);
  on("uploads", paced(draw, 120, signal), signal);
  draw();
}

/** Of a long list: the failures, and a window that moves with the work. */
function shownItems() {
  if (uploads.length <= ROWS_SHOWN) return uploads;
  const [failed, others] = [true, false].map((wanted) =>
    uploads.filter(({ state }) => (state === "failed") === wanted),
  );
  const start = Math.max(0, Math.min(tally.tagged - 4, others.length - ROWS_SHOWN));
  const isOver = tally.tagged === others.length;
  return [
    ...failed.slice(0, isOver ? 10 * ROWS_SHOWN : 3),
    ...others.slice(start, start + ROWS_SHOWN),
  ];
}

function row({ file, name, state, share, held, track, error }) {
  const working = (text) => h("span.quiet.working", text);
  const sending = () =>
    share < 1 ? [meter(share), h("span.quiet", percent(share))] : working("Reading…");
  const outcomes = {
    waiting: () => h("span.quiet", "Waiting"),
    sending: () => (held ? working("Waiting for the service…") : sending()),
    queued: () => working("Listening…"),
    failed: () => h("span.fault", error),
  };
  const parts = name.split("/");
  return [
    h(`span.badge.${state}`, icon({ tagged: "yes", failed: "warning" }[state] ?? "upload")),
    h(
      "div.naming",
      track
        ? h("a.title", { href: link("track", { id: track.id }) }, parts.pop())
        : h("span.title", parts.pop()),
      track?.damaged
        ? h("span.credit.fault", `Damaged: ${track.damaged}`)
        : h("span.credit", parts.join(" / ")),
    ),
    state === "tagged" ? chips(track) : h("div.chips", outcomes[state]()),
    h("span.time", fileSize(file.size)),
  ];
}
