/** Records beyond RFC 9309. */

import * as native from "../native/index.cjs";
import { urlText } from "./arguments.js";
import { callNative } from "./errors.js";
import type { Url } from "./types.js";

type Handle = ReturnType<typeof native.robotsExtensions>;

/** Two counts of minutes from midnight UTC. */
export type Window = [from: number, to: number];

/** Records beyond RFC 9309, from `Robots.extensions`. None of them affects a verdict. */
export class Extensions {
  readonly #handle: Handle;
  /** In file order, bad values included. */
  declare readonly records: { kind: string; line: number; raw: string; valid: boolean }[];
  /** The valid Sitemap URLs. */
  declare readonly sitemaps: string[];
  declare readonly licenses: string[];
  /** The longest Crawl-delay, in seconds. */
  declare readonly crawlDelay: number | null;
  declare readonly requestRates: { requests: number; seconds: number; window: Window | null }[];
  declare readonly visitTime: Window | null;
  /** The preferred mirror. */
  declare readonly host: string | null;

  /** @internal */
  constructor(handle: Handle) {
    this.#handle = handle;
    Object.assign(this, JSON.parse(native.extensionsValues(handle)));
  }

  /** The URL without the parameters that Clean-param names. */
  cleanUrl(url: Url): string {
    return callNative(() => native.extensionsCleanUrl(this.#handle, urlText(url)));
  }

  /** What Content-Signal states for a URL or path. An absent key is not stated. */
  contentSignal(url: Url): Record<string, string> {
    return JSON.parse(native.extensionsContentSignal(this.#handle, urlText(url)));
  }

  /** What Content-Usage states for a URL or path. An absent key is not stated. */
  contentUsage(url: Url): Record<string, string> {
    return JSON.parse(native.extensionsContentUsage(this.#handle, urlText(url)));
  }
}
