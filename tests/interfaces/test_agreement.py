"""For every kind of response and every policy, each interface draws the same conclusion."""

import gzip
import http.server
import json
import os
import subprocess
import threading

import c_library
import maycrawl
import pytest

RULES = b"User-agent: *\nDisallow: /no\n"
GZIP = {"Content-Encoding": "gzip"}
PATHS = ["/yes", "/no"]
# None is the command's own default: Google's ruleset, on another crawler's behalf.
POLICIES = ["google", "rfc9309", "yandex", "bing", "safe", "conservative", "polite", None]
CONCLUSIONS = {
    "rules": ["allowed", "disallowed"],
    "allow": ["allowed"] * 2,
    "block": ["disallowed"] * 2,
    "?": ["undecided"] * 2,
}
ACCESS = {"rules": "part", "allow": "all", "block": "none", "?": "undecided"}

# What the server sends (status, headers, body), the failure that a client sees in it, and the
# conclusion under each of POLICIES.
TABLE = {
    "200": (200, {}, RULES, None, "rules rules rules rules rules rules rules rules"),
    "over 500,000 bytes": (200, {}, RULES.ljust(505_000), None, "rules rules allow rules rules rules rules rules"),
    "cut": (200, {}, RULES.ljust(600_000), None, "rules rules allow ? rules ? rules rules"),
    "203": (203, {}, RULES, None, "rules rules allow ? rules rules rules rules"),
    "206": (206, {}, RULES, None, "rules ? allow ? rules ? ? rules"),
    "404": (404, {}, RULES, None, "allow allow allow allow allow allow allow allow"),
    "403": (403, {}, RULES, None, "allow allow allow ? block ? allow ?"),
    "405": (405, {}, RULES, None, "allow allow allow ? allow ? allow allow"),
    "429": (429, {}, RULES, None, "block allow allow ? block ? ? ?"),
    "503": (503, {}, RULES, None, "block block allow ? block ? ? block"),
    "202": (202, {}, RULES, None, "rules rules allow ? rules ? ? ?"),
    "bot wall": (405, {"x-amzn-waf-action": "captcha"}, b"", None, "allow allow allow ? allow ? ? ?"),
    "gzip": (200, GZIP, gzip.compress(RULES), None, "rules rules rules rules rules rules rules rules"),
    "bad gzip": (200, GZIP, gzip.compress(RULES)[:-4], None, "block block ? ? block ? ? ?"),
    "short read": (200, {"Content-Length": "99"}, RULES, "read", "block block ? ? block ? ? ?"),
    "loop": (302, {"Location": "/robots.txt"}, b"", "redirects", "allow allow ? ? block ? ? allow"),
    "no Location": (301, {}, b"", None, "block ? ? ? block ? ? block"),
    "refused": (302, {"Location": "ftp://127.0.0.1/"}, b"", "scheme", "? ? ? ? ? ? ? ?"),
}  # fmt: skip


@pytest.fixture(scope="module", params=TABLE)
def case(request):
    status, headers, body, *_ = row = TABLE[request.param]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", *row
        server.shutdown()


def command(policy, *words, stdin=""):
    """The exit status and the rows."""
    words = [os.environ["MAYCRAWL_BIN"], *words, "--format", "jsonl"]
    words += ["--policy", policy] if policy else []
    environment = {**os.environ, "no_proxy": "*", "NO_PROXY": "*"}
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, env=environment)
    return done.returncode, [*map(json.loads, done.stdout.splitlines())]


def by_diff(policy, origin, directory):
    """The site's verdicts, read off what changes against a file that allows all and one that does not."""
    verdicts = {}
    for name, body in [("open", ""), ("shut", "User-agent: *\nDisallow: /")]:
        (directory / name).write_text(body)
        _, rows = command(
            policy, "diff", origin, directory / name, "--urls", "-", stdin="\n".join(PATHS)
        )
        verdicts |= {row["url"]: row["old"] for row in rows}
    return [verdicts[path] for path in PATHS]


@pytest.mark.parametrize("policy", POLICIES)
def test_every_interface_draws_the_same_conclusion(case, policy, tmp_path):
    origin, status, headers, body, failure, conclusions = case
    conclusion = conclusions.split()[POLICIES.index(policy)]
    urls = [origin + path for path in PATHS]
    ruleset, on_behalf = policy or "google", policy is None
    if failure:
        site = maycrawl.Site.from_failure(failure)
    else:
        site = maycrawl.Site.from_response(status, body, headers)
    site_rules = site.rules("Googlebot", policy=ruleset, on_behalf=on_behalf)
    exit_verdicts = {0: "allowed", 1: "disallowed", 3: "undecided"}

    found = {
        "check": [row["verdict"] for row in command(policy, "check", *urls)[1]],
        "check --robots": [
            row["verdict"] for row in command(policy, "check", "--robots", origin, *PATHS)[1]
        ],
        "explain": [exit_verdicts[command(policy, "explain", origin, path)[0]] for path in PATHS],
        "diff": by_diff(policy, origin, tmp_path),
        "Site": [decision.verdict for decision in site_rules.decide_all(PATHS)],
        "C": [
            c_library.verdict(failure or status, headers, body, ruleset, on_behalf, path)
            for path in PATHS
        ],
    }
    if policy:
        checker = maycrawl.Checker("Googlebot", policy=policy, private_origins=origin)
        found["Checker"] = [checked.verdict for checked in checker.decide_all(urls)]
    assert found == dict.fromkeys(found, CONCLUSIONS[conclusion])

    access = {row["agent"]: row["access"] for row in command(policy, "agents", origin)[1]}
    assert access["Googlebot"] == ACCESS[conclusion]
