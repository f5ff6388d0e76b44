// Parses the file on standard input, for an emulator to count the instructions. Its argument is
// `all`, `agents` or `none`.
#include <cstdio>
#include <string_view>
#include <vector>

#include "parser.h"

int main(int count, char** words) {
  if (count != 2) return 2;
  static char text[1 << 20];
  const std::string_view job = words[1], body(text, std::fread(text, 1, sizeof text, stdin));
  std::vector<maycrawl::Record> records(256);
  std::vector<maycrawl::AgentLine> agents(64);
  for (std::size_t position = 0; job == "all" && position <= body.size();) {
    maycrawl::ParseLines(body, position, records.data(), records.size(), false);
  }
  for (maycrawl::Cursor cursor{}; job == "agents" && cursor.position <= body.size();) {
    maycrawl::FindAgentLines(body, cursor, agents.data(), agents.size(), false);
  }
}
