// Checks the corpora's answers from two threads that share each handle. Its input is written by
// corpus.py: texts are a length, a space and the bytes.
#include <maycrawl.h>

#include <future>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

std::string ReadText() {
  std::size_t length = 0;
  std::cin >> length;
  std::string text(length, '\0');
  std::cin.ignore().read(text.data(), static_cast<std::streamsize>(length));
  return text;
}

maycrawl_str View(const std::string& text) { return {text.data(), text.size()}; }

struct Row {
  std::string url;
  bool allowed;
  std::uint32_t line;
};

std::size_t Differences(const maycrawl_rules* rules, const std::vector<Row>& rows) {
  std::vector<maycrawl_str> urls;
  for (const Row& row : rows) urls.push_back(View(row.url));
  std::vector<maycrawl_decision> found(rows.size());
  if (maycrawl_rules_decide_all(rules, urls.data(), urls.size(), found.data()) !=
      MAYCRAWL_RESULT_OK)
    return rows.size();
  std::size_t differences = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    differences += (found[i].verdict == MAYCRAWL_VERDICT_ALLOWED) != rows[i].allowed ||
                   found[i].line != rows[i].line;
  }
  return differences;
}

}  // namespace

int main() {
  std::size_t urls = 0, differences = 0;
  for (std::size_t count; std::cin >> count; urls += count) {
    const std::string body = ReadText(), agent = ReadText();
    std::vector<Row> rows(count);
    for (Row& row : rows) {
      row.url = ReadText();
      std::cin >> row.allowed >> row.line;
    }
    const maycrawl_str name = View(agent);
    maycrawl_rules* rules = nullptr;
    maycrawl_rules_exact(View(body), &name, 1, &rules);
    const std::unique_ptr<maycrawl_rules, void (*)(maycrawl_rules*)> owner(rules,
                                                                           maycrawl_rules_free);
    auto other = std::async(std::launch::async, Differences, rules, std::cref(rows));
    differences += Differences(rules, rows) + other.get();
  }
  std::cout << "C++: " << differences << " differences in " << urls << " URLs\n";
  return differences != 0 || urls == 0;
}
