// Sends the file to the server on each edit and renders the result. All matching is done by the server.

import { hasEscapedBytes, toArray } from "./bytes.js";
import { byId, count, notify } from "./dom.js";
import * as editor from "./editor.js";
import { selected, drawChanges, drawFixes, drawProblems, drawTests } from "./panels.js";

const TIMEOUT_MS = 5000;
const RETRY_MS = 2000;
const [urls, agent] = ["urls", "agent"].map(byId);

/** In base64. */
let loaded = "";
/** The text as it was last loaded, copied or downloaded. */
let lastSavedText = "";
let analysis = null;
let isBusy = false;
let retry;

async function fetchJson(path, options) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function describeError(error) {
  if (error.name === "Error") return error.message;
  return "the server does not answer. Is `maycrawl explore` still running?";
}

function markStale(isStale) {
  document.body.classList.toggle("stale", isStale);
  byId("fix").disabled = isStale;
}

/** Keeps one request in flight; edits made meanwhile go in the next one. */
async function update() {
  markStale(true);
  if (isBusy) return;
  isBusy = true;
  clearTimeout(retry);
  const buildRequest = () => JSON.stringify({ body: btoa(editor.savedBytes()), loaded, urls: urls.value, agent: agent.value });
  try {
    for (let sent = null, next = buildRequest(); sent !== next; next = buildRequest()) {
      sent = next;
      analysis = await fetchJson("/analyse", { method: "POST", body: sent });
    }
    drawProblems(analysis);
    drawFixes(analysis, editor.savedBytes());
    drawChanges(analysis);
    drawTests(analysis);
    markStale(false);
    notify("trouble", "");
  } catch (error) {
    Object.assign(byId("status"), { textContent: "Out of date", className: "chip undecided" });
    notify("trouble", `These results are out of date: ${describeError(error)} Copy and Download still work.`);
    retry = setTimeout(update, RETRY_MS);
  } finally {
    isBusy = false;
  }
}

function applyFixes() {
  const { fixes, fixed } = analysis;
  editor.applyFixes(fixes, atob(fixed));
  notify("notice", `Applied ${count(fixes.length, "fix", "fixes")}. Ctrl+Z or ⌘Z undoes that.`);
}

async function copy({ target }) {
  if (hasEscapedBytes(editor.text.value)) {
    notify("notice", "Not copied: the clipboard cannot hold the bytes that are not UTF-8. Use Download.");
    return;
  }
  try {
    await navigator.clipboard.writeText(editor.savedText());
  } catch {
    notify("notice", "Not copied: the browser refused the clipboard. Use Download.");
    return;
  }
  lastSavedText = editor.text.value;
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy file"), 1500);
}

function download() {
  const href = URL.createObjectURL(new Blob([toArray(editor.savedBytes())], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "robots.txt" }).click();
  URL.revokeObjectURL(href);
  lastSavedText = editor.text.value;
}

function initialize(start) {
  byId("name").textContent = start.name;
  byId("crawlers").append(...start.crawlers.map((name) => new Option(name)));
  loaded = start.body;
  editor.load(atob(loaded));
  lastSavedText = editor.text.value;
  if (hasEscapedBytes(lastSavedText)) {
    notify("notice", "Some bytes are not UTF-8. They show as boxes, and Download keeps them as they are.");
  }
  urls.value = sessionStorage.urls ?? start.urls.join("\n");
  agent.value = sessionStorage.agent ?? "";
  selected.url = 1;
  for (const control of [editor.text, urls, agent, byId("copy"), byId("download")]) control.disabled = false;
  update();
}

editor.text.addEventListener("input", () => {
  notify("notice", "");
  update();
});
agent.addEventListener("input", () => {
  sessionStorage.agent = agent.value;
  update();
});
urls.addEventListener("input", () => {
  sessionStorage.urls = urls.value;
  const above = urls.value.slice(0, urls.selectionStart).split("\n");
  selected.url = above.slice(0, -1).filter((line) => line.trim()).length;
  update();
});
addEventListener("beforeunload", (event) => editor.text.value !== lastSavedText && event.preventDefault());
byId("fix").addEventListener("click", applyFixes);
byId("copy").addEventListener("click", copy);
byId("download").addEventListener("click", download);

fetchJson("/start").then(initialize, (error) => notify("trouble", `The file could not be loaded: ${describeError(error)}`));
