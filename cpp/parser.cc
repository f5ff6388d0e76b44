#include "parser.h"

#include <algorithm>
#include <cstring>

#include "scan.h"

namespace maycrawl {
namespace {

using std::size_t;
using std::string_view;

constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline size_t TrimStart(string_view body, size_t start, size_t end) {
  if (start == end || !IsSpace(body[start])) return start;
  return SkipAll<' ', '\t', '\v', '\f'>(body, start, end);
}

inline size_t TrimEnd(string_view body, size_t start, size_t end) {
  while (end > start && IsSpace(body[end - 1])) --end;
  return end;
}

// `word` is lower case. Its length is a constant, so this compiles to a few word compares.
template <size_t N>
inline bool StartsWith(string_view text, const char (&word)[N]) {
  constexpr size_t kLength = N - 1;
  if (text.size() < kLength) return false;
  const auto differs = [&](size_t at, auto chunk) {
    decltype(chunk) expected;
    std::memcpy(&chunk, text.data() + at, sizeof chunk);
    std::memcpy(&expected, word + at, sizeof expected);
    // Letters have bit 6 set; bit 5 is their case.
    const auto case_bits = (expected & 0x4040404040404040) >> 1;
    return (chunk | case_bits) ^ expected;
  };
  if constexpr (kLength >= 8) {
    return (differs(0, std::uint64_t{}) | differs(kLength - 8, std::uint64_t{})) == 0;
  } else {
    return (differs(0, std::uint32_t{}) | differs(kLength - 4, std::uint32_t{})) == 0;
  }
}

struct Directive {
  Key key;
  std::uint8_t flags = 0;
};

// A key is known by how it starts.
inline Directive Recognise(string_view key) {
  switch (key.front() | 0x20) {
    case 'a':
      if (StartsWith(key, "allow")) return {Key::kAllow};
      break;
    case 'd':
      if (StartsWith(key, "disallow")) return {Key::kDisallow};
      if (StartsWith(key, "dissallow") || StartsWith(key, "dissalow") ||
          StartsWith(key, "disalow") || StartsWith(key, "diasllow") ||
          StartsWith(key, "disallaw")) {
        return {Key::kDisallow, kTypo};
      }
      break;
    case 's':
      if (StartsWith(key, "sitemap")) return {Key::kSitemap};
      if (StartsWith(key, "site-map")) return {Key::kSitemap, kTypo};
      break;
    case 'u':
      if (StartsWith(key, "user-agent")) return {Key::kUserAgent};
      if (StartsWith(key, "useragent") || StartsWith(key, "user agent")) {
        return {Key::kUserAgent, kTypo};
      }
  }
  return {Key::kUnknown};
}

// Where a line of exactly two words parts, or `end`.
size_t FindGap(string_view body, size_t start, size_t end) {
  const size_t gap = FindAny<' ', '\t'>(body, start, end);
  return FindAny<' ', '\t'>(body, SkipAll<' ', '\t'>(body, gap, end), end) == end ? gap : end;
}

constexpr std::uint16_t Narrow(size_t length) { return static_cast<std::uint16_t>(length); }

// Describes the bytes from `start` to `end`: a line without its comment.
inline Record Describe(string_view body, size_t start, size_t end, std::uint8_t flags) {
  start = TrimStart(body, start, end);
  end = TrimEnd(body, start, end);
  Record record{start, 0, 0, 0, Key::kNone, flags};
  if (start == end) {
    record.flags |= kEmpty;
    return record;
  }

  size_t separator = FindAny<':'>(body, start, end);
  if (separator == end) {
    separator = FindGap(body, start, end);
    if (separator == end) return record;
    flags |= kMissingColon;
  }
  const size_t key_length = TrimEnd(body, start, separator) - start;
  if (key_length == 0) return record;
  const Directive directive = Recognise({body.data() + start, key_length});
  const size_t value = TrimStart(body, separator + 1, end);
  flags |= directive.flags;
  return {start, Narrow(key_length), Narrow(value - start), Narrow(end - value), directive.key,
          flags};
}

// Describes a line that is `prefix` (a key, a colon and a space) and then a value with nothing to
// trim. Most lines of most files are like that.
template <size_t N>
inline bool DescribeTidy(string_view line, size_t start, const char (&prefix)[N], Key key,
                         Record& record) {
  constexpr size_t kLength = N - 1;
  if (line.size() <= kLength || !StartsWith(line, prefix) || line[kLength] <= ' ') return false;
  record = {start, kLength - 2, kLength, Narrow(line.size() - kLength), key, 0};
  return true;
}

// Describes a whole line that has no comment and no NUL, if it is of a common form.
inline bool DescribeCommon(string_view line, size_t start, Record& record) {
  if (line.empty()) {
    record = {start, 0, 0, 0, Key::kNone, kEmpty};
    return true;
  }
  return line.size() <= kMaxLineBytes && line.back() > ' ' &&
         (DescribeTidy(line, start, "disallow: ", Key::kDisallow, record) ||
          DescribeTidy(line, start, "user-agent: ", Key::kUserAgent, record) ||
          DescribeTidy(line, start, "allow: ", Key::kAllow, record));
}

size_t ByteOrderMarkLength(string_view body) {
  constexpr string_view kMark = "\xEF\xBB\xBF";
  size_t length = 0;
  while (length < std::min(body.size(), kMark.size()) && body[length] == kMark[length]) ++length;
  return length;
}

constexpr bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

// Describes the line at `start`, and returns where the next one starts.
template <class AnyStops>
inline size_t ParseLine(string_view body, size_t start, AnyStops& stops, Record& record) {
  const auto ends_line = [body](size_t at) { return at == body.size() || IsLineEnd(body[at]); };
  size_t end = stops.Next();
  if (!ends_line(end) || !DescribeCommon({body.data() + start, end - start}, start, record)) {
    const size_t length = std::min(end - start, kMaxLineBytes);
    const bool has_comment = end < body.size() && body[end] == '#' && length < kMaxLineBytes;
    while (!ends_line(end)) end = stops.Next();
    const auto flags =
        (has_comment ? kHasComment : 0) | (end - start > kMaxLineBytes ? kTooLong : 0);
    record = Describe(body, start, start + length, static_cast<std::uint8_t>(flags));
  }
  const bool is_crlf = end + 1 < body.size() && body[end] == '\r' && body[end + 1] == '\n';
  return (is_crlf ? stops.Next() : end) + 1;
}

template <class Processor>
inline size_t ParseLinesOn(string_view body, size_t& position, Record* records, size_t capacity) {
  size_t start = position == 0 ? ByteOrderMarkLength(body) : position;
  size_t count = 0;
  typename BatchedStops<Processor>::Buffer buffer;
  BatchedStops<Processor> stops(body, start, capacity, buffer);
  for (; start <= body.size() && count < capacity; ++count) {
    start = ParseLine(body, start, stops, records[count]);
  }
  position = start;
  return count;
}

// Every spelling of `user-agent` starts with `u`, so only the lines that do are described. The
// others are just counted.
template <class Processor>
inline size_t FindAgentLinesOn(string_view body, Cursor& cursor, AgentLine* lines,
                               size_t capacity) {
  const size_t first = cursor.position == 0 ? ByteOrderMarkLength(body) : cursor.position;
  size_t count = 0, lines_before = cursor.lines_before;
  // What the last window hands on: whether this one starts with a line's first byte or within its
  // indent, and whether it starts just after a CR.
  std::uint64_t opens_line = 1, follows_cr = 0;
  for (size_t at = first; at < body.size(); at += kWindow) {
    const Window window(body, at);
    const std::uint64_t lf = Processor::template Where<'\n'>(window.text());
    const std::uint64_t cr = Processor::template Where<'\r'>(window.text());
    const std::uint64_t space = Processor::template Where<' ', '\t', '\v', '\f'>(window.text());
    const std::uint64_t ends = cr | (lf & ~(cr << 1 | follows_cr));
    // Adding a line's start to its indent carries a bit to the first byte after the indent.
    const std::uint64_t sum = space + ((lf | cr) << 1 | opens_line);
    std::uint64_t keys = sum & Processor::template Where<'u', 'U'>(window.text());
    for (; keys != 0; keys &= keys - 1) {
      const size_t key = LowestBit(keys);
      size_t start = at + key;
      while (start > first && !IsLineEnd(body[start - 1])) --start;
      AgentLine& line = lines[count];
      Stops stops(body, start);
      line.next_line = ParseLine(body, start, stops, line.record);
      const size_t number = lines_before + CountBits(ends & ((std::uint64_t{1} << key) - 1)) + 1;
      line.number = static_cast<std::uint32_t>(number);
      count += line.record.key == Key::kUserAgent;
      if (count == capacity) {
        cursor = {line.next_line, number};
        return count;
      }
    }
    lines_before += CountBits(ends);
    opens_line = (lf | cr) >> 63 | std::uint64_t{sum < space};
    follows_cr = cr >> 63;
  }
  cursor = {body.size() + 1, lines_before + 1};
  return count;
}

#ifdef MAYCRAWL_X86

// `flatten` compiles all that these call for the same processor.
MAYCRAWL_AVX2 __attribute__((flatten)) size_t ParseLinesOnAvx2(string_view body, size_t& position,
                                                               Record* records, size_t capacity) {
  return ParseLinesOn<Avx2>(body, position, records, capacity);
}

MAYCRAWL_AVX2 __attribute__((flatten)) size_t FindAgentLinesOnAvx2(string_view body, Cursor& cursor,
                                                                   AgentLine* lines,
                                                                   size_t capacity) {
  return FindAgentLinesOn<Avx2>(body, cursor, lines, capacity);
}

#endif

}  // namespace

size_t ParseLines(string_view body, size_t& position, Record* records, size_t capacity,
                  [[maybe_unused]] bool use_avx2) noexcept {
#ifdef MAYCRAWL_X86
  if (use_avx2) return ParseLinesOnAvx2(body, position, records, capacity);
#endif
  return ParseLinesOn<Baseline>(body, position, records, capacity);
}

size_t FindAgentLines(string_view body, Cursor& cursor, AgentLine* lines, size_t capacity,
                      [[maybe_unused]] bool use_avx2) noexcept {
#ifdef MAYCRAWL_X86
  if (use_avx2) return FindAgentLinesOnAvx2(body, cursor, lines, capacity);
#endif
  return FindAgentLinesOn<Baseline>(body, cursor, lines, capacity);
}

}  // namespace maycrawl
