// The top bar's buttons: light or dark, and signing out.

import { send } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { icon } from "./icons.js";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

function switchTheme() {
  const theme = (localStorage.getItem("theme") ?? systemTheme()) === "dark" ? "light" : "dark";
  if (theme === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", theme);
  applyTheme();
}

async function signOut() {
  await send("DELETE", "session");
  localStorage.removeItem("signed in");
  location.reload();
}

export function showPreferences() {
  const button = (picture, title, onclick) =>
    h("button.round", { title, "aria-label": title, onclick }, icon(picture));
  applyTheme();
  redraw(
    document.getElementById("preferences"),
    button("theme", "Switch light and dark", switchTheme),
    localStorage.getItem("signed in") && button("lock", "Sign out", signOut),
  );
}
