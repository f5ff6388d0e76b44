/** The entry point. `require` returns a function, so the package can replace robots-parser. */

import * as api from "./api.js";

const callable: typeof api.robotsParser = (url, body) => api.robotsParser(url, body);
const commonJsExport = Object.assign(callable, api);

export * from "./api.js";
export { default } from "./api.js";
export { commonJsExport as "module.exports" };
