// node check.mjs /usr/local/lib/libmaycrawl.so
// Every declaration here is read off maycrawl.h; nothing is compiled.
import koffi from "koffi";

const library = koffi.load(process.argv[2]);
koffi.struct("text", { data: "const uint8_t *", len: "size_t" });
koffi.struct("decision", {
  verdict: "uint32_t",
  source: "uint32_t",
  line: "uint32_t",
  rule_is_allow: "bool",
  pattern: "text",
  detail: "text",
});
const message = library.func("const char *maycrawl_result_message(uint32_t)");
const parse = library.func("uint32_t maycrawl_robots_parse(text, size_t, _Out_ void **)");
const rulesFor = library.func("uint32_t maycrawl_robots_rules(void *, const text *, size_t, uint32_t, _Out_ void **)");
const decide = library.func("uint32_t maycrawl_rules_decide(void *, text, _Out_ decision *)");

const text = (string) => ({ data: Buffer.from(string), len: Buffer.byteLength(string) });
function check(result) {
  if (result !== 0) throw new Error(message(result));
}

const [robots, rules, decision] = [[null], [null], {}];
check(parse(text("User-agent: *\nDisallow: /cart"), 0, robots));
check(rulesFor(robots[0], text("FooBot/2.1"), 1, 0, rules));
check(decide(rules[0], text("https://example.com/cart"), decision));
console.log(`${["undecided", "allowed", "disallowed"][decision.verdict]} on line ${decision.line}`);
library.func("void maycrawl_rules_free(void *)")(rules[0]);
library.func("void maycrawl_robots_free(void *)")(robots[0]);
