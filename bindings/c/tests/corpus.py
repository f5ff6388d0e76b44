"""Writes the corpora in MAYCRAWL_DATA as corpus.cc reads them."""

import base64
import gzip
import json
import os
import sys


def text(value):
    return b" %d %b " % (len(value), value)


for name in ["crawl", "files"]:
    with gzip.open(f"{os.environ['MAYCRAWL_DATA']}/corpus/{name}.jsonl.gz") as lines:
        for site in map(json.loads, lines):
            body = (
                site["robots"].encode()
                if "robots" in site
                else base64.b64decode(site["robots_base64"])
            )
            [agent] = site["agents"]
            sys.stdout.buffer.write(b"\n%d" % len(site["urls"]) + text(body) + text(agent.encode()))
            for url, allowed, line in zip(
                site["urls"], site["allowed"], site["lines"], strict=True
            ):
                sys.stdout.buffer.write(text(url.encode()) + b"%d %d" % (allowed, line))
