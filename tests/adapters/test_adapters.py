"""Runs `conform` on real libraries, and confirms its findings by calling each library directly."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from jwm.robotstxt.googlebot import RobotsMatcher
from maycrawl import Robots
from protego import Protego

ROOT = Path(__file__).parents[2]
ADAPTERS = ROOT / "examples/adapters"
MAYCRAWL = Path(os.environ.get("MAYCRAWL_BIN", "maycrawl"))
TEXTING_ROBOTS_ADAPTER = MAYCRAWL.with_name("texting-robots-adapter")
FAST_ROBOTS_ADAPTER = MAYCRAWL.with_name("fast-robots-adapter")

URLLIB_SCRIPT = """
import pathlib, sys, urllib.robotparser
_, file, agent, url = sys.argv
parser = urllib.robotparser.RobotFileParser()
parser.parse(pathlib.Path(file).read_bytes().decode(errors="replace").splitlines())
print(str(parser.can_fetch(agent, url)).lower())
"""
ROBOTS_PARSER_SCRIPT = """
const [, file, agent, url] = process.argv;
const robots = require("robots-parser")(url, fs.readFileSync(file, "utf8"));
console.log(JSON.stringify(robots.isAllowed(url, agent)));
"""


def run_conform(*arguments):
    return subprocess.run(
        [MAYCRAWL, "conform", *arguments], capture_output=True, text=True, timeout=300
    )


def query_protego(file, agent, url):
    return Protego.parse(file.read_bytes().decode(errors="replace")).can_fetch(url, agent)


def query_urllib(file, agent, url):
    command = [os.environ["MAYCRAWL_CPYTHON"], "-c", URLLIB_SCRIPT, file, agent, url]
    return json.loads(subprocess.check_output(command))


def query_robots_parser(file, agent, url):
    command = ["node", "-e", ROBOTS_PARSER_SCRIPT, file, agent, url]
    return json.loads(subprocess.check_output(command, cwd=ADAPTERS))


def query_texting_robots(file, agent, url):
    return {0: True, 1: False}.get(subprocess.call([TEXTING_ROBOTS_ADAPTER, file, agent, url]))


def query_fast_robots(file, agent, url):
    body = file.read_bytes().decode(errors="replace")
    request = json.dumps({"robots": body, "agents": [agent], "urls": [url]})
    reply = subprocess.check_output([FAST_ROBOTS_ADAPTER], input=request.encode())
    return json.loads(reply)["allowed"][0]


def assert_differences_are_real_and_minimal(command, query_library, directory):
    saved, file = directory / "saved.jsonl", directory / "robots.txt"
    assert run_conform("--cases", "600", "--save", saved, "--", *command).returncode == 1
    first_case_by_cause = {
        case["cause"]: case for case in map(json.loads, reversed(saved.read_bytes().splitlines()))
    }
    assert len(first_case_by_cause) >= 3
    for case in first_case_by_cause.values():
        body = (
            case["robots"].encode() if "robots" in case else base64.b64decode(case["robots_base64"])
        )
        [agent], [url] = case["agents"], case["urls"]
        file.write_bytes(body)
        google_verdict = RobotsMatcher().OneAgentAllowedByRobots(body, agent, url)
        assert query_library(file, agent, url) != google_verdict, case
        assert len(body.splitlines()) <= 5, case


def test_googles_build_has_no_difference():
    result = run_conform(
        "--unruly", "--cases", "5000", "--", sys.executable, ADAPTERS / "google_oracle.py"
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.parametrize(
    ("command", "query_library"),
    [
        ([sys.executable, ADAPTERS / "protego_oracle.py"], query_protego),
        (["node", ADAPTERS / "robots_parser_oracle.mjs"], query_robots_parser),
        ([TEXTING_ROBOTS_ADAPTER, "{robots}", "{agent}", "{url}"], query_texting_robots),
        ([FAST_ROBOTS_ADAPTER], query_fast_robots),
    ],
)
def test_differences_are_real_and_minimal(command, query_library, tmp_path):
    assert_differences_are_real_and_minimal(command, query_library, tmp_path)


def test_urllib_differences_are_real_and_minimal(cpython, tmp_path):
    command = [cpython, ADAPTERS / "urllib_oracle.py"]
    assert_differences_are_real_and_minimal(command, query_urllib, tmp_path)


@pytest.mark.parametrize(("separator", "count"), [("\u2028", 1), ("\u2029", 100_000)])
def test_robots_parser_adapter_accepts_unescaped_unicode_line_separators(separator, count):
    request = {
        "id": 1,
        "robots": f"# {separator * count}\nUser-agent: *\nDisallow: /a",
        "agents": ["FooBot"],
        "urls": ["https://example.com/a"],
    }
    line = json.dumps(request, ensure_ascii=False)
    replies = subprocess.check_output(
        ["node", ADAPTERS / "robots_parser_oracle.mjs"], input=f"{line}\n{line}".encode()
    )
    assert [*map(json.loads, replies.splitlines())] == [{"id": 1, "allowed": [False]}] * 2


@pytest.mark.usefixtures("cpython")
def test_migration_table_matches_each_library(tmp_path):
    page = (ROOT / "docs/migrating.md").read_text()
    rows = [line.split(" | ") for line in page.splitlines() if "| `User-agent:" in line]
    assert len(rows) > 10
    file = tmp_path / "robots.txt"
    for behavior, lines, path, *cells in rows:
        file.write_text("\n".join(re.findall("`(.*?)`", lines)))
        url = "https://example.com" + path.strip("`")
        verdicts = [Robots(file.read_text()).rules("FooBot", "polite").allows(url)]
        for query_library in [query_robots_parser, query_protego, query_urllib]:
            verdicts.append(query_library(file, "FooBot", url))
        assert verdicts == [cell.startswith("yes") for cell in cells], behavior
        assert len(set(verdicts)) == 2, f"no library differs from maycrawl: {behavior}"


def test_implementer_guide_commands_run(cpython, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    guide = (ROOT / "docs/guides/implementer.md").read_text()
    commands = [line.split() for line in re.findall("^maycrawl (.*)", guide, re.M)]
    commands[0][1:1] = ["--cases", "200"]
    results = [
        subprocess.run(
            [MAYCRAWL, *(cpython if argument == "python3" else argument for argument in command)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        for command in commands
    ]
    assert [result.returncode for result in results] == [1, 0, 1]
    example_cause = re.search("```text\n(.*?):", guide)[1]
    assert all(example_cause in result.stdout for result in results[::2])
