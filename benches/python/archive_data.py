"""Makes a crawl in Common Crawl's layout, and a table of its pages, from the corpus's real files."""

import base64
import gzip
import hashlib
import json
import os
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

CAPTURES_PER_SITE = 3
ROWS_PER_SITE = 40
FILES_PER_CAPTURE = 4
START = datetime(2024, 1, 1, tzinfo=UTC)
BETWEEN_CAPTURES = timedelta(days=60)


def real_sites() -> list[tuple[bytes, list[str]]]:
    """Each file of the crawl corpus, with the paths that were found on its site."""
    sites = []
    with gzip.open(Path(os.environ["MAYCRAWL_DATA"], "corpus", "crawl.jsonl.gz")) as lines:
        for site in map(json.loads, lines):
            text = site.get("robots")
            body = base64.b64decode(site["robots_base64"]) if text is None else text.encode()
            paths = [urlsplit(url)._replace(scheme="", netloc="").geturl() for url in site["urls"]]
            sites.append((body, [path for path in paths if path.startswith("/")] or ["/"]))
    return sites


def origin(site: int) -> str:
    return f"https://www.site-{site}.example"


def record(kind: str, url: str, time: datetime, block: bytes, fields: str = "") -> bytes:
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: {time:%Y-%m-%dT%H:%M:%SZ}\r\n"
        f"WARC-Record-ID: <urn:uuid:{uuid.UUID(int=random.getrandbits(128))}>\r\n"
        f"Content-Length: {len(block)}\r\nContent-Type: application/http; msgtype={kind}\r\n"
        f"WARC-Target-URI: {url}\r\n{fields}\r\n"
    )
    return gzip.compress(head.encode() + block + b"\r\n\r\n", 6, mtime=0)


def exchange(site: int, time: datetime, body: bytes) -> bytes:
    url = f"{origin(site)}/robots.txt"
    request = (
        f"GET /robots.txt HTTP/1.1\r\nHost: {urlsplit(url).netloc}\r\nUser-Agent: CCBot\r\n\r\n"
    )
    head = (
        f"HTTP/1.1 200 OK\r\nDate: {time:%a, %d %b %Y %H:%M:%S GMT}\r\nServer: nginx\r\n"
        f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    digest = (
        f"WARC-Payload-Digest: sha1:{base64.b32encode(hashlib.sha1(body).digest()).decode()}\r\n"
    )
    return record("request", url, time, request.encode()) + record(
        "response", url, time, head.encode() + body, digest
    )


def make(directory: Path, sites: int) -> None:
    """Every site has a body of its own. One in four adds a group for AI crawlers at the end."""
    random.seed(1)
    real = real_sites()
    (directory / "warc").mkdir(parents=True)
    for capture in range(CAPTURES_PER_SITE):
        order = random.sample(range(sites), sites)
        for part in range(FILES_PER_CAPTURE):
            with open(directory / "warc" / f"{capture}-{part}.warc.gz", "wb") as out:
                for site in order[part::FILES_PER_CAPTURE]:
                    body = (
                        real[site % len(real)][0] + f"\nSitemap: {origin(site)}/map.xml\n".encode()
                    )
                    if capture == CAPTURES_PER_SITE - 1 and site % 4 == 0:
                        body += b"\nUser-agent: GPTBot\nUser-agent: CCBot\nDisallow: /\n"
                    time = START + capture * BETWEEN_CAPTURES + timedelta(seconds=site)
                    out.write(exchange(site, time, body))

    span = int((CAPTURES_PER_SITE * BETWEEN_CAPTURES).total_seconds())
    first = int(START.timestamp()) + sites
    schema = pa.schema({"id": pa.int64(), "url": pa.string(), "date": pa.timestamp("s", "UTC")})
    with pq.ParquetWriter(directory / "pages.parquet", schema) as writer:
        for start in range(0, sites * ROWS_PER_SITE, 1_000_000):
            ids = range(start, min(start + 1_000_000, sites * ROWS_PER_SITE))
            chosen = random.choices(range(sites), k=len(ids))
            urls = [origin(site) + random.choice(real[site % len(real)][1]) for site in chosen]
            dates = [first + random.randrange(span) for _ in ids]
            writer.write_table(pa.table([ids, urls, dates], schema=schema))
