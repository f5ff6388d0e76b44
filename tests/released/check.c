// cc check.c $(pkg-config --cflags --libs maycrawl)
#include <maycrawl.h>
#include <stdio.h>
#include <string.h>

static maycrawl_str text(const char *bytes) { return (maycrawl_str){bytes, strlen(bytes)}; }

int main(void) {
  const maycrawl_str agent = text("FooBot/2.1");
  maycrawl_robots *robots = NULL;
  maycrawl_rules *rules = NULL;
  maycrawl_decision decision;

  MAYCRAWL_RESULT result =
      maycrawl_robots_parse(text("User-agent: *\nDisallow: /cart"), 0, &robots);
  if (!result) result = maycrawl_robots_rules(robots, &agent, 1, MAYCRAWL_ENGINE_GOOGLE, &rules);
  if (!result) result = maycrawl_rules_decide(rules, text("https://example.com/cart"), &decision);
  if (result) {
    fprintf(stderr, "%s\n", maycrawl_result_message(result));
  } else {
    const maycrawl_str source = maycrawl_source_name(decision.source);
    printf("%.*s on line %u\n", (int)source.len, source.data, decision.line);
  }
  maycrawl_rules_free(rules);
  maycrawl_robots_free(robots);
  return result != MAYCRAWL_RESULT_OK;
}
