// Splits a robots.txt body into lines, each described by offsets into the body.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace maycrawl {

enum class Key : std::uint8_t { kNone, kUserAgent, kAllow, kDisallow, kSitemap, kUnknown };

enum Flag : std::uint8_t {
  kEmpty = 1,
  kHasComment = 2,
  kTypo = 4,
  kTooLong = 8,
  kMissingColon = 16,
};

// Mirrored by `Record` in src/ffi.rs. A line keeps at most kMaxLineBytes, so its lengths fit.
struct Record {
  std::uint64_t start;  // Of the key; for a line without one, of any offset in the line.
  std::uint16_t key_length;
  std::uint16_t value_offset;  // From `start`.
  std::uint16_t value_length;
  Key key;
  std::uint8_t flags;
};
static_assert(sizeof(Record) == 16);

// Mirrored by `AgentLine` in src/ffi.rs.
struct AgentLine {
  Record record;
  std::size_t next_line;  // Where the next line starts.
  std::uint32_t number;   // From 1.
};

// Mirrored by `Cursor` in src/ffi.rs. Both start at 0.
struct Cursor {
  std::size_t position;
  std::size_t lines_before;
};

constexpr std::size_t kMaxLineBytes = 16663;

// Writes up to `capacity` records for the lines from `position` on, and returns their count.
// `position` is 0 or a line's start, and is advanced; it passes the body's size once the last line
// is out. Set `use_avx2` only on a processor with AVX2, BMI1 and POPCNT; it changes no result.
std::size_t ParseLines(std::string_view body, std::size_t& position, Record* records,
                       std::size_t capacity, bool use_avx2) noexcept;

// The same for only the user-agent lines, several times faster. `capacity` is not zero. Once the
// cursor has passed the body's size, it has the count of all lines.
std::size_t FindAgentLines(std::string_view body, Cursor& cursor, AgentLine* lines,
                           std::size_t capacity, bool use_avx2) noexcept;

}  // namespace maycrawl
