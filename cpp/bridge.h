// Adapts the core to the types of the cxx bridge in src/ffi.rs.
#pragma once

#include "parser.h"
#include "reference.h"
#include "rust/cxx.h"

namespace maycrawl {

using Bytes = rust::Slice<const std::uint8_t>;

inline std::string_view View(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::size_t parse_lines(const std::uint8_t* body, std::size_t size, std::size_t& position,
                               Record* records, std::size_t capacity, bool use_avx2) {
  return ParseLines({reinterpret_cast<const char*>(body), size}, position, records, capacity,
                    use_avx2);
}

inline std::size_t find_agent_lines(const std::uint8_t* body, std::size_t size, Cursor& cursor,
                                    AgentLine* lines, std::size_t capacity, bool use_avx2) {
  return FindAgentLines({reinterpret_cast<const char*>(body), size}, cursor, lines, capacity,
                        use_avx2);
}

// `agents` holds the names back to back, and `lengths` the length of each.
inline Answer match_url(Bytes body, Bytes agents, rust::Slice<const std::size_t> lengths,
                        Bytes url) {
  std::vector<std::string_view> names;
  std::string_view rest = View(agents);
  for (const std::size_t length : lengths) {
    names.push_back(rest.substr(0, length));
    rest = rest.substr(length);
  }
  return Match(View(body), names, View(url));
}

}  // namespace maycrawl
