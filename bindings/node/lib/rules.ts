/** The rules of one agent. */

import * as native from "../native/index.cjs";
import { text, urlText, urlTexts } from "./arguments.js";
import type { Decision, Url } from "./types.js";

type Handle = ReturnType<typeof native.robotsRules>;

// Looking it up in the module on each call would cost a twentieth of the call.
const { rulesKey } = native;

// A batch crosses in pieces of joined URLs, which fit the native half's buffer.
const MAX_URLS = 2048;
const MAX_CHARACTERS = 60_000;
const sharedKeys = new Uint32Array(MAX_URLS);

/** The rules of one file for one agent under one engine, from `Robots.rules`. */
export class Rules {
  readonly #handle: Handle;
  /** By the keys of `src/rules.rs`. */
  #decisions?: Map<number, Decision>;

  /** @internal */
  constructor(handle: Handle) {
    this.#handle = handle;
  }

  /** True if the URL is allowed; false if it is disallowed or undecided. */
  allows(url: Url): boolean {
    return isAllowed(rulesKey(this.#handle, urlText(url)));
  }

  /** Decides an `http(s)` URL, or a path with one leading slash. */
  decide(url: Url): Decision {
    const target = urlText(url);
    return this.#decision(rulesKey(this.#handle, target), target);
  }

  /** Decides any path with its query, `//x` too. */
  decidePath(path: string): Decision {
    return JSON.parse(native.rulesDecidePath(this.#handle, text("the path", path)));
  }

  /** `allows` for each URL. */
  allowsAll(urls: Iterable<Url>): boolean[] {
    const all = urlTexts(urls);
    const keys = this.#keys(all);
    return all.map((_url, index) => isAllowed(keys[index]));
  }

  /** `decide` for each URL. A bad URL spoils only its own row. */
  decideAll(urls: Iterable<Url>): Decision[] {
    const all = urlTexts(urls);
    const keys = this.#keys(all);
    return all.map((url, index) => this.#decision(keys[index], url));
  }

  /** The seconds to keep between requests: the longest of any Crawl-delay or Request-rate. */
  get delay(): number | null {
    return native.rulesDelay(this.#handle);
  }

  /** The name on the groups that bind the agent: its own, a fallback's or `*`. */
  get group(): string | null {
    return native.rulesGroup(this.#handle);
  }

  #decision(key: number, url: string): Decision {
    this.#decisions ??= new Map();
    let decision = this.#decisions.get(key);
    if (decision === undefined) {
      decision = Object.freeze(JSON.parse(native.rulesDecide(this.#handle, url)) as Decision);
      if (key !== 0) this.#decisions.set(key, decision);
    }
    return decision;
  }

  /** The key of each URL. The next batch overwrites them. */
  #keys(urls: string[]): Uint32Array {
    const keys = urls.length <= MAX_URLS ? sharedKeys : new Uint32Array(urls.length);
    for (let start = 0, end = 0; start < urls.length; start = end) {
      end = endOfPiece(urls, start);
      const piece = end - start === urls.length ? urls : urls.slice(start, end);
      if (!native.rulesKeys(this.#handle, piece.join("\n"), keys, start, end)) {
        piece.forEach((url, index) => (keys[start + index] = rulesKey(this.#handle, url)));
      }
    }
    return keys;
  }
}

function isAllowed(key: number): boolean {
  return (key & 1) === 1;
}

function endOfPiece(urls: string[], start: number): number {
  const last = Math.min(urls.length, start + MAX_URLS);
  let end = start;
  for (let characters = 0; end < last && characters < MAX_CHARACTERS; end++) {
    characters += urls[end].length;
  }
  return end;
}
