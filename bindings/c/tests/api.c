// Every function of the header, with good input and with null.
#include <maycrawl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == MAYCRAWL_RESULT_OK)
#define FAILS(call, code) CHECK((call) == MAYCRAWL_RESULT_##code)

static int checks;

static void check(bool holds, const char *text, int line) {
  ++checks;
  if (!holds) exit(fprintf(stderr, "line %d: %s\n", line, text) != 0);
}

static maycrawl_str s(const char *text) { return (maycrawl_str){text, strlen(text)}; }

static bool is(maycrawl_str text, const char *expected) {
  return text.len == strlen(expected) && memcmp(text.data, expected, text.len) == 0;
}

static const char BODY[] =
    "User-agent: *\nDisalow: /no\nRequest-rate: 2/1m 0100-0200\nClean-param: ref\n"
    "Content-Signal: ai-train=no\nContent-Usage: train-ai=n\n";
static const maycrawl_str AGENT = {"FooBot/2.1", 10};
static const maycrawl_str NOTHING = {NULL, 0};
static const maycrawl_str BROKEN = {NULL, 1};

static void decisions(void) {
  maycrawl_robots *robots;
  maycrawl_rules *rules;
  maycrawl_decision one, all[3];
  double delay;
  FAILS(maycrawl_robots_parse(BROKEN, 0, &robots), NULL_POINTER);
  CHECK(robots == NULL);
  FAILS(maycrawl_robots_parse(NOTHING, 0, NULL), NULL_POINTER);
  OK(maycrawl_robots_parse(s(BODY), 0, &robots));
  FAILS(maycrawl_robots_rules(NULL, &AGENT, 1, 0, &rules), NULL_POINTER);
  FAILS(maycrawl_robots_rules(robots, &NOTHING, 1, 0, &rules), EMPTY_AGENT);
  FAILS(maycrawl_robots_rules(robots, &(maycrawl_str){"\xff", 1}, 1, 0, &rules), NOT_UTF8);
  FAILS(maycrawl_robots_rules(robots, &AGENT, 1, 99, &rules), OUT_OF_RANGE);
  OK(maycrawl_robots_rules(robots, &AGENT, 1, MAYCRAWL_ENGINE_GOOGLE, &rules));
  maycrawl_robots_free(robots);

  OK(maycrawl_rules_decide(rules, s("https://example.com/a/../no"), &one));
  CHECK(one.verdict == MAYCRAWL_VERDICT_DISALLOWED && one.line == 2 && is(one.pattern, "/no"));
  CHECK(is(maycrawl_source_name(one.source), "rule_disallow") && is(maycrawl_source_name(99), ""));
  OK(maycrawl_rules_decide_path(rules, s("//no"), &one));
  CHECK(one.verdict == MAYCRAWL_VERDICT_ALLOWED);
  OK(maycrawl_rules_decide_all(rules, (maycrawl_str[]){s("no"), BROKEN, s("/no")}, 3, all));
  CHECK(all[0].detail.len > 0 && all[1].source == MAYCRAWL_SOURCE_INVALID_URL && all[2].line == 2);
  OK(maycrawl_rules_decide_all(rules, NULL, 0, NULL));
  FAILS(maycrawl_rules_decide_all(rules, &AGENT, 1, NULL), NULL_POINTER);
  FAILS(maycrawl_rules_decide(NULL, AGENT, &one), NULL_POINTER);
  FAILS(maycrawl_rules_decide(rules, AGENT, NULL), NULL_POINTER);
  OK(maycrawl_rules_delay(rules, &delay));
  CHECK(delay == 30);
  maycrawl_rules_free(rules);

  OK(maycrawl_rules_exact(s(BODY), &AGENT, 1, &rules));
  OK(maycrawl_rules_decide(rules, s("https://example.com/a/../no"), &one));
  CHECK(one.verdict == MAYCRAWL_VERDICT_ALLOWED);
  maycrawl_rules_free(rules);
  maycrawl_rules_free(NULL);
}

static void note_typo(void *context, const maycrawl_line *line) {
  if (line->is_acceptable_typo && line->key == MAYCRAWL_KEY_DISALLOW && is(line->value, "/no")) {
    *(uint32_t *)context = line->number;
  }
}

static void callbacks_and_lint(void) {
  uint32_t typo = 0;
  maycrawl_report *report;
  maycrawl_diagnostic found;
  maycrawl_str fixed;
  OK(maycrawl_parse_lines(s(BODY), note_typo, &typo));
  CHECK(typo == 2);
  FAILS(maycrawl_parse_lines(s(BODY), NULL, NULL), NULL_POINTER);
  OK(maycrawl_lint(s("User-agent: *\nDisalow: /no"), &report));
  OK(maycrawl_report_get(report, 0, &found));
  CHECK(is(found.code, "accepted-typo") && found.span_start == 14 && found.has_fix);
  FAILS(maycrawl_report_get(report, 1, &found), OUT_OF_RANGE);
  OK(maycrawl_report_fixed(report, &fixed));
  CHECK(is(fixed, "User-agent: *\nDisallow: /no"));
  maycrawl_report_free(report);
}

static void extensions(void) {
  maycrawl_robots *robots;
  maycrawl_extensions *found;
  maycrawl_record record;
  maycrawl_str value, url = s("https://example.com/?ref=1");
  char cleaned[20];
  size_t length;
  OK(maycrawl_robots_parse(s(BODY), 0, &robots));
  OK(maycrawl_robots_extensions(robots, AGENT, MAYCRAWL_ENGINE_RFC9309, &found));
  maycrawl_robots_free(robots);
  OK(maycrawl_extensions_get(found, 0, &record));
  CHECK(is(record.kind, "Request-rate") && record.requests == 2 && record.to_minute == 120);
  OK(maycrawl_extensions_content_signal(found, url, s("ai-train"), &value));
  CHECK(is(value, "no"));
  OK(maycrawl_extensions_content_usage(found, url, s("search"), &value));
  CHECK(is(value, ""));
  FAILS(maycrawl_extensions_clean_url(found, url, NULL, 0, &length), BUFFER_TOO_SMALL);
  OK(maycrawl_extensions_clean_url(found, url, cleaned, length, &length));
  CHECK(is((maycrawl_str){cleaned, length}, "https://example.com/"));
  maycrawl_extensions_free(found);
}

static void policy(void) {
  const maycrawl_header etag = {s("ETag"), s("v1")};
  const maycrawl_policy rfc = {.ruleset = MAYCRAWL_RULESET_RFC9309};
  const maycrawl_policy google = {.ruleset = MAYCRAWL_RULESET_GOOGLE};
  maycrawl_site *good, *down;
  maycrawl_ruling ruling;
  maycrawl_rules *rules;
  maycrawl_decision decision;
  FAILS(maycrawl_site_new(NULL, NULL, &good), NULL_POINTER);
  FAILS(maycrawl_site_new(NULL, &(maycrawl_fetch){.time = UINT64_MAX}, &good), OUT_OF_RANGE);
  OK(maycrawl_site_new(NULL, &(maycrawl_fetch){200, 0, &etag, 1, s(BODY), 0}, &good));
  OK(maycrawl_site_new(good, &(maycrawl_fetch){.failure = MAYCRAWL_FAILURE_TIMEOUT, .time = 90000},
                       &down));
  maycrawl_site_free(good);
  OK(maycrawl_site_ruling(down, rfc, 90000, &ruling));
  CHECK(ruling.stale && is(ruling.action, "outage") && ruling.next_fetch == 90060);
  CHECK(is(ruling.if_none_match, "v1"));
  OK(maycrawl_site_rules(down, (maycrawl_policy){0}, 90000, &AGENT, 1, 0, &rules));
  OK(maycrawl_rules_decide(rules, s("/no"), &decision));
  CHECK(decision.source == MAYCRAWL_SOURCE_RULE_DISALLOW);
  maycrawl_rules_free(rules);
  OK(maycrawl_site_rules(down, google, 90000, &AGENT, 1, 0, &rules));
  OK(maycrawl_rules_decide(rules, s("/"), &decision));
  CHECK(decision.source == MAYCRAWL_SOURCE_UNREACHABLE_DISALLOW);
  maycrawl_rules_free(rules);
  maycrawl_site_free(down);
}

int main(void) {
  CHECK(maycrawl_abi_version() == MAYCRAWL_ABI_VERSION);
  CHECK(strstr(maycrawl_result_message(MAYCRAWL_RESULT_BUFFER_TOO_SMALL), "too small") != NULL);
  decisions();
  callbacks_and_lint();
  extensions();
  policy();
  printf("C: %d checks hold\n", checks);
}
