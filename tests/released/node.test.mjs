// Runs each example of node.md against the package that is built in bindings/node.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

// In its own directory, the package resolves `maycrawl` to itself.
const packageDirectory = new URL("../../bindings/node/", import.meta.url);
const page = readFileSync(new URL("node.md", import.meta.url), "utf8");
const examples = [...page.matchAll(/^```js\r?\n(.*?)^```/gms)].map((match) => match[1]);
assert.equal(examples.length, 4);

for (const [index, source] of examples.entries()) {
  test(`released example ${index + 1} exits 0`, () => {
    const { status, stderr } = spawnSync(process.execPath, ["--input-type=module"], {
      cwd: packageDirectory,
      input: source,
      encoding: "utf8",
      timeout: 60_000,
    });
    assert.equal(status, 0, stderr);
  });
}
