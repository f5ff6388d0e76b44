"""The status policy of the C library in MAYCRAWL_C_LIBRARY, through ctypes."""

import ctypes as c
import os

RULESETS = ["polite", "rfc9309", "yandex", "bing", "safe", "conservative", "google"]
FAILURES = ["dns", "connect", "tls", "timeout", "read", "decode", "redirects", "address", "scheme"]
VERDICTS = ["undecided", "allowed", "disallowed"]


class Str(c.Structure):
    _fields_ = [("data", c.c_char_p), ("len", c.c_size_t)]


class Header(c.Structure):
    _fields_ = [("name", Str), ("value", Str)]


class Fetch(c.Structure):
    _fields_ = [
        ("status", c.c_uint16),
        ("failure", c.c_uint32),
        ("headers", c.POINTER(Header)),
        ("header_count", c.c_size_t),
        ("body", Str),
        ("time", c.c_uint64),
    ]


class Policy(c.Structure):
    _fields_ = [("ruleset", c.c_uint32), ("on_behalf", c.c_uint8), ("site_is_up", c.c_int8)]


class Decision(c.Structure):
    _fields_ = [
        ("verdict", c.c_uint32),
        ("source", c.c_uint32),
        ("line", c.c_uint32),
        ("rule_is_allow", c.c_bool),
        ("pattern", Str),
        ("detail", Str),
    ]


def text(value):
    return Str(value, len(value))


def verdict(outcome, headers, body, ruleset, on_behalf, path):
    """`outcome` is a status, or the name of a failure."""
    library = c.CDLL(os.environ["MAYCRAWL_C_LIBRARY"])
    status, failure = (outcome, 0) if isinstance(outcome, int) else (0, FAILURES.index(outcome))
    pairs = [Header(text(name.encode()), text(value.encode())) for name, value in headers.items()]
    fetch = Fetch(status, failure, (Header * len(pairs))(*pairs), len(pairs), text(body), 0)
    policy = Policy(RULESETS.index(ruleset), on_behalf, 0)
    agent, url = text(b"Googlebot"), text(path.encode())
    site, rules, decision = c.c_void_p(), c.c_void_p(), Decision()
    results = [
        library.maycrawl_site_new(None, c.byref(fetch), c.byref(site)),
        library.maycrawl_site_rules(
            site, policy, c.c_uint64(0), c.byref(agent), c.c_size_t(1), 0, c.byref(rules)
        ),
        library.maycrawl_rules_decide(rules, url, c.byref(decision)),
    ]
    library.maycrawl_rules_free(rules)
    library.maycrawl_site_free(site)
    assert results == [0, 0, 0]
    return VERDICTS[decision.verdict]
