#include "reference.h"

#include <algorithm>
#include <string>

#include "parser.h"

namespace maycrawl {
namespace {

using std::size_t;
using std::string;
using std::string_view;
constexpr size_t kNowhere = string_view::npos;

char Upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool IsHex(char c) { return (c >= '0' && c <= '9') || (Upper(c) >= 'A' && Upper(c) <= 'F'); }
bool IsNameByte(char c) { return (Upper(c) >= 'A' && Upper(c) <= 'Z') || c == '_' || c == '-'; }

string Escape(string_view value) {
  constexpr string_view kDigits = "0123456789ABCDEF";
  string escaped;
  for (size_t i = 0; i < value.size(); ++i) {
    const auto byte = static_cast<unsigned char>(value[i]);
    if (byte >= 0x80) {
      escaped += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    } else if (byte == '%' && i + 2 < value.size() && IsHex(value[i + 1]) && IsHex(value[i + 2])) {
      escaped += {'%', Upper(value[i + 1]), Upper(value[i + 2])};
      i += 2;
    } else {
      escaped += value[i];
    }
  }
  return escaped;
}

string PathOf(string_view url) {
  if (url.substr(0, 2) == "//") url.remove_prefix(2);
  const size_t scheme = url.find("://");
  const size_t host = scheme != kNowhere && scheme < url.find_first_of("/?;") ? scheme + 3 : 0;
  const size_t start = url.find_first_of("/?;", host);
  const size_t fragment = url.find('#');
  if (start == kNowhere || fragment < start) return "/";
  string_view path = url.substr(start, fragment - start);
  path = path.substr(0, path.find('\0'));
  return (path.front() == '/' ? "" : "/") + string(path);
}

// Where the first `piece` in `text` ends, by Knuth-Morris-Pratt.
size_t FindEnd(string_view text, string_view piece) {
  if (piece.empty()) return 0;
  std::vector<size_t> border(piece.size(), 0);
  const auto extend = [&](size_t matched, char next) {
    while (matched > 0 && piece[matched] != next) matched = border[matched - 1];
    return piece[matched] == next ? matched + 1 : 0;
  };
  for (size_t i = 1; i < piece.size(); ++i) border[i] = extend(border[i - 1], piece[i]);
  size_t matched = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    matched = extend(matched, text[i]);
    if (matched == piece.size()) return i + 1;
  }
  return kNowhere;
}

bool Matches(string_view pattern, string_view path) {
  // Neither holds a NUL, so one can stand for the end of the path.
  const string text = string(path) + '\0';
  string pieces(pattern);
  if (!pieces.empty() && pieces.back() == '$') pieces.back() = '\0';

  size_t star = std::min(pieces.find('*'), pieces.size());
  if (text.compare(0, star, pieces, 0, star) != 0) return false;
  string_view rest = string_view(text).substr(star);
  while (star < pieces.size()) {
    const size_t next = std::min(pieces.find('*', star + 1), pieces.size());
    const size_t end = FindEnd(rest, string_view(pieces).substr(star + 1, next - star - 1));
    if (end == kNowhere) return false;
    rest.remove_prefix(end);
    star = next;
  }
  return true;
}

std::vector<Record> Lines(string_view body) {
  std::vector<Record> records;
  for (size_t position = 0; position <= body.size();) {
    const size_t record_count = records.size(), batch_size = 256;
    records.resize(record_count + batch_size);
    records.resize(record_count + ParseLines(body, position, &records[record_count], batch_size, /*use_avx2=*/false));
  }
  return records;
}

bool IsGlobal(string_view value) {
  return value.substr(0, 1) == "*" &&
         (value.size() == 1 || string_view(" \t\v\f").find(value[1]) != kNowhere);
}

bool Names(string_view value, string_view agent) {
  const auto end = std::find_if_not(value.begin(), value.end(), IsNameByte);
  return std::equal(value.begin(), end, agent.begin(), agent.end(),
                    [](char a, char b) { return Upper(a) == Upper(b); });
}

// The best rule so far among one set of groups.
struct Winner {
  std::uint32_t line = 0;
  size_t rank = 0;
  bool is_allow = false;

  void Offer(string_view pattern, bool allow, std::uint32_t at, string_view path) {
    const bool better =
        line == 0 || pattern.size() > rank || (pattern.size() == rank && allow && !is_allow);
    if (better && Matches(pattern, path)) *this = {at, pattern.size(), allow};
  }
};

}  // namespace

Answer Match(string_view body, const std::vector<string_view>& agents, string_view url) {
  const string path = PathOf(url);
  Winner specific, global;
  bool named = false, in_specific = false, in_global = false, after_rule = false;
  std::uint32_t line = 0;
  for (const Record& record : Lines(body)) {
    ++line;
    const string_view value =
        body.substr(static_cast<size_t>(record.start) + record.value_offset, record.value_length);
    if (record.key == Key::kUserAgent) {
      if (after_rule) in_specific = in_global = after_rule = false;
      if (IsGlobal(value)) {
        in_global = true;
      } else if (std::any_of(agents.begin(), agents.end(),
                             [value](string_view agent) { return Names(value, agent); })) {
        named = in_specific = true;
      }
    } else if (record.key == Key::kAllow || record.key == Key::kDisallow) {
      after_rule = true;
      if (!in_specific && !in_global) continue;
      Winner& winner = in_specific ? specific : global;
      const bool allow = record.key == Key::kAllow;
      const string pattern = Escape(value);
      winner.Offer(pattern, allow, line, path);
      const size_t slash = pattern.rfind('/');
      if (allow && slash != kNowhere && pattern.compare(slash, 10, "/index.htm") == 0) {
        winner.Offer(pattern.substr(0, slash + 1) + '$', allow, line, path);
      }
    }
  }
  const Winner& winner = named ? specific : global;
  return {winner.is_allow || winner.rank == 0, named, winner.line};
}

}  // namespace maycrawl
