// The Node package beside robots-parser. Its argument is the Rust benchmark.

import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";

import { rows } from "../../bindings/node/tests/support.mjs";

const require = createRequire(new URL("../../bindings/node/", import.meta.url));
const { Checker, Robots, diff, lint, robotsParser } = require("maycrawl");
const original = require("robots-parser");

const AGENT = "Googlebot";

/** Nanoseconds for each item, in the best of fifteen runs. The jobs take turns. */
async function race(items, jobs) {
  const best = Object.fromEntries(Object.keys(jobs).map((name) => [name, Infinity]));
  for (let round = 0; round < 15; round++) {
    for (const [name, job] of Object.entries(jobs)) {
      const start = performance.now();
      await job();
      // Node frees native memory between turns of the event loop, and that counts.
      await setImmediate();
      best[name] = Math.min(best[name], ((performance.now() - start) * 1e6) / items);
    }
  }
  return best;
}

const show = (time) => (time < 1e4 ? `${time.toFixed(0)} ns` : `${(time / 1e3).toFixed(0)} µs`);

async function crawl() {
  const sites = rows("corpus/crawl.jsonl.gz").map(({ body, urls }) => {
    return {
      text: String(body),
      urls,
      file: new URL("/robots.txt", urls[0]).href,
    };
  });
  const asStandIn = (parse) => () => {
    for (const { text, urls, file } of sites) {
      const robots = parse(file, text);
      for (const url of urls) robots.isAllowed(url, AGENT);
    }
  };
  const withRules = (work) => () => {
    for (const { text, urls } of sites) work(new Robots(text).rules(AGENT), urls);
  };
  const times = await race(sites.flatMap((site) => site.urls).length, {
    "robots-parser": asStandIn(original),
    "the drop-in": asStandIn(robotsParser),
    "`allows`": withRules((rules, urls) => urls.forEach((url) => rules.allows(url))),
    "`allowsAll`": withRules((rules, urls) => rules.allowsAll(urls)),
    "`decideAll`": withRules((rules, urls) => rules.decideAll(urls)),
  });
  console.log("| Crawl corpus | Per URL | Ratio |\n|---|--:|--:|");
  for (const [name, time] of Object.entries(times)) {
    console.log(`| ${name} | ${show(time)} | ${(times["robots-parser"] / time).toFixed(1)}x |`);
  }
}

async function features(body, urls) {
  const file = new URL("/robots.txt", urls[0]).href;
  const [rules, standIn] = [new Robots(body).rules(AGENT), robotsParser(file, body)];
  const [theirs, few] = [original(file, body), urls.slice(0, 50)];
  const checker = new Checker(AGENT);
  await checker.supply(file, body);
  const awaitEach = (call) => async () => {
    for (const url of urls) await call(url);
  };
  const times = Array.from({ length: Math.ceil(200_000 / body.length) });
  return {
    ...(await race(times.length, {
      "parse and first URL": () => times.map(() => robotsParser(file, body).isAllowed(urls[0])),
      "the same with robots-parser": () => times.map(() => original(file, body).isAllowed(urls[0])),
      "`lint`": () => times.map(() => lint(body)),
      "`diff`": () => times.map(() => diff(body, `${body}\nDisallow: /new`)),
    })),
    ...(await race(few.length, {
      "robots-parser's `isAllowed`": () => few.map((url) => theirs.isAllowed(url, AGENT)),
    })),
    ...(await race(urls.length, {
      "the drop-in's `isAllowed`": () => urls.map((url) => standIn.isAllowed(url, AGENT)),
      "`decide`": () => urls.map((url) => rules.decide(url)),
      "`allowsAll`, per URL": () => rules.allowsAll(urls),
      "cached `Checker.allows`": awaitEach((url) => checker.allows(url)),
      "cached `Checker.decide`": awaitEach((url) => checker.decide(url)),
      "cached `Checker.waitTurn`": awaitEach((url) => checker.waitTurn(url)),
    })),
  };
}

await crawl();
const syntheticSites = JSON.parse(
  execFileSync(process.argv[2], ["synthetic"], { maxBuffer: 1 << 28 }),
);
const [small, large] = [await features(...syntheticSites[0]), await features(...syntheticSites[1])];
console.log("\n| Node feature | Small file | Large file |\n|---|--:|--:|");
for (const name in small) console.log(`| ${name} | ${show(small[name])} | ${show(large[name])} |`);
