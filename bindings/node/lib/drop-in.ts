/** The stand-in for robots-parser. It takes its arguments as loosely as the original does. */

import * as native from "../native/index.cjs";
import { bytes, text } from "./arguments.js";
import type { Body, Url } from "./types.js";

type Handle = ReturnType<typeof native.dropInOfText>;

// Looking it up in the module on each call would cost a twentieth of the call.
const { dropInAllows } = native;

/** One site's robots.txt, read by the `polite` engine. The default agent is `*`. */
export class Robot {
  readonly #handle: Handle;
  /** The agent that the handle answers for. */
  #agent = "";

  /** @internal */
  constructor(url: Url, body: Body) {
    this.#handle =
      typeof body === "string"
        ? native.dropInOfText(String(url), body)
        : native.dropInOfBytes(String(url), bytes(body));
  }

  /** `undefined` for a URL that this file does not govern. */
  isAllowed(url: Url, agent?: string): boolean | undefined {
    return dropInAllows(this.#handleFor(agent), `${url}`) ?? undefined;
  }

  /** The opposite of `isAllowed`, so it is true for a URL that this file does not govern. */
  isDisallowed(url: Url, agent?: string): boolean {
    return !this.isAllowed(url, agent);
  }

  /** Whether a group that names the agent disallows the URL. The groups of `*` do not count. */
  isExplicitlyDisallowed(url: Url, agent?: string): boolean | undefined {
    return native.dropInNamesAndDisallows(this.#handleFor(agent), `${url}`) ?? undefined;
  }

  /** The line of the rule that decides, from 1, or -1. */
  getMatchingLineNumber(url: Url, agent?: string): number {
    return native.dropInMatchingLine(this.#handleFor(agent), `${url}`) ?? -1;
  }

  /** In seconds. */
  getCrawlDelay(agent?: string): number | undefined {
    return native.dropInCrawlDelay(this.#handleFor(agent)) ?? undefined;
  }

  getSitemaps(): string[] {
    return native.dropInSitemaps(this.#handle);
  }

  getPreferredHost(): string | null {
    return native.dropInHost(this.#handle);
  }

  #handleFor(input?: string): Handle {
    const agent = input || "*";
    if (agent !== this.#agent) {
      native.dropInSetAgent(this.#handle, text("the agent", agent));
      this.#agent = agent;
    }
    return this.#handle;
  }
}

/** Parses the robots.txt that was fetched from `url`. */
export function robotsParser(url: Url, body?: Body | null): Robot {
  return new Robot(url, body || "");
}
