"""Generates a seeded crawl with warcio: redirects, revisits, encodings and damaged records."""

import gzip
import io
import zlib
from datetime import UTC, datetime, timedelta

from warcio.warcwriter import WARCWriter

START = datetime(2024, 1, 1, tzinfo=UTC)
AGENTS = ["GPTBot", "CCBot", "FooBot"]
PATHS = ["/", "/a", "/a/b", "/b.pdf", "/c?x=1"]
ORIGINS = [
    f"{scheme}://{www}s{index}.test"
    for scheme in ["http", "https"]
    for www in ["", "www."]
    for index in range(12)
]


def generate_robots(rng):
    lines = []
    for _ in range(rng.randint(1, 3)):
        lines += [
            f"User-agent: {name}" for name in rng.sample([*AGENTS, "*", "*"], rng.randint(1, 2))
        ]
        for pattern in rng.sample([*PATHS, "/*.pdf$", "/*?x"], rng.randint(1, 3)):
            lines.append(f"{rng.choice(['Allow', 'Disallow', 'Disallow'])}: {pattern}")
    return "\n".join(lines).encode() + b"\n"


def encode_chunked(data):
    chunks = [data[start : start + 20] for start in range(0, len(data), 20)]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


class Crawl:
    def __init__(self, rng):
        self.rng, self.records, self.digests = rng, [], ["sha1:NEVERSEEN"]
        for origin in ORIGINS:
            for _ in range(rng.randint(0, 5)):
                self.fetch(f"{origin}/robots.txt", START + timedelta(days=rng.uniform(0, 90)))
            self.add(f"{origin}/a", START, b"HTTP/1.1 200 OK\r\n\r\n<p>A page")
            self.add(f"{origin}/robots.txt", START, b"GET /robots.txt HTTP/1.1\r\n\r\n", "request")
        self.add("dns:s1.test", START, b"s1.test. 60 IN A 192.0.2.1")
        invalid_date = {"WARC-Date": "+5088968-01-01T00:00:00Z"}
        self.add(f"{ORIGINS[0]}/robots.txt", START, b"HTTP/1.1 404 No\r\n\r\n", fields=invalid_date)

    def add(self, url, time, block, kind="response", fields=None):
        out = io.BytesIO()
        writer = WARCWriter(out, gzip=False, warc_version="1.1")
        fields = {"WARC-Date": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}", **(fields or {})}
        record = writer.create_warc_record(
            url, kind, io.BytesIO(block), len(block), warc_headers_dict=fields
        )
        writer.write_record(record)
        self.records.append(out.getvalue())
        return record.rec_headers["WARC-Payload-Digest"]

    def fetch(self, url, time):
        rng, rules = self.rng, generate_robots(self.rng)
        ok = b"HTTP/1.1 200 OK\r\n"
        match rng.randrange(16):
            case 0 | 1 | 2:
                self.digests.append(self.add(url, time, ok + b"\r\n" + rules))
            case 3:
                head = b"Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n\r\n"
                self.digests.append(
                    self.add(url, time, ok + head + encode_chunked(gzip.compress(rules)))
                )
            case 4:
                self.add(
                    url, time, ok + b"Content-Encoding: deflate\r\n\r\n" + zlib.compress(rules)
                )
            case 5:
                head = (
                    b"X-Crawler-Content-Encoding: gzip\r\nX-Crawler-Transfer-Encoding: chunked\r\n"
                )
                self.add(url, time, ok + head + b"X-Crawler-Content-Length: 9999\r\n\r\n" + rules)
            case 6:
                padding = b"# filler\n" * rng.choice([0, 60_000]) + b"Disallow: /"
                self.add(
                    url, time, ok + b"\r\n" + rules + padding, fields={"WARC-Truncated": "length"}
                )
            case 7:
                self.add(url, time, ok + b"Content-Encoding: gzip\r\n\r\n\x1f\x8bnot gzip at all")
            case 8 | 9:
                status = rng.choice([403, 404, 410, 429, 500, 503])
                self.add(url, time, b"HTTP/1.1 %d No\r\n\r\nerror page" % status)
            case 10 | 11:
                digest = {"WARC-Payload-Digest": rng.choice(self.digests)}
                self.add(url, time, rng.choice([b"", ok + b"\r\n"]), "revisit", digest)
            case _:
                target = rng.choice(ORIGINS) + rng.choice(["/robots.txt", "/moved.txt", "/r?id=1"])
                self.add(url, time, b"HTTP/1.1 302 Found\r\nLocation: %s\r\n\r\n" % target.encode())
                if rng.random() < 0.8:
                    self.fetch(target, time + timedelta(days=rng.uniform(-8, 8)))

    def write(self, directory, file_count):
        """Shuffles the records into files: uncompressed, gzipped per record and gzipped whole."""
        directory.mkdir()
        records = self.rng.sample(self.records, len(self.records))
        encoders = [
            b"".join,
            lambda records: b"".join(map(gzip.compress, records)),
            lambda records: gzip.compress(b"".join(records)),
        ]
        paths = [
            directory / f"{index}.warc{'.gz' if index % 3 else ''}" for index in range(file_count)
        ]
        for index, path in enumerate(paths):
            path.write_bytes(encoders[index % 3](records[index::file_count]))
        return paths

    def generate_queries(self, count):
        rng = self.rng
        return [
            (rng.choice(ORIGINS) + rng.choice(PATHS), START + timedelta(days=rng.randint(-1, 100)))
            for _ in range(count)
        ]
