"""On a real local cluster: a master and two worker processes."""

from collections import Counter

import maycrawl
import pyarrow as pa
import pytest

pytestmark = pytest.mark.spark


def test_the_crawl_corpus_gets_googles_answers(spark, corpora):
    from maycrawl.spark import decide

    bodies, expected = {}, Counter()
    for site in corpora[:610]:
        for url, allowed, line in zip(site["urls"], site["allowed"], site["lines"], strict=True):
            if bodies.setdefault(maycrawl.origin(url), site["body"]) == site["body"]:
                expected[url, allowed, line] += 1
    urls = spark.createDataFrame(pa.table({"url": [url for url, *_ in expected.elements()]}))
    files = spark.createDataFrame(pa.table({"origin": [*bodies], "body": [*bodies.values()]}))
    found = decide(urls, files, "Googlebot", exact=True, slices=2).collect()
    assert len(found) > 55_000
    assert Counter((row.url, row.verdict == "allowed", row.line or 0) for row in found) == expected
    assert (
        len(spark.sparkContext.statusTracker()._jtracker.getExecutorInfos()) == 3
    )  # With the driver.


def test_odd_rows_are_kept_and_clashing_bodies_are_refused(spark):
    from maycrawl.spark import decide

    links = ["https://A.example:443/no", "https://b.example/no", "no", "/no", None]
    urls = spark.createDataFrame([*enumerate(links)], "id int, link string")
    rows = [("https://a.example/robots.txt", "User-agent: *\nDisallow: /no")] * 2 + [
        ("https://c.example", None)
    ]
    files = spark.createDataFrame(rows, "origin string, body string")
    found = decide(urls, files, "FooBot", url_column="link").orderBy("id").collect()
    assert [row.source for row in found] == [
        "rule_disallow",
        None,
        "invalid_url",
        "invalid_url",
        None,
    ]
    with pytest.raises(Exception, match="different files for https://a"):
        decide(
            urls,
            files.union(spark.createDataFrame([("https://a.example", "")])),
            "FooBot",
            url_column="link",
        ).collect()
