// Tells where in a window of 64 bytes some bytes stand. This is all that differs between
// processors: each `Where` gives the same bits, with the window's first byte as the lowest.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define MAYCRAWL_X86
#define MAYCRAWL_AVX2 __attribute__((target("avx2,bmi,popcnt")))
#elif defined(_M_X64)
#include <emmintrin.h>
#elif defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#include <arm_neon.h>
#define MAYCRAWL_NEON
#endif

namespace maycrawl {

constexpr std::size_t kWindow = 64;
// Searches within one line look at a quarter of a window at a time.
constexpr std::size_t kQuarter = 16;

inline std::size_t CountBits(std::uint64_t bits) { return std::bitset<64>(bits).count(); }

// `bits` is not zero.
inline std::size_t LowestBit(std::uint64_t bits) {
#ifdef __GNUC__
  return static_cast<std::size_t>(__builtin_ctzll(bits));
#else
  return CountBits(~bits & (bits - 1));
#endif
}

#ifdef MAYCRAWL_NEON

// What every processor of the target has.
struct Baseline {
  template <char... Bytes>
  static std::uint64_t WhereInQuarter(const char* text) {
    const uint8x16_t hits = Weighted<Bytes...>(text);
    return vaddv_u8(vget_low_u8(hits)) | std::uint64_t{vaddv_u8(vget_high_u8(hits))} << 8;
  }

  template <char... Bytes>
  static std::uint64_t Where(const char* text) {
    const uint8x16_t low = vpaddq_u8(Weighted<Bytes...>(text), Weighted<Bytes...>(text + 16));
    const uint8x16_t high = vpaddq_u8(Weighted<Bytes...>(text + 32), Weighted<Bytes...>(text + 48));
    const uint8x16_t all = vpaddq_u8(low, high);
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(all, all)), 0);
  }

 private:
  // NEON cannot gather one bit from each byte. So a hit gets its own bit as its value, and sums of
  // eight neighbours do the gathering.
  template <char... Bytes>
  static uint8x16_t Weighted(const char* text) {
    const uint8x16_t chunk = vld1q_u8(reinterpret_cast<const std::uint8_t*>(text));
    uint8x16_t hits = vdupq_n_u8(0);
    ((hits = vorrq_u8(hits, vceqq_u8(chunk, vdupq_n_u8(static_cast<std::uint8_t>(Bytes))))), ...);
    return vandq_u8(hits, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
  }
};

#else

// What every processor of the target has.
struct Baseline {
  template <char... Bytes>
  static std::uint64_t WhereInQuarter(const char* text) {
#if defined(MAYCRAWL_X86) || defined(_M_X64)
    const __m128i chunk = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text));
    __m128i hits = _mm_setzero_si128();
    ((hits = _mm_or_si128(hits, _mm_cmpeq_epi8(chunk, _mm_set1_epi8(Bytes)))), ...);
    return static_cast<unsigned>(_mm_movemask_epi8(hits));
#else
    return WhereInWord<Bytes...>(text) | WhereInWord<Bytes...>(text + 8) << 8;
#endif
  }

  template <char... Bytes>
  static std::uint64_t Where(const char* text) {
    return WhereInQuarter<Bytes...>(text) | WhereInQuarter<Bytes...>(text + 16) << 16 |
           WhereInQuarter<Bytes...>(text + 32) << 32 | WhereInQuarter<Bytes...>(text + 48) << 48;
  }

 private:
  // Without vectors, eight bytes at a time in one integer.
  template <char... Bytes>
  static std::uint64_t WhereInWord(const char* text) {
    constexpr std::uint64_t kOnes = 0x0101010101010101, kLowBits = kOnes * 0x7F;
    std::uint64_t word;
    std::memcpy(&word, text, sizeof word);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    // The sum sets a byte's top bit unless its low bits are the expected ones.
    const std::uint64_t misses = ((((word & kLowBits) ^ (kOnes * Bytes)) + kLowBits) & ...) | word;
    // The product gathers the eight top bits in its highest byte.
    return (~(misses | kLowBits) >> 7) * 0x0102040810204080 >> 56;
  }
};

#endif

#ifdef MAYCRAWL_X86

struct Avx2 {
  template <char... Bytes>
  MAYCRAWL_AVX2 static std::uint64_t Where(const char* text) {
    return WhereInHalf<Bytes...>(text) | WhereInHalf<Bytes...>(text + 32) << 32;
  }

 private:
  template <char... Bytes>
  MAYCRAWL_AVX2 static std::uint64_t WhereInHalf(const char* text) {
    const __m256i chunk = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
    __m256i hits;
    if constexpr (sizeof...(Bytes) <= 2) {
      hits = (_mm256_cmpeq_epi8(chunk, _mm256_set1_epi8(Bytes)) | ...);
    } else {
      // One table look-up finds any number of bytes, if they differ in their low four bits.
      static_assert(((1 << Bytes % 16) + ...) == ((1 << Bytes % 16) | ...));
      static constexpr std::array<char, 16> kTable = ByLowBits<Bytes...>();
      const __m128i table = _mm_loadu_si128(reinterpret_cast<const __m128i*>(kTable.data()));
      const __m256i expected = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), chunk);
      hits = _mm256_cmpeq_epi8(expected, chunk);
    }
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(hits));
  }

  // An unused slot gets a byte that differs from it in its low bits, and so never matches.
  template <char... Bytes>
  static constexpr std::array<char, 16> ByLowBits() {
    std::array<char, 16> table{1};
    ((table[Bytes % 16] = Bytes), ...);
    return table;
  }
};

#endif

}  // namespace maycrawl
