// Files and folders that are dropped anywhere on the page, or chosen.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { go } from "../core/router.js";
import { upload } from "../core/uploads.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";

// Only for picking files out of a folder: a file that is dropped itself is always tried.
const AUDIO =
  /\.(3gp|aac|e?ac3|aif[cf]?|alac|amr|ape|asf|au|avi|bwf|caf|dsf|flac|flv|m4[abrv]|mk[av]|mov|mp[234g]|mpeg|mpga|og[agv]|opus|rf64|spx|ts|w64|wave?|web[am]|wm[av]|wv)$/i;
const HIDDEN = /\/\.(?!\.)/;

function accept(files) {
  const isWanted = ({ name }) => !name.includes("/") || (AUDIO.test(name) && !HIDDEN.test(name));
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const wanted = files.filter(isWanted).sort((one, other) => byName(one.name, other.name));
  if (!wanted.length) return toast("There are no audio files in that folder.", "error");
  if (wanted.length < files.length)
    toast(`Left out ${count(files.length - wanted.length, "file")} with no music.`);
  upload(wanted);
  go("add");
}

export function dropZone() {
  return h(
    "div.drop-zone",
    icon("upload"),
    h("h2", "Drop files or a folder here"),
    h(
      "p.quiet",
      "MP3, FLAC, WAV, AIFF, M4A, Ogg and most others. A file that is sent twice stays one track.",
    ),
    h(
      "div.actions",
      h("button.button.primary", { onclick: () => choose({ folder: false }) }, "Choose files"),
      h("button.button", { onclick: () => choose({ folder: true }) }, "Choose a folder"),
    ),
  );
}

function choose({ folder }) {
  const onchange = () =>
    accept([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
  const input = h("input", { type: "file", multiple: true, webkitdirectory: folder, onchange });
  input.click();
}

async function* filesIn(entry) {
  if (entry.isFile) {
    try {
      yield { file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) };
    } catch {
      toast(`${entry.fullPath.slice(1)} cannot be read.`, "error");
    }
    return;
  }
  const reader = entry.createReader();
  // A folder is listed a hundred entries at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) {
    for (const inner of batch) yield* filesIn(inner);
  }
}

async function drop(transfer) {
  // The items are gone after the first await.
  const dropped = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = [];
  for (const { entry, file } of dropped) {
    if (entry?.isDirectory) for await (const inner of filesIn(entry)) files.push(inner);
    else files.push({ file, name: file.name });
  }
  accept(files);
}

export function acceptDrops() {
  const cover = document.getElementById("drop-cover");
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  for (const name of ["dragenter", "dragover"]) {
    addEventListener(name, (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      cover.hidden = document.body.classList.contains("locked");
    });
  }
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || (cover.hidden = true));
  addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    cover.hidden = true;
    if (!document.body.classList.contains("locked")) drop(event.dataTransfer);
  });
}
