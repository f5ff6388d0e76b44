"""Runs CPython's tests of `urllib.robotparser` on the drop-in, in the MAYCRAWL_CPYTHON interpreter."""

import json
import subprocess
from pathlib import Path

import maycrawl
import pytest

pytestmark = pytest.mark.cpython_suite

# Prints the number of failed assertions in each test. The argument is the module under test.
RUNNER_SCRIPT = """
import importlib, json, sys, unittest, urllib.robotparser
from test import test_robotparser

urllib.robotparser.RobotFileParser = importlib.import_module(sys.argv[1]).RobotFileParser
del test_robotparser.NetworkTestCase  # Requires internet access.
suite = unittest.defaultTestLoader.loadTestsFromModule(test_robotparser)
failure_counts = {test.id(): 0 for class_suite in suite for test in class_suite}
result = suite.run(unittest.TestResult())
assert not result.skipped, result.skipped
for test, traceback in result.failures + result.errors:
    print(test, traceback, file=sys.stderr)
    failure_counts[getattr(test, "test_case", test).id()] += 1
print(json.dumps(failure_counts))
"""

# Test name to number of failed assertions. docs/migrating.md describes these differences.
EXPECTED_FAILURES = {
    # CPython ranks rules by the length of the matched text; Google by the length of the pattern.
    "AllowWinsEqualFullMatchTest.test_good_urls": 1,
    "AllowWinsEqualMatchWildcardTest.test_good_urls": 2,
    "LongestMatchWildcardTest.test_bad_urls": 1,
    "SimpleExampleTest.test_bad_urls": 1,
    # CPython normalizes percent-encoding further, so that `%2F` equals `/`.
    "LocalNetworkTestCase.testRead": 1,
    "PercentEncodingTest.test_bad_urls": 21,
    "PercentEncodingTest.test_good_urls": 1,
    # CPython collapses or drops a pattern with a `$` before its end; Google matches a literal `$`.
    "WeirdPathTest.test_bad_urls": 4,
    "WeirdPathTest.test_good_urls": 8,
    "WeirdPathTest.test_string_formatting": 1,
    # `str` prints the `*` groups last, and no `Allow:` line for a group without rules.
    "EmptyGroupTest.test_string_formatting": 1,
    "StringFormattingTest.test_string_formatting": 1,
    # These call the private method `_add_entry`.
    "ConstructedStringFormattingTest.test_group_without_rules": 1,
    "ConstructedStringFormattingTest.test_group_without_user_agent": 1,
}


def run_suite(interpreter, module_name, directory):
    """Returns the number of failed assertions in each test that failed."""
    command = [interpreter, "-B", "-c", RUNNER_SCRIPT, module_name]
    failure_counts = json.loads(subprocess.check_output(command, cwd=directory, timeout=120))
    assert len(failure_counts) > 100
    return {
        name.removeprefix("test.test_robotparser."): count
        for name, count in failure_counts.items()
        if count
    }


def test_standard_library_passes_the_suite(cpython, tmp_path):
    """The suite can come from another patch release than the interpreter."""
    assert run_suite(cpython, "urllib.robotparser", tmp_path) == {}


def test_drop_in_has_only_the_expected_failures(cpython, tmp_path):
    # The extension module uses the stable ABI, so that interpreter can import this installation.
    (tmp_path / "maycrawl").symlink_to(Path(maycrawl.__file__).parent)
    assert run_suite(cpython, "maycrawl.robotparser", tmp_path) == EXPECTED_FAILURES
