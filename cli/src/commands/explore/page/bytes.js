// Lossless conversion between a file's bytes and a text area's value.
//
// A text area normalizes line endings to LF and cannot hold invalid UTF-8. So the original line
// endings are restored on save, and invalid bytes are escaped as private-use characters.

const ESCAPE_BASE = 0xf700;
const ESCAPED_BYTES = /([\uf780-\uf7ff]+)/;
const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();

/** Bytes are binary strings, with one character per byte, as used by `atob` and `btoa`. */
export const toArray = (bytes) => Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
const fromArray = (array) => Array.from(array, (byte) => String.fromCharCode(byte)).join("");

export const hasEscapedBytes = (text) => ESCAPED_BYTES.test(text);

function decodeRun(bytes) {
  try {
    const text = strict.decode(toArray(bytes));
    if (!hasEscapedBytes(text)) return text;
  } catch {
    // Invalid UTF-8 is escaped below.
  }
  return bytes.replace(/./gs, (byte) => String.fromCharCode(ESCAPE_BASE + byte.charCodeAt(0)));
}

function encodeRun(text) {
  const parts = text.split(ESCAPED_BYTES).map((part, index) =>
    index % 2
      ? part.replace(/./gs, (escaped) => String.fromCharCode(escaped.charCodeAt(0) - ESCAPE_BASE))
      : fromArray(encoder.encode(part)),
  );
  return parts.join("");
}

/** Decodes `bytes` and preserves their line endings. */
export const decode = (bytes) => bytes.replace(/[\x80-\xff]+/g, decodeRun);
export const encode = (text) => text.replace(/[^\0-\x7f]+/g, encodeRun);
export const normalizeNewlines = (text) => text.replace(/\r\n?/g, "\n");

/** Records the line ending of each line of a text. */
export class LineEnds {
  constructor(text) {
    this.ends = text.match(/\r\n?|\n/g) ?? [];
    this.lines = text.split(/\r\n?|\n/);
    this.isUniform = this.ends.every((end) => end === this.ends[0]);
  }

  /** Restores line endings outside the edited range, and those of unchanged lines inside it. */
  restore(text) {
    const defaultEnd = this.ends[0] ?? "\n";
    if (this.isUniform) return text.replaceAll("\n", defaultEnd);
    const lines = text.split("\n");
    const shift = this.lines.length - lines.length;
    const editStart = lines.findIndex((line, index) => line !== this.lines[index]);
    const editEnd = lines.findLastIndex((line, index) => line !== this.lines[index + shift]) + 1;
    const edited = [...this.lines.keys()].slice(editStart, editEnd + shift);
    const originalIndexes = Map.groupBy(edited.reverse(), (originalIndex) => this.lines[originalIndex]);
    let [index, originalIndex, previousEnd] = [-1, -1, ""];
    return text.replace(/([^\n]*)\n/g, (_, line) => {
      index += 1;
      if (index < editStart || editStart < 0) originalIndex = index;
      else if (index >= editEnd) originalIndex = index + shift;
      else originalIndex = originalIndexes.get(line)?.pop() ?? originalIndex + 1;
      const end = this.ends[originalIndex] ?? defaultEnd;
      // A CR followed by an LF would be parsed as one line ending.
      previousEnd = previousEnd === "\r" && line === "" && end === "\n" ? "\r" : end;
      return line + previousEnd;
    });
  }
}
