/** Problems in a file. */

import * as native from "../native/index.cjs";
import { bytes, validateOptions, texts } from "./arguments.js";
import { callNative } from "./errors.js";
import type { Body } from "./types.js";

/** Byte offsets in the file, not string indices. */
export interface Span {
  start: number;
  end: number;
}

/** One problem. All its text is safe to show. */
export interface Diagnostic {
  code: string;
  severity: "info" | "warning" | "error";
  /** From 1, unless it is about the whole file. */
  line: number | null;
  message: string;
  help: string;
  /** The line, with unprintable bytes escaped. */
  text: string;
  span: Span | null;
  /** Whether `edit` changes no verdict. If not, it is a suggestion. */
  fixable: boolean;
  edit: { span: Span; replacement: string } | null;
}

export interface LintReport {
  status: "valid" | "warning" | "error" | "not-validated";
  diagnostics: Diagnostic[];
  /** The body with the fixes that change no verdict. It is a `Buffer`. */
  fixed: Uint8Array;
}

/** Checks a body. The codes in `ignore` are neither reported nor fixed. */
export function lint(
  body: Body,
  options: { ignore?: string | readonly string[] } = {},
): LintReport {
  const ignore = texts("ignore", validateOptions(options, ["ignore"]).ignore ?? []);
  const [report, fixed] = callNative(() => native.lint(bytes(body), ignore));
  return { ...JSON.parse(report), fixed };
}
