// The plain matcher: every rule is tried in turn. The Rust index is tested against it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace maycrawl {

struct Answer {
  bool allowed;
  bool named;  // Some group names one of the agents.
  std::uint32_t line;
};

Answer Match(std::string_view body, const std::vector<std::string_view>& agents,
             std::string_view url);

}  // namespace maycrawl
