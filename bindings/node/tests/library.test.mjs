import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { Worker } from "node:worker_threads";

import * as maycrawl from "maycrawl";
import { AgentError, Robots, SettingError, UrlError, diff, lint } from "maycrawl";

const require = createRequire(import.meta.url);
const SHOP = "User-agent: *\nDisallow: /cart\nAllow: /cart/help\nCrawl-delay: 2\n";

test("a decision says why", () => {
  const rules = new Robots(SHOP).rules("FooBot/2.1");
  assert.deepEqual(rules.decide(new URL("https://example.com/cart/7")), {
    verdict: "disallowed",
    allowed: false,
    source: "rule_disallow",
    line: 2,
    rule: "Disallow: /cart",
    detail: null,
  });
  assert.equal(rules.decide("/cart/help").line, 3);
  assert.equal(rules.decidePath("//cart").source, "default_allow");
  assert.deepEqual([rules.delay, rules.group], [2, "*"]);
});

test("a non-decision is no permission, and keeps its own detail", () => {
  const rules = new Robots(SHOP).rules("FooBot");
  const [relative, ftp] = rules.decideAll(["cart", "ftp://example.com/"]);
  assert.deepEqual([relative.verdict, relative.allowed, ftp.allowed], ["undecided", null, null]);
  assert.notEqual(relative.detail, ftp.detail);
  assert.equal(rules.allows("cart"), false);
});

test("a batch gives what single calls give, whatever its URLs hold", () => {
  const rules = new Robots(SHOP + "Disallow: /é").rules("FooBot");
  const edgeCases = [
    "",
    "/ca\nrt",
    "\n",
    "/é",
    "/\ud800",
    "/a\0b",
    "/" + "é".repeat(200_000),
    "/cart",
  ];
  const many = Array.from({ length: 10_000 }, (_, n) => (n % 3 ? `/cart/${n}` : `/boots/${n}`));
  for (const urls of [[], [""], edgeCases, many, [...many, ...edgeCases, ...many]]) {
    assert.deepEqual(
      rules.decideAll(urls),
      urls.map((url) => rules.decide(url)),
    );
    assert.deepEqual(
      rules.allowsAll(urls.values()),
      urls.map((url) => rules.allows(url)),
    );
  }
  assert.deepEqual(rules.allowsAll(edgeCases), [
    false,
    false,
    false,
    false,
    true,
    true,
    false,
    false,
  ]);
});

test("text, bytes and a view into larger bytes are the same file, of any length", () => {
  for (const padding of [0, 262_090, 262_110, 262_120, 400_000]) {
    const text = "#\n".repeat(padding / 2) + "User-agent: *\nDisallow: /€€€";
    const view = Buffer.from(`xx${text}yy`).subarray(2, -2);
    for (const body of [text, view, new Uint8Array(view).buffer]) {
      assert.deepEqual(new Robots(body).rules("a").allowsAll(["/€€€", "/€€"]), [false, true]);
    }
  }
  const long = "#\n".repeat(300_000) + SHOP;
  assert.equal(new Robots(long).truncated, true);
  assert.equal(new Robots(long, { sizeLimit: 2 ** 40 }).rules("a").allows("/cart"), false);
});

test("engines and chains", () => {
  const robots = new Robots("User-agent: Foo\nDisallow: /\nDisallow:");
  assert.equal(robots.rules(["FooImages", "Foo"]).allows("/a"), false);
  assert.equal(robots.rules("Foo", "polite").allows("/robots.txt"), true);
  assert.equal(robots.rules("Foo", { engine: "bing" }).decide("/a").verdict, "undecided");
});

test("extensions", () => {
  const robots = new Robots(
    SHOP + "Request-rate: 1/5s\nContent-Signal: ai-train=no\nClean-param: ref\nSitemap: /map.xml",
  );
  const extensions = robots.extensions("FooBot");
  assert.deepEqual([robots.sitemaps, extensions.sitemaps], [["/map.xml"], []]);
  assert.deepEqual(extensions.requestRates, [{ requests: 1, seconds: 5, window: null }]);
  assert.deepEqual(extensions.contentSignal("/"), { "ai-train": "no" });
  assert.equal(extensions.cleanUrl("https://example.com/?ref=1&a"), "https://example.com/?a");
  assert.deepEqual([extensions.crawlDelay, extensions.records.at(-1).valid], [2, false]);
});

test("lint", () => {
  const body = "User-agent: *\nDisalow: /a";
  const { status, diagnostics, fixed } = lint(body);
  const typo = diagnostics.find((found) => found.fixable);
  assert.deepEqual([typo.line, typo.edit.replacement], [2, "Disallow"]);
  assert.equal(String(fixed), "User-agent: *\nDisallow: /a");
  assert.notEqual(status, "valid");
  assert.equal(String(lint(body, { ignore: typo.code }).fixed), body);
});

test("diff says no change only where that is proved", () => {
  const wider = SHOP + "Disallow: /*?sort=";
  const [change] = diff(SHOP, new Robots(wider)).changes;
  assert.deepEqual([change.agent, change.old.allowed, change.new.line], ["*", true, 5]);
  for (const [after, options, changed] of [
    [wider, {}, true],
    [SHOP + "Disallow: /cart/7", {}, false],
    [SHOP.replace("2", "3"), {}, true],
    [SHOP.replace("2", "3"), { urls: ["/boots"] }, false],
    [wider, { urls: ["/boots"] }, false],
    [wider, { urls: ["boots"] }, null],
    [wider, { urls: [] }, null],
    [wider, { engine: "bing", agents: "FooBot" }, null],
  ]) {
    assert.equal(diff(SHOP, after, options).changed, changed, JSON.stringify([after, options]));
  }
});

test("bad arguments throw the error that names them", () => {
  const robots = new Robots(SHOP);
  const rules = robots.rules("FooBot");
  for (const [call, Class, words] of [
    [() => new Robots(), TypeError, /body/],
    [() => new Robots(SHOP, { sizelimit: 1 }), SettingError, /sizeLimit/],
    [() => new Robots(SHOP, { sizeLimit: -1 }), SettingError, /sizeLimit/],
    [() => robots.rules(""), AgentError, /agent/],
    [() => robots.rules([]), AgentError, /agent/],
    [() => robots.rules(), TypeError, /agent/],
    [() => robots.rules("a", "gogle"), SettingError, /google/],
    [() => rules.allows(null), TypeError, /URL/],
    [() => rules.allowsAll("/a"), TypeError, /array/],
    [() => rules.decideAll(["/a", , "/b"]), TypeError, /undefined/],
    [() => robots.extensions("a").cleanUrl("x"), UrlError, /scheme/],
    [() => lint(SHOP, { ignore: ["nonsense"] }), SettingError, /nonsense/],
    [() => diff(SHOP), TypeError, /body/],
  ]) {
    assert.throws(call, (error) => error instanceof Class && words.test(error.message), `${call}`);
  }
});

test("no value in any place ends the process", async () => {
  const detached = new Uint8Array(8);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const robots = new Robots(SHOP);
  const values = [undefined, null, NaN, -1, 1n, Symbol(), {}, [[]], () => {}, "", "\0", "\ud800"];
  values.push(detached, detached.buffer, new Float64Array(1), robots, "Foo");
  const objects = [robots, robots.rules("a"), robots.extensions("a"), new maycrawl.Checker("Foo")];
  objects.push(maycrawl.robotsParser("/", SHOP));
  const calls = [lint, diff, maycrawl.robotsParser, maycrawl.google.rules];
  for (const object of objects) {
    const prototype = Object.getPrototypeOf(object);
    calls.push((...given) => new prototype.constructor(...given));
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (name !== "constructor" && value) calls.push(value.bind(object), value.bind(robots));
    }
  }
  let thrown = 0;
  for (const call of calls) {
    for (const [first, second] of values.flatMap((one) => values.map((other) => [one, other]))) {
      try {
        await call(first, second);
      } catch (error) {
        assert.doesNotMatch(error.message, /panic|unwrap/, `${call}`);
        thrown++;
      }
    }
  }
  assert.ok(thrown > 1000);
});

test("CommonJS and modules get the same classes, and the stand-in in every form", async () => {
  assert.equal(require("maycrawl").Robots, Robots);
  const [main, parser] = [require("maycrawl"), require("maycrawl/robots-parser")];
  const imported = [maycrawl.default, (await import("maycrawl/robots-parser")).default];
  for (const robotsParser of [main, main.default, parser, parser.default, ...imported]) {
    assert.equal(robotsParser("/robots.txt", SHOP).isAllowed("/cart"), false);
  }
});

test("worker threads can use it, and can be ended in mid-call", async () => {
  const code = `
    const { Checker, Robots } = require(${JSON.stringify(require.resolve("maycrawl"))});
    const checker = new Checker("FooBot", { defaultDelay: 30 });
    checker.supply("https://example.com", "").then(() => {
      for (const turn of [1, 2]) checker.waitTurn("https://example.com/");
      require("node:worker_threads").parentPort.postMessage(new Robots("").rules("a").allows("/"));
    });`;
  for (let round = 0; round < 3; round++) {
    const worker = new Worker(code, { eval: true });
    assert.deepEqual(await once(worker, "message"), [true]);
    await worker.terminate();
  }
});

test("the package has the version of the library", () => {
  const manifest = readFileSync(new URL("../../../Cargo.toml", import.meta.url), "utf8");
  assert.equal(require("maycrawl/package.json").version, /^version = "(.*)"/m.exec(manifest)[1]);
});
