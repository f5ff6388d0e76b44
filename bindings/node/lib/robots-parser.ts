/** The drop-in for robots-parser. `require` returns the function itself, as the original does. */

import { robotsParser } from "./drop-in.js";

// Transpiled ES modules read `default` from the result of `require`.
const commonJsExport = Object.assign(robotsParser, { default: robotsParser });

export { robotsParser as default, commonJsExport as "module.exports" };
