// Finds bytes in a body, a window at a time. Nothing here reads outside the body.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "window.h"

namespace maycrawl {

// The first offset from `from` up to `limit` that holds one of `Bytes`, or none of them if `kIsMatch`
// is false; else `limit`. The rest of `body` only lets it read whole windows.
template <bool kIsMatch, char... Bytes>
inline std::size_t Find(std::string_view body, std::size_t from, std::size_t limit) noexcept {
  for (; from < limit && from + kQuarter <= body.size(); from += kQuarter) {
    const std::uint64_t hits = Baseline::WhereInQuarter<Bytes...>(body.data() + from);
    const std::uint64_t found = kIsMatch ? hits : hits ^ 0xFFFF;
    if (found != 0) return std::min(limit, from + LowestBit(found));
  }
  while (from < limit && ((body[from] == Bytes) || ...) != kIsMatch) ++from;
  return std::min(from, limit);
}

template <char... Bytes>
inline std::size_t FindAny(std::string_view body, std::size_t from, std::size_t limit) noexcept {
  return Find<true, Bytes...>(body, from, limit);
}

template <char... Bytes>
inline std::size_t SkipAll(std::string_view body, std::size_t from, std::size_t limit) noexcept {
  return Find<false, Bytes...>(body, from, limit);
}

// The body from some offset on, as a whole window. Past the body's end it holds a letter that no
// search looks for.
class Window {
 public:
  Window(std::string_view body, std::size_t at) noexcept : text_(body.data() + at) {
    if (at + kWindow > body.size()) {
      padded_.fill('x');
      std::copy(text_, text_ + (body.size() - at), padded_.begin());
      text_ = padded_.data();
    }
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  const char* text() const noexcept { return text_; }

 private:
  const char* text_;
  std::array<char, kWindow> padded_;
};

// A stop is an offset that holds LF, CR, `#` or NUL. `Next` gives each in order, and then the body's
// size for ever. This one is for a single line.
class Stops {
 public:
  Stops(std::string_view body, std::size_t from) noexcept : body_(body), from_(from) {}

  std::size_t Next() noexcept {
    const std::size_t stop = FindAny<'\n', '\r', '#', '\0'>(body_, from_, body_.size());
    from_ = stop + 1;
    return stop;
  }

 private:
  std::string_view body_;
  std::size_t from_;
};

// As `Stops`, for many lines. It finds the stops in batches, ahead of their use. A search for each
// line would have to wait for the one before it, and the parser would spend most of its time on
// that chain.
template <class Processor>
class BatchedStops {
 public:
  static constexpr std::size_t kLargestBatch = 128;
  // A batch ends with a whole window, and up to four entries past its end are written.
  using Buffer = std::array<std::size_t, kLargestBatch + kWindow + 4>;

  // A batch is not much larger than `lines` need.
  BatchedStops(std::string_view body, std::size_t from, std::size_t lines, Buffer& buffer) noexcept
      : body_(body), from_(from), batch_(std::min(lines, kLargestBatch)), buffer_(buffer) {}

  std::size_t Next() noexcept {
    if (next_ == count_) Fill();
    return buffer_[next_++];
  }

 private:
  void Fill() noexcept {
    std::size_t at = from_, count = 0;
    for (; at < body_.size() && count < batch_; at += kWindow) {
      const Window window(body_, at);
      std::uint64_t found = Processor::template Where<'\n', '\r', '#', '\0'>(window.text());
      std::size_t slot = count;
      count += CountBits(found);
      // Four at a time, present or not, so that the usual window takes no branch.
      const auto take = [&] {
        buffer_[slot++] = at + LowestBit(found | std::uint64_t{1} << 63);
        found &= found - 1;
      };
      do {
        take();
        take();
        take();
        take();
      } while (found != 0);
    }
    if (at >= body_.size()) buffer_[count++] = body_.size();
    from_ = at;
    next_ = 0;
    count_ = count;
  }

  std::string_view body_;
  std::size_t from_;
  std::size_t batch_;
  Buffer& buffer_;
  std::size_t next_ = 0;
  std::size_t count_ = 0;
};

}  // namespace maycrawl
