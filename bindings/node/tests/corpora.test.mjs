import assert from "node:assert/strict";
import { test } from "node:test";

import { Robots, google, robotsParser } from "maycrawl";
import original from "robots-parser";

import { needsData, rows } from "./support.mjs";

test("the corpora get Google's verdicts and lines", needsData, () => {
  let compared = 0;
  for (const site of [...rows("corpus/crawl.jsonl.gz"), ...rows("corpus/files.jsonl.gz")]) {
    const rules = google.rules(site.body, site.agents);
    const decisions = rules.decideAll(site.urls);
    const found = {
      single: site.urls.map((url) => rules.allows(url)),
      batch: rules.allowsAll(site.urls),
      decided: decisions.map((decision) => decision.allowed),
      lines: decisions.map((decision) => decision.line ?? 0),
    };
    const { allowed, lines } = site;
    assert.deepEqual(found, { single: allowed, batch: allowed, decided: allowed, lines }, site.id);
    compared += site.urls.length;
  }
  assert.ok(compared > 80_000);
});

test("the stand-in gives the verdicts of the polite engine", needsData, () => {
  for (const { id, body, agents, urls } of rows("corpus/crawl.jsonl.gz")) {
    const rules = new Robots(body).rules(agents, "polite");
    const { origin } = new URL(urls[0]);
    const robots = robotsParser(`${origin}/robots.txt`, body);
    const expected = urls.map((url) =>
      new URL(url).origin === origin ? rules.allows(url) : undefined,
    );
    assert.deepEqual(
      urls.map((url) => robots.isAllowed(url, agents[0])),
      expected,
      id,
    );
  }
});

test("the stand-in reads the corpora's other records as the original does", needsData, () => {
  for (const { id, body } of rows("corpus/files.jsonl.gz")) {
    const [mine, theirs] = [robotsParser, original].map((parse) => {
      const robots = parse("/robots.txt", String(body));
      const delays = ["*", "Googlebot", "bingbot"].map((agent) => robots.getCrawlDelay(agent));
      return [delays, robots.getSitemaps(), robots.getPreferredHost()];
    });
    assert.deepEqual(mine, theirs, id);
  }
});

test("the stand-in finds the crawler in whole headers", needsData, () => {
  for (const { id, body, agent, url, allowed } of rows("cases/headers.jsonl")) {
    assert.equal(robotsParser(url, body).isAllowed(url, agent), allowed, id);
  }
});

test("the cases of each engine", needsData, () => {
  for (const name of ["google-suite", "reports", "rfc9309", "yandex", "bing"]) {
    for (const row of rows(`cases/${name}.jsonl`).filter((row) => "allowed" in row)) {
      const decision = new Robots(row.body).rules(row.agent, row.engine).decide(row.url);
      assert.equal(decision.allowed, row.allowed, row.id);
    }
  }
});
