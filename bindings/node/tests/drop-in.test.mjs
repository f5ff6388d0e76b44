import assert from "node:assert/strict";
import { test } from "node:test";

import ours from "maycrawl/robots-parser";
import original from "robots-parser";

const BODY = `
User-agent: *
Disallow: /cart
Allow: /cart/help
Crawl-delay: 1
Crawl-delay: 2.5

User-agent: FooBot
Disallow: /foo
Crawl-delay: soon

User-agent: OpenBot
Disallow:

Sitemap: https://example.com/map.xml
Sitemap: /relative.xml
Host: first.example
Host: Example.COM
`;
const AGENTS = [undefined, null, "", "*", "FooBot", "foobot/2.1", "OpenBot", "Other"];
const PATHS = ["/", "/cart", "/cart/help?x#y", "/foo", "/a/../cart", "cart", "?q", ""];
const STARTS = [
  ...["", "//example.com", "https://example.com", "https://EXAMPLE.com:443", "http://example.com"],
  ...["https://example.com:8443", "https://example.com.evil.test", "https://user@example.com"],
  ...["https://www.example.com", "ftp://example.com", " https://example.com", "https://[::1]"],
  ...["https://bücher.example", "https://xn--bcher-kva.example"],
];

test("it answers as the original does for every origin, relative URL and agent", () => {
  const urls = STARTS.flatMap((start) => PATHS.map((path) => start + path));
  urls.push(new URL("https://example.com/cart"), "http://", "mailto:a@example.com", null, 7);
  for (const start of STARTS) {
    const [mine, theirs] = [ours, original].map((parse) => parse(`${start}/robots.txt`, BODY));
    for (const agent of AGENTS) {
      assert.equal(mine.getCrawlDelay(agent), theirs.getCrawlDelay(agent), `${agent}`);
      for (const url of urls) {
        for (const method of ["isAllowed", "isDisallowed", "getMatchingLineNumber"]) {
          const row = `${start}: ${method}(${url}, ${agent})`;
          assert.equal(mine[method](url, agent), theirs[method](url, agent), row);
        }
      }
    }
  }
});

test("it reads the other records as the original does, and takes a missing body", () => {
  for (const body of [BODY, "", null, undefined, "Host:\nSitemap:"]) {
    const [mine, theirs] = [ours, original].map((parse) => parse("https://example.com", body));
    assert.deepEqual(mine.getSitemaps(), theirs.getSitemaps());
    assert.equal(mine.getPreferredHost(), theirs.getPreferredHost());
    assert.equal(mine.getCrawlDelay(), theirs.getCrawlDelay());
  }
});

test("a crawler keeps its own delay where Google would join its group to the next", () => {
  const body = "User-agent: A\nCrawl-delay: 9\n\nUser-agent: B\nUser-agent: C\nCrawl-delay: 1";
  const delays = (parse) => ["A", "B", "C"].map((agent) => parse("/", body).getCrawlDelay(agent));
  assert.deepEqual(delays(ours), delays(original));
});

test("only a group that names the agent disallows explicitly", () => {
  const robots = ours("https://example.com/robots.txt", BODY);
  for (const [url, agent, expected] of [
    ["https://example.com/foo", "FooBot/2.1", true],
    ["https://example.com/cart", "FooBot", false],
    ["https://example.com/cart", "Other", false],
    ["https://example.com/cart", "*", true],
    ["https://example.org/foo", "FooBot", undefined],
  ]) {
    assert.equal(robots.isExplicitlyDisallowed(url, agent), expected, `${url} ${agent}`);
  }
});

test("a URL that cannot be decided is not allowed, since callers take undefined for a yes", () => {
  const robots = ours("https://example.com/robots.txt", "");
  assert.equal(robots.isAllowed("https://example.com/" + "a".repeat(70_000)), false);
});
