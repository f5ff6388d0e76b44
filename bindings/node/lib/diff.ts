/** What a change to a file does. */

import * as native from "../native/index.cjs";
import { validateOptions, text, texts, urlTexts } from "./arguments.js";
import { callNative } from "./errors.js";
import { Robots } from "./robots.js";
import type { Body, Decision, Engine, Url } from "./types.js";

export interface DiffOptions {
  engine?: Engine;
  /** The default is every agent that either file names, and `*`. */
  agents?: string | readonly string[];
  /** Compare only these. The default is every URL, by proof. */
  urls?: Iterable<Url>;
}

export interface Stated {
  value: string;
  line: number;
}

export interface DiffReport {
  /** `false` is proved. `null` means that no change was found, and one cannot be ruled out. */
  changed: boolean | null;
  /** Whether the search stopped at no limit, and left no URL undecided. */
  complete: boolean;
  /** URLs, or example paths, whose verdict changes. */
  changes: { url: string; agent: string; old: Decision; new: Decision }[];
  /** The sitemaps, delays and AI-use preferences that change. */
  records: { agent: string | null; subject: string; old: Stated | null; new: Stated | null }[];
}

/** Compares two versions of a file. */
export function diff(
  before: Robots | Body,
  after: Robots | Body,
  options: DiffOptions = {},
): DiffReport {
  const {
    engine = "google",
    agents = [],
    urls,
  } = validateOptions(options, ["engine", "agents", "urls"]);
  const report = callNative(() =>
    native.diff(
      Robots.getHandle(before),
      Robots.getHandle(after),
      text("engine", engine),
      texts("agents", agents),
      urls === undefined ? null : urlTexts(urls),
    ),
  );
  return JSON.parse(report);
}
