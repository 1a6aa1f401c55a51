// Shows the view that the address names, as in #/teach?tag=dreamy.

import { query } from "./api.js";
import { h } from "./dom.js";
import { on } from "./signals.js";
import { emptyState } from "../parts/notices.js";

const main = document.getElementById("view");
let [views, leaving] = [null, null];

export const link = (view, params = {}) => `#/${view}${query(params)}`;

export function go(view, params) {
  location.hash = link(view, params);
}

export function setTitle(title) {
  document.title = `${title} · blocktag`;
}

export function route(known) {
  views = known;
  show();
}

export function stopRouting() {
  views = null;
  leaving?.abort();
}

/** A view fills `page`, and stops all that it does when `signal` aborts. */
async function show() {
  if (!views) return;
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [, name, params] = location.hash.match(/^#?\/?([^?]*)(.*)/s);
  const view = views.get(name) ?? views.get("tracks");
  for (const tab of document.querySelectorAll("[data-section]")) {
    tab.ariaCurrent = tab.dataset.section === view.section ? "page" : null;
  }
  const page = h("div.page");
  main.ariaBusy = "true";
  try {
    await view.show(page, new URLSearchParams(params), signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === undefined) reportError(error);
    page.replaceChildren(failure(error));
    on("resumed", show, signal);
  } finally {
    main.ariaBusy = null;
  }
  if (signal.aborted) return;
  main.replaceChildren(page);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function failure(error) {
  const home = h("a.button", { href: link("tracks") }, "See all tracks");
  if (error.status === 404)
    return emptyState("search", "This is not here any more", error.message, home);
  const again = h("button.button", { onclick: show }, "Try again");
  return emptyState("warning", "This could not be loaded", error.message, again, home);
}

addEventListener("hashchange", show);
