"""The Python package beside its peers, and beside Rust. Its argument is the Rust benchmark."""

import base64
import gzip
import json
import os
import random
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import fastrobots
import maycrawl
import pyarrow as pa
from maycrawl import Robots
from maycrawl.robotparser import RobotFileParser
from maycrawl.scrapy import RobotParser
from protego import Protego

AGENT = "Googlebot"
FRONTIER_SITES = 50_000
Job = Callable[[], object]


def from_rust(table: str) -> Any:
    return json.loads(subprocess.check_output([sys.argv[1], table]))


def best(job: Job, items: int) -> float:
    """Nanoseconds for each item, in the best of five runs."""
    return min(timeit.repeat(job, timer=time.perf_counter_ns, repeat=5, number=1)) / items


def crawl() -> None:
    with gzip.open(f"{os.environ['MAYCRAWL_DATA']}/corpus/crawl.jsonl.gz") as lines:
        rows = [*map(json.loads, lines)]
    texts = [
        row["robots"]
        if "robots" in row
        else base64.b64decode(row["robots_base64"]).decode(errors="replace")
        for row in rows
    ]
    sites = [(text, row["urls"]) for text, row in zip(texts, rows, strict=True)]
    # fastrobots wants paths, and gets them for free.
    paths = [(text, [*map(fastrobots.url_path, urls)]) for text, urls in sites]
    urls = pa.array([url for _, urls in sites for url in urls])
    bodies = pa.DictionaryArray.from_arrays(
        [index for index, (_, urls) in enumerate(sites) for _ in urls], texts
    )
    plain_bodies = bodies.cast(pa.large_string())

    def one_by_one(
        prepare: Callable[[str], Callable[[str], bool]], work: list[tuple[str, list[str]]]
    ) -> None:
        for text, targets in work:
            allows = prepare(text)
            for target in targets:
                allows(target)

    # These two get their input in the form that their callers have it in.
    split = [(text.splitlines(), targets) for text, targets in sites]
    encoded = [(text.encode(), targets) for text, targets in sites]

    def as_urllib() -> None:
        for lines, targets in split:
            parser = RobotFileParser()
            parser.parse(lines)
            for target in targets:
                parser.can_fetch(AGENT, target)

    def as_scrapy() -> None:
        agent = AGENT.encode()
        for body, targets in encoded:
            parser = RobotParser.from_crawler(None, body)
            for target in targets:
                parser.allowed(target, agent)

    rng = random.Random(1)
    picked = [rng.randrange(FRONTIER_SITES) for _ in range(1_000_000)]
    frontier_urls = pa.array([rng.choice(sites[site % len(sites)][1]) for site in picked])
    frontier_bodies = pa.DictionaryArray.from_arrays(
        picked, [f"{texts[site % len(texts)]}\n# {site}" for site in range(FRONTIER_SITES)]
    )

    theirs: Any = fastrobots.Robots
    jobs: dict[str, Job] = {
        "allows": lambda: one_by_one(lambda text: Robots(text).rules(AGENT).allows, sites),
        "fastrobots": lambda: one_by_one(
            lambda text: theirs.parse(text).agent(AGENT).allowed, paths
        ),
        "fastrobots, optimized": lambda: one_by_one(
            lambda text: theirs.parse_optimized(text).agent(AGENT).allowed, paths
        ),
        "fastrobots' batch, optimized": lambda: [
            theirs.parse_optimized(text).allowed_batch(batch, AGENT) for text, batch in paths
        ],
        "Protego": lambda: one_by_one(
            lambda text: partial(Protego.parse(text).can_fetch, user_agent=AGENT), sites
        ),
        "allows_all": lambda: [Robots(text).rules(AGENT).allows_all(urls) for text, urls in sites],
        "fastrobots' batch": lambda: [
            theirs.parse(text).allowed_batch(batch, AGENT) for text, batch in paths
        ],
        "Arrow": lambda: maycrawl.arrow.decide(bodies, AGENT, urls),
        "Arrow, a copy of the body in each row": lambda: maycrawl.arrow.decide(
            plain_bodies, AGENT, urls
        ),
        "RobotFileParser": as_urllib,
        "scrapy.RobotParser": as_scrapy,
    }
    rounds = [
        {"Rust": from_rust("crawl-time")}
        | {name: best(job, len(urls)) for name, job in jobs.items()}
        for _ in range(3)
    ]
    times = {name: min(times[name] for times in rounds) for name in rounds[0]}
    for name in ["fastrobots", "fastrobots' batch"]:
        times[name] = min(times[name], times[f"{name}, optimized"])
    print("| Crawl corpus | Per URL | Beside |\n|---|--:|---|")
    for name, peers in [
        ("allows", ["fastrobots", "Protego"]),
        ("allows_all", ["fastrobots' batch"]),
        ("RobotFileParser", ["fastrobots", "Protego"]),
        ("scrapy.RobotParser", ["fastrobots", "Protego"]),
    ]:
        beside = ", ".join(
            f"{peer} {times[peer]:.0f} ns ({times[peer] / times[name]:.1f}x)" for peer in peers
        )
        print(f"| `{name}` | {times[name]:.0f} ns | {beside} |")
    for name in [name for name in jobs if name.startswith("Arrow")]:
        print(f"| {name} | {times[name]:.0f} ns | {times[name] / times['Rust']:.2f}x Rust's time |")
    frontier = best(
        lambda: maycrawl.arrow.decide(frontier_bodies, AGENT, frontier_urls), len(picked)
    )
    print(f"| Arrow, a million rows in random order over 50,000 bodies | {frontier:.0f} ns | |")


def features(body: str, urls: list[str]) -> dict[str, float]:
    robots, column = Robots(body), pa.array(urls * 50)
    rules, exact, rfc = (
        robots.rules(AGENT),
        maycrawl.google.rules(body, AGENT),
        robots.rules(AGENT, "rfc9309"),
    )
    return {
        "parse and first URL": best(
            lambda: [Robots(body).rules(AGENT).allows(url) for url in urls[:100]], 100
        ),
        "`allows`": best(lambda: [*map(rules.allows, urls)], len(urls)),
        "`decide`": best(lambda: [*map(rules.decide, urls)], len(urls)),
        "`allows_all`, per URL": best(lambda: rules.allows_all(urls), len(urls)),
        "exact `allows`": best(lambda: [*map(exact.allows, urls)], len(urls)),
        "`rfc9309` `allows`": best(lambda: [*map(rfc.allows, urls)], len(urls)),
        "Arrow, per URL": best(lambda: maycrawl.arrow.decide(body, AGENT, column), len(column)),
        "`lint`": best(lambda: maycrawl.lint(body), 1),
    }


crawl()
small, large = (features(*site) for site in from_rust("synthetic"))
print("\n| Python feature | Small file | Large file |\n|---|--:|--:|")
for name in small:
    print(f"| {name} | {small[name]:,.0f} ns | {large[name]:,.0f} ns |")
