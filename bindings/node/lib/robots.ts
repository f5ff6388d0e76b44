/** A parsed file. */

import * as native from "../native/index.cjs";
import { bytes, count, validateOptions, text, texts } from "./arguments.js";
import { callNative } from "./errors.js";
import { Extensions } from "./extensions.js";
import { Rules } from "./rules.js";
import type { Body, Engine } from "./types.js";

type Handle = ReturnType<typeof native.robotsOfBytes>;

/** The matcher, by itself or as an option. The default is `google`. */
export type EngineChoice = Engine | { engine?: Engine };

function engineName(choice: EngineChoice): string {
  if (typeof choice === "string") return choice;
  return text("engine", validateOptions(choice, ["engine"]).engine ?? "google");
}

/** A parsed robots.txt. Any text or bytes will do. */
export class Robots {
  #handle: Handle;

  /** `sizeLimit` raises the 512,000 bytes that count, up to 64 MiB. */
  constructor(body: Body, options?: { sizeLimit?: number }) {
    const input =
      options === undefined ? undefined : validateOptions(options, ["sizeLimit"]).sizeLimit;
    const limit = input === undefined ? null : Math.min(count("sizeLimit", input), 2 ** 31);
    this.#handle =
      typeof body === "string"
        ? native.robotsOfText(body, limit)
        : native.robotsOfBytes(bytes(body), limit);
  }

  /** @internal */
  static fromHandle(handle: Handle): Robots {
    const robots = new Robots("");
    robots.#handle = handle;
    return robots;
  }

  /** @internal */
  static getHandle(file: Robots | Body): Handle {
    return (file instanceof Robots ? file : new Robots(file)).#handle;
  }

  /** The rules for a name, a whole User-Agent header, or a chain of names, most specific first. */
  rules(agent: string | readonly string[], engine: EngineChoice = "google"): Rules {
    const compile = () =>
      typeof agent === "string"
        ? native.robotsRules(this.#handle, agent, engineName(engine))
        : native.robotsRulesOfChain(this.#handle, texts("the agent", agent), engineName(engine));
    return new Rules(callNative(compile));
  }

  /** The extension records that bind an agent, and those of the whole file. */
  extensions(agent: string, engine: EngineChoice = "google"): Extensions {
    const name = text("the agent", agent);
    return new Extensions(
      callNative(() => native.robotsExtensions(this.#handle, name, engineName(engine))),
    );
  }

  /** The sitemaps as written. */
  get sitemaps(): string[] {
    return native.robotsSitemaps(this.#handle);
  }

  /** Whether the body went on past the size limit. */
  get truncated(): boolean {
    return native.robotsIsTruncated(this.#handle);
  }
}
