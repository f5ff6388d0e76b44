"""Checkers across fork, and when file descriptors or TLS fail. Each runs in a process of its own."""

import os
import sqlite3
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import asyncio, os, sys, threading, time
from maycrawl import AsyncChecker, Checker

def in_child(work):
    if (pid := os.fork()) == 0:
        work()
        os._exit(0)
    return pid

def succeeded(pid):
    return os.waitpid(pid, 0)[1] == 0
"""
BODY = "User-agent: *\nDisallow: /no\n"


def run(script, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + script, *map(str, arguments)]
    subprocess.run(command, check=True, timeout=120)


@pytest.mark.parametrize("childs_checker", ["checker", "make()"])
def test_children_and_their_parent_lose_no_row_of_one_cache_file(serve, tmp_path, childs_checker):
    sites = [serve({"/robots.txt": BODY}).url + "/no" for _ in range(41)]
    script = f"""
path, first, *urls = sys.argv[1:]
make = lambda: Checker("FooBot", allow_private=True, cache_file=path)
checker = make()
checker.decide(first)

def work(share):
    own = {childs_checker}
    for url in share:
        assert own.decide(url).line == 2
        time.sleep(0.01)
    assert own.stats()["cache"]["file_errors"] == 0

children = [in_child(lambda: work(urls[index::4])) for index in range(3)]
checker.decide_all(urls[3::4])
# The last one to close a file folds its log in and deletes it, unless others hold locks.
del checker
assert all(map(succeeded, children))
"""
    run(script, tmp_path / "cache", *sites)
    database = sqlite3.connect(tmp_path / "cache")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("SELECT count(*) FROM sites").fetchall() == [(41,)]


def test_an_async_checker_works_after_a_fork(serve):
    script = """
checker = AsyncChecker("FooBot", allow_private=True)
def check(url):
    assert asyncio.run(checker.decide(url + "/no")).line == 2
check(sys.argv[1])
assert succeeded(in_child(lambda: check(sys.argv[2])))
"""
    run(script, serve({"/robots.txt": BODY}).url, serve({"/robots.txt": BODY}).url)


def test_a_child_does_not_wait_for_a_fetch_that_was_under_way_at_the_fork():
    script = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/no"
checker = Checker("FooBot", allow_private=True, concurrency=1, timeout=100)
threading.Thread(target=checker.decide, args=[url], daemon=True).start()
unanswered, _ = listener.accept()

def check():
    assert checker.decide(url).source == "unavailable_allow"

child = in_child(check)
second, _ = listener.accept()
second.recv(1000)
second.sendall(b"HTTP/1.1 404 Not Found\\r\\nContent-Length: 0\\r\\n\\r\\n")
os._exit(not succeeded(child))
"""
    run(script)


def test_many_threads_need_few_descriptors_and_having_none_is_undecided(serve):
    script = """
import resource
from concurrent.futures import ThreadPoolExecutor
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
checker = Checker("FooBot", allow_private=True, policy="google")

def without_descriptors(url):
    hoard = []
    try:
        while True:
            hoard.append(os.dup(0))
    except OSError:
        checked = checker.decide(url)
    for descriptor in hoard:
        os.close(descriptor)
    assert (checked.source, checked.evidence["kind"]) == ("fetch_unknown", "local_fault"), checked

urls = [url + "/no" for url in sys.argv[1:]]
without_descriptors(urls[0])
assert checker.decide(urls[0]).line == 2
without_descriptors(urls[1])
without_descriptors(urls[1].replace("127.0.0.1", "localhost"))
with ThreadPoolExecutor(64) as pool:
    assert [checked.line for checked in pool.map(checker.decide, urls)] == [2] * 64
"""
    run(script, *(serve({"/robots.txt": BODY}).url for _ in range(64)))


def test_a_failed_tls_set_up_is_tried_again(serve, tmp_path):
    script = """
url, empty = sys.argv[1:]
checker = Checker("FooBot", allow_private=True)
os.environ.update(SSL_CERT_FILE=empty + "/none", SSL_CERT_DIR=empty)
assert checker.decide(url).evidence["failure"] == "local"
del os.environ["SSL_CERT_FILE"], os.environ["SSL_CERT_DIR"]
# The server speaks no TLS, which only a client that is set up can find.
assert checker.decide(url).evidence["failure"] == "tls"
"""
    run(script, serve({}).url.replace("http:", "https:"), tmp_path)


@pytest.mark.parametrize("store", ["file", "redis"])
def test_a_child_follows_the_store_from_its_first_check(request, tmp_path, store):
    location = request.getfixturevalue("redis").url if store == "redis" else tmp_path / "cache"
    script = """
checker, url = Checker("FooBot", cache_file=sys.argv[1]), "https://example.com/no"
checker.supply(url, "")
assert checker.allows(url)
signal_reader, signal_writer = os.pipe()

def child():
    os.read(signal_reader, 1)
    assert checker.decide(url).line == 2
    checker.supply(url, "User-agent: *\\n\\nDisallow: /")
    while checker.decide(url).line != 4:
        time.sleep(0.01)

pid = in_child(child)
checker.supply(url, "User-agent: *\\nDisallow: /")
os.write(signal_writer, b"x")
while checker.decide(url).line != 3:
    time.sleep(0.01)
checker.supply(url, "User-agent: *\\n\\n\\nDisallow: /")
assert succeeded(pid)
"""
    run(script, location)
