import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { CacheFileError, Checker, SettingError, SitemapError, UrlError } from "maycrawl";

import { serve } from "./support.mjs";

const SHOP = "User-agent: *\nDisallow: /cart\nUser-agent: BarBot\nDisallow: /\n";
const local = (options) => new Checker("FooBot/2.1", { allowPrivate: true, ...options });

function scratchFile(t) {
  const directory = mkdtempSync(join(tmpdir(), "maycrawl-"));
  t.after(() => rmSync(directory, { recursive: true }));
  return join(directory, "cache");
}

test("concurrent checks, batches and other agents share one fetch", async (t) => {
  const { origin, requests } = await serve(t, { "/robots.txt": SHOP });
  const checker = local();
  const urls = [`${origin}/cart`, "nonsense", new URL("/boots", origin)];
  const [all, allowed] = await Promise.all([checker.decideAll(urls), checker.allows(urls[2])]);
  assert.deepEqual([...all.map((checked) => checked.allowed), allowed], [false, null, true, true]);

  const checked = await checker.decide(urls[0]);
  assert.deepEqual([checked.line, checked.status, checked.provenance], [2, 200, "cached"]);
  assert.ok(checked.validUntil > Date.now() + 80_000_000);
  assert.equal(await checker.asking("BarBot").allows(urls[2]), false);
  assert.equal((await checker.robots(origin)).rules("BarBot").group, "BarBot");
  assert.equal(requests.length, 1);
  const { cache, fetches } = checker.stats();
  assert.deepEqual([cache.fileErrors, fetches.byKind, fetches.maxTime > 0], [0, { body: 1 }, true]);
});

test("an outage and a private address are undecided", async (t) => {
  const { origin, requests } = await serve(t, { "/robots.txt": [503, ""] });
  assert.equal((await new Checker("FooBot").decide(origin)).source, "refused");
  assert.equal(requests.length, 0);
  const checker = new Checker("FooBot", { privateOrigins: origin });
  assert.equal((await checker.decide(origin)).verdict, "undecided");
  assert.deepEqual([await checker.allows(origin), await checker.robots(origin)], [false, null]);
  assert.equal((await local({ policy: "google" }).asking("Bar").decide(origin)).allowed, false);
});

test("turns keep the delay and a Retry-After, and a wait can be aborted", async (t) => {
  const { origin } = await serve(t, { "/robots.txt": "User-agent: *\nCrawl-delay: 0.2" });
  const checker = local();
  const start = performance.now();
  await Promise.all([1, 2, 3].map(() => checker.waitTurn(origin)));
  assert.ok(performance.now() - start >= 400);

  await checker.endTurn(origin, 3600);
  const signal = AbortSignal.timeout(600);
  await assert.rejects(checker.waitTurn(origin, { signal }), { name: "TimeoutError" });
});

test("a broken sitemap is reported, and the others are read", async (t) => {
  const { origin } = await serve(t, {
    "/robots.txt": "Sitemap: SITE/gone.xml\nSitemap: SITE/map.xml",
    "/map.xml": "<urlset><url><loc>SITE/a</loc></url><url><loc>SITE/b</loc></url></urlset>",
  });
  const [urls, errors] = [[], []];
  const read = async (options) => {
    for await (const url of local().sitemapUrls(origin, options)) urls.push(url.at(-1));
  };
  await read({ onError: (error) => errors.push(error) });
  await assert.rejects(read(), SitemapError);
  assert.equal(urls.join(""), "abab");
  await assert.rejects(read({ signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.equal(errors[0].url, `${origin}/gone.xml`);
  assert.match(errors.join(), /gone\.xml: HTTP 404$/);
});

test("a site can be kept, supplied and forgotten, in a cache file too", async (t) => {
  const { origin, requests } = await serve(t, { "/robots.txt": SHOP });
  const cacheFile = scratchFile(t);
  const saved = JSON.stringify(await local().site(origin));
  await local({ cacheFile }).supply(origin, JSON.parse(saved));
  const checker = local({ cacheFile });
  assert.deepEqual([await checker.allows(`${origin}/cart`), requests.length], [false, 1]);
  await checker.supply(origin, Buffer.from(""));
  await checker.purgeExpired();
  assert.deepEqual([await checker.allows(`${origin}/cart`), requests.length], [true, 1]);
  await checker.forget(origin);
  await checker.prefetch([origin]);
  assert.deepEqual([requests.length, await checker.allows(`${origin}/cart`)], [2, false]);
});

test("without its Redis it warns, hides the password and goes on", async (t) => {
  const { origin } = await serve(t, { "/robots.txt": SHOP });
  const hangsUp = createServer((socket) => socket.destroy());
  await once(hangsUp.listen(0, "127.0.0.1"), "listening");
  t.after(() => hangsUp.close());
  const warned = once(process, "warning");
  const checker = local({ cacheUrl: `redis://:hunter2@127.0.0.1:${hangsUp.address().port}` });
  const [warning] = await warned;
  assert.equal(warning.name, "MaycrawlWarning");
  assert.doesNotMatch(warning.message, /hunter2/);
  assert.equal((await checker.decide(`${origin}/cart`)).allowed, false);
});

test("a long delay is accepted, with a warning that it may be in milliseconds", async () => {
  const warned = once(process, "warning");
  const checker = local({ defaultDelay: 600, maxDelay: Infinity });
  assert.match((await warned)[0].message, /defaultDelay is 600 seconds/);
  await checker.supply("https://example.com", "");
  assert.equal((await checker.decide("https://example.com/")).delay, 600);
});

test("bad options throw, and bad arguments reject", async (t) => {
  const cacheFile = scratchFile(t);
  writeFileSync(cacheFile, "someone else's file");
  for (const [options, Class, message] of [
    [{ maxDelay: -1 }, SettingError, /`maxDelay`.*non-negative number, got -1/],
    [{ defaultDelay: NaN }, SettingError, /`defaultDelay`.*got NaN/],
    [{ timeout: "5" }, TypeError, /timeout/],
    [{ cache_file: "x" }, SettingError, /cacheFile/],
    [{ sizeLimit: 1 }, SettingError, /`sizeLimit`/],
    [{ engine: "gogle" }, SettingError, /gogle/],
    [{ policy: "kind" }, SettingError, /kind/],
    [{ cacheFile }, CacheFileError, /cache file/],
  ]) {
    const isExpected = (error) => error instanceof Class && message.test(error.message);
    assert.throws(() => local(options), isExpected, JSON.stringify(options));
  }
  await assert.rejects(local().decide(7), TypeError);
  await assert.rejects(local().waitTurn("/", AbortSignal.abort()), /\{ signal \}/);
  await assert.rejects(local().supply("https://example.com", '{"format":1}'), /parse it/);
  await assert.rejects(local().site("/a"), UrlError);
  await assert.rejects(local().supply("https://example.com", { format: 99 }), /99/);
});
