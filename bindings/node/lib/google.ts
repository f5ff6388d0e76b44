/** Google's matcher on untouched input. */

import * as native from "../native/index.cjs";
import { bytes, texts } from "./arguments.js";
import { Rules } from "./rules.js";
import type { Body } from "./types.js";

/** The agents are merged, and neither they, the body nor the URLs are prepared. */
export function rules(body: Body, agents: string | readonly string[]): Rules {
  return new Rules(native.exactRules(bytes(body), texts("the agents", agents)));
}
