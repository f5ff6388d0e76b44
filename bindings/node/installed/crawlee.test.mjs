import assert from "node:assert/strict";
import { test } from "node:test";

import { CheerioCrawler, Configuration } from "@crawlee/cheerio";

import { serve } from "./support.mjs";

test("Crawlee obeys maycrawl's verdicts", async (t) => {
  const links = ["/open", "/cart", "/typo"].map((path) => `<a href="${path}">link</a>`).join("");
  const { origin, paths } = await serve(t, {
    // The original does not read the misspelt key, so it would fetch /typo.
    "/robots.txt": "User-agent: *\nDisallow: /cart\nDisalow: /typo",
    "/": links,
    "/open": links,
  });
  const crawler = new CheerioCrawler(
    { respectRobotsTxtFile: true, requestHandler: ({ enqueueLinks }) => enqueueLinks() },
    new Configuration({ persistStorage: false }),
  );
  await crawler.run([`${origin}/`]);
  assert.deepEqual([...new Set(paths())].sort(), ["/", "/open", "/robots.txt"]);
});
