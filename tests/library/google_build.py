"""Answers the cases of google_build.rs with Google's real matcher and parser."""

import base64
import json
import sys

from jwm.robotstxt.googlebot import ParseRobotsTxt, RobotsMatcher, RobotsParseHandler

FLAGS = [
    "is_empty",
    "has_comment",
    "is_comment",
    "has_directive",
    "is_acceptable_typo",
    "is_line_too_long",
    "is_missing_colon_separator",
]


class Recorder(RobotsParseHandler):
    def __init__(self):
        super().__init__()
        self.events = []

    def HandleRobotsStart(self):
        self.events.append("start")

    def HandleRobotsEnd(self):
        self.events.append("end")

    def HandleUserAgent(self, line, value):
        self.events.append(["UserAgent", line, "", value])

    def HandleAllow(self, line, value):
        self.events.append(["Allow", line, "", value])

    def HandleDisallow(self, line, value):
        self.events.append(["Disallow", line, "", value])

    def HandleSitemap(self, line, value):
        self.events.append(["Sitemap", line, "", value])

    def HandleUnknownAction(self, line, key, value):
        self.events.append(["Unknown", line, key, value])

    def ReportLineMetadata(self, line, metadata):
        self.events.append([line, [getattr(metadata, flag) for flag in FLAGS]])


def events_of(body):
    recorder = Recorder()
    try:
        ParseRobotsTxt(body, recorder)
    except (UnicodeDecodeError, RuntimeError):
        # The package cannot hand Python a value that is not UTF-8.
        return None
    return recorder.events


known_body, events = None, None
for request in sys.stdin.buffer:
    encoded, agents, url = json.loads(request)
    body = base64.b64decode(encoded)
    if body != known_body:
        known_body, events = body, events_of(body)
    matcher = RobotsMatcher()
    answer = [
        matcher.AllowedByRobots(body, agents, url),
        matcher.matching_line(),
        matcher.disallow_ignore_global(),
        matcher.ever_seen_specific_agent(),
    ]
    print(json.dumps([answer, events]))
