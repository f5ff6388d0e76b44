// The file's text area, and the labels beside it.

import { LineEnds, decode, encode, normalizeNewlines } from "./bytes.js";
import { byId, element } from "./dom.js";

const PADDING = 12;
const RULER_LINES = 1000;
export const text = byId("text");

let lineEnds = new LineEnds("");
let drawn = { analysis: null, answer: null };

/** Texts with their exact line endings, keyed by the LF-normalized value, so that undo restores them. */
const exactTexts = new Map();
const recordExactText = (exact) => exactTexts.set(normalizeNewlines(exact), exact);

export function load(bytes) {
  const loaded = decode(bytes);
  lineEnds = new LineEnds(loaded);
  recordExactText(loaded);
  text.value = normalizeNewlines(loaded);
  text.setSelectionRange(0, 0);
}

/** The file as it would be saved. */
export const savedText = () => lineEnds.restore(text.value);
export const savedBytes = () => encode(savedText());

/** The line height is rounded according to the zoom level, so it must be measured. */
function measureRowHeight() {
  const isLong = text.scrollHeight > Math.max(text.clientHeight, byId("ruler").scrollHeight);
  const measured = isLong ? text : byId("ruler");
  const lines = isLong ? text.value.split("\n").length : RULER_LINES;
  return (measured.scrollHeight - 2 * PADDING) / lines;
}

/** Draws only the rows in view, so that a file of any length scrolls smoothly. */
export function drawRows(analysis = drawn.analysis, answer = drawn.answer) {
  drawn = { analysis, answer };
  if (!analysis) return;
  const height = measureRowHeight();
  const first = Math.max(0, Math.floor(text.scrollTop / height) - 1);
  const end = first + text.clientHeight / height + 3;
  const lineCount = analysis.is_truncated ? text.value.split("\n").length : analysis.lines.length;
  const rows = [];
  for (let index = first; index < Math.min(end, lineCount); index++) {
    const row = drawRow(index + 1, ...(analysis.lines[index] ?? ["ignored"]));
    row.style.transform = `translateY(${index * height - text.scrollTop}px)`;
    row.style.height = `${height}px`;
    rows.push(row);
  }
  byId("rows").replaceChildren(...rows);
}

function drawRow(number, label, group) {
  const { analysis, answer } = drawn;
  const worst = analysis.problems.find((problem) => problem.line === number);
  const name = element("span", "label", label);
  name.dataset.label = label;
  const row = element(
    "div",
    "row",
    element("span", `mark ${worst?.severity ?? ""}`),
    element("span", "number", number),
    name,
    element("span", "group", group ? `#${group}` : ""),
  );
  if (answer?.line === number) {
    row.classList.add("wins");
    row.dataset.verdict = answer.verdict;
  } else if (answer?.matches.includes(number)) {
    row.classList.add("matches");
  }
  return row;
}

export function reveal(line) {
  const height = measureRowHeight();
  const top = (line - 1) * height;
  if (top < text.scrollTop || top > text.scrollTop + text.clientHeight - 2 * height) {
    text.scrollTop = top - text.clientHeight / 3;
  }
}

export function goTo(line) {
  const lines = text.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, earlier) => sum + earlier.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  reveal(line);
}

/** Changes the text as typing would, in one step that Ctrl+Z undoes. `fixes` are in file order. */
export function applyFixes(fixes, fixedBytes) {
  const toText = (bytes) => normalizeNewlines(decode(bytes));
  const mapPosition = (position) => {
    const offset = encode(lineEnds.restore(text.value.slice(0, position))).length;
    const earlier = fixes.filter(({ span }) => span.start < offset);
    const growth = ({ span, replacement }) => encode(replacement).length - (Math.min(span.end, offset) - span.start);
    return toText(fixedBytes.slice(0, earlier.reduce((sum, fix) => sum + growth(fix), offset))).length;
  };
  const selection = [text.selectionStart, text.selectionEnd].map(mapPosition);
  const { scrollTop, scrollLeft } = text;

  const bytes = savedBytes();
  const start = toText(bytes.slice(0, fixes[0].span.start)).length;
  const keptEnd = toText(bytes.slice(fixes.at(-1).span.end)).length;
  const fixed = toText(fixedBytes);
  [bytes, fixedBytes].map(decode).forEach(recordExactText);
  text.focus();
  text.setSelectionRange(start, text.value.length - keptEnd);
  replaceSelection(fixed.slice(start, fixed.length - keptEnd));
  text.setSelectionRange(...selection);
  Object.assign(text, { scrollTop, scrollLeft });
}

/** Setting `value` clears the undo history; only `execCommand` appends to it. */
function replaceSelection(replacement) {
  if (!replacement) return document.execCommand("delete");
  // Chromium takes minutes to insert thousands of lines as text. As markup it drops NULs.
  const asMarkup = () => document.execCommand("insertHTML", false, element("div", "", replacement).innerHTML);
  const isChromium = "userAgentData" in navigator;
  return (isChromium && !replacement.includes("\0") && asMarkup()) || document.execCommand("insertText", false, replacement);
}

byId("ruler").value = "\n".repeat(RULER_LINES - 1);
text.addEventListener("scroll", () => drawRows());
addEventListener("resize", () => drawRows());
// Pasting over the whole text adopts the clipboard's line endings.
text.addEventListener("paste", ({ clipboardData }) => {
  const pasted = clipboardData.getData("text/plain");
  const replacesAll = text.selectionEnd - text.selectionStart === text.value.length;
  if (replacesAll && pasted.includes("\r")) [savedText(), pasted].forEach(recordExactText);
});
text.addEventListener("input", () => {
  if (exactTexts.has(text.value)) lineEnds = new LineEnds(exactTexts.get(text.value));
});
