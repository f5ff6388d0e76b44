// Runs the C++ core on seeded bytes, for the sanitizers to watch. Each body has a heap block of
// exactly its size, and both scanners must give the same records however small the batches are.
#include <algorithm>
#include <cstring>
#include <iostream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "parser.h"
#include "reference.h"

namespace {

std::vector<maycrawl::Record> Parse(std::string_view body, std::size_t batch, bool use_avx2) {
  std::vector<maycrawl::Record> records, buffer(batch);
  for (std::size_t position = 0; position <= body.size();) {
    const std::size_t count = maycrawl::ParseLines(body, position, buffer.data(), batch, use_avx2);
    std::copy_n(buffer.begin(), count, std::back_inserter(records));
  }
  return records;
}

// Whether the search for user-agent lines finds just what parsing every line does.
bool FindsAgentLines(std::string_view body, const std::vector<maycrawl::Record>& records,
                     std::size_t batch, bool use_avx2) {
  std::vector<maycrawl::AgentLine> found, buffer(batch);
  maycrawl::Cursor cursor{};
  while (cursor.position <= body.size()) {
    const std::size_t count = maycrawl::FindAgentLines(body, cursor, buffer.data(), batch, use_avx2);
    std::copy_n(buffer.begin(), count, std::back_inserter(found));
  }
  std::size_t count = 0;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (records[index].key != maycrawl::Key::kUserAgent) continue;
    if (count == found.size() || found[count].number != index + 1 ||
        std::memcmp(&found[count].record, &records[index], sizeof records[0]) != 0) {
      return false;
    }
    ++count;
  }
  return count == found.size() && cursor.lines_before == records.size();
}

bool HasAvx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
#else
  return false;
#endif
}

}  // namespace

int main() {
  const std::vector<std::string> pieces = {"user-agent: *\n",
                                           "User-Agent: a",
                                           "disallow: ",
                                           "Disallow: /",
                                           "allow: /",
                                           "disalow",
                                           "/index.htm",
                                           "\n",
                                           "\n",
                                           "\r",
                                           "\r\n",
                                           "#",
                                           ":",
                                           " ",
                                           "\t",
                                           "\v",
                                           "*",
                                           "$",
                                           "/",
                                           "a",
                                           "%",
                                           "%e",
                                           "\xEF",
                                           "\xEF\xBB\xBF",
                                           "://",
                                           std::string(1, '\0'),
                                           std::string(300, '\n')};
  std::mt19937 random(9309);
  const auto text = [&](std::size_t max_count) {
    std::string joined;
    for (std::size_t count = random() % max_count; count > 0; --count) {
      joined += random() % 3000 == 0 ? std::string(16'650, ' ') : pieces[random() % pieces.size()];
    }
    return std::vector<char>(joined.begin(), joined.end());
  };
  int disallowed = 0;
  for (int round = 0; round < 30'000; ++round) {
    const std::vector<char> bytes = text(80), url = text(5);
    const std::string_view body(bytes.data(), bytes.size());
    const auto plain = Parse(body, 1 + random() % 9, false), wide = Parse(body, 200, HasAvx2());
    if (plain.size() != wide.size() ||
        std::memcmp(plain.data(), wide.data(), plain.size() * sizeof plain[0]) != 0) {
      std::cerr << "the scanners differ in round " << round << '\n';
      return 1;
    }
    if (!FindsAgentLines(body, plain, 1 + random() % 3, false) ||
        !FindsAgentLines(body, plain, 64, HasAvx2())) {
      std::cerr << "the user-agent lines differ in round " << round << '\n';
      return 1;
    }
    disallowed += !maycrawl::Match(body, {"a"}, {url.data(), url.size()}).allowed;
  }
  std::cout << "no report; " << disallowed << " URLs were disallowed\n";
  return disallowed == 0;
}
