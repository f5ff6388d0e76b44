/** Checks of arguments, so that a wrong one is a `TypeError` that says what was expected. */

import { types } from "node:util";

import { SettingError } from "./errors.js";

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  const found = value === null ? "null" : Array.isArray(value) ? "an array" : typeof value;
  return new TypeError(`${name} must be ${expected}, not ${found}`);
}

export function text(name: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw wrongType(name, "a string", value);
}

/** One string, or an array of them. */
export function texts(name: string, value: unknown): string[] {
  if (Array.isArray(value)) return Array.from(value, (item) => text(`each of ${name}`, item));
  if (typeof value === "string") return [value];
  throw wrongType(name, "a string or an array of strings", value);
}

export function count(name: string, value: unknown): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new SettingError(`${name} must be a whole number, 0 or more`);
}

export function urlText(url: unknown): string {
  if (typeof url === "string") return url;
  if (url instanceof URL) return url.href;
  throw wrongType("a URL", "a string or a URL", url);
}

export function urlTexts(urls: unknown): string[] {
  if (typeof urls !== "object" || urls === null || !(Symbol.iterator in urls)) {
    throw wrongType("urls", "an array or another iterable of URLs", urls);
  }
  const all: unknown[] = Array.isArray(urls) ? urls : [...(urls as Iterable<unknown>)];
  for (let index = 0; index < all.length; index++) {
    if (typeof all[index] !== "string") return Array.from(all, urlText);
  }
  return all as string[];
}

export function isBody(value: unknown): boolean {
  return typeof value === "string" || types.isUint8Array(value) || types.isArrayBuffer(value);
}

export function bytes(body: unknown): Uint8Array {
  if (typeof body === "string") return Buffer.from(body);
  if (types.isUint8Array(body)) return body;
  if (types.isArrayBuffer(body)) return new Uint8Array(body);
  throw wrongType("the body", "a string, a Buffer or an ArrayBuffer", body);
}

/** Rejects unknown names, so that a misspelled option is not silently ignored. */
export function validateOptions<T extends object>(options: T, names: readonly string[]): T {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw wrongType("options", "an object", options);
  }
  if (options instanceof AbortSignal) throw new TypeError("pass the signal as `{ signal }`");
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown === undefined) return options;
  throw new SettingError(`unknown option \`${unknown}\`; expected one of ${names.join(", ")}`);
}
