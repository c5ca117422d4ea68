#include "core/rows/scan.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/rows/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// One bit for each byte of a block; the first byte is the lowest bit.
using Mask = uint64_t;
constexpr size_t kBlockBytes = FieldScan::kBlockBytes;
static_assert(std::endian::native == std::endian::little && kBlockBytes <= kPadding);

/// The bytes of a block that have `value` in the bits of `care`.
HWY_INLINE Mask match(const char* block, char value, char care = '\xff') {
  const hn::CappedTag<uint8_t, kBlockBytes> tag;
  Mask mask = 0;
  for (size_t lane = 0; lane < kBlockBytes; lane += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(block) + lane);
    const auto cared = hn::And(bytes, hn::Set(tag, static_cast<uint8_t>(care)));
    Mask bits = 0;
    hn::StoreMaskBits(tag, hn::Eq(cared, hn::Set(tag, static_cast<uint8_t>(value))), reinterpret_cast<uint8_t*>(&bits));
    mask |= bits << lane;
  }
  return mask;
}

/// The bytes that follow those of `mask`.
HWY_INLINE Mask after(Mask mask, Mask& carry) {
  const Mask shifted = (mask << 1) | carry;
  carry = mask >> (kBlockBytes - 1);
  return shifted;
}

/// Moves each bit of `from` along the run of `through` that it is in, if any, to the first byte beyond that run.
HWY_INLINE Mask ripple(Mask from, Mask through, Mask& carry) {
  const Mask partial = from + through;
  const Mask sum = partial + carry;
  carry = static_cast<Mask>(partial < from) | static_cast<Mask>(sum < partial);
  return sum & ~through;
}

/// The bytes from each odd-numbered bit of `mask` up to the next bit.
HWY_INLINE Mask between_pairs(Mask mask, Mask& carry) {
  mask ^= mask << 1;
  mask ^= mask << 2;
  mask ^= mask << 4;
  mask ^= mask << 8;
  mask ^= mask << 16;
  mask ^= mask << 32;
  mask ^= carry;
  carry = Mask{0} - (mask >> (kBlockBytes - 1));
  return mask;
}

/// The bytes that follow an odd number of adjacent `escapes`. Adding a run's first bit to it carries to its end, and so
/// shows which runs start on odd bits.
HWY_INLINE Mask after_odd_runs(Mask escapes, Mask& carry) {
  constexpr Mask kEvenBits = 0x5555555555555555;
  escapes &= ~carry;
  const Mask followers = (escapes << 1) | carry;
  const Mask sum = (escapes & ~kEvenBits & ~followers) + escapes;
  carry = static_cast<Mask>(sum < escapes);
  return (kEvenBits ^ (sum << 1)) & followers;
}

struct Block {
  Mask ends;             ///< The delimiter or line end after each field.
  Mask row_ends;         ///< Those that are line ends.
  Mask quoted;           ///< Those of quoted fields.
  Mask needs_quotes;     ///< Those of fields that hold a comma, a quote or a line end.
  Mask respelt;          ///< Those of fields that cannot be copied, in a syntax with an escape.
  Mask irregular;        ///< As FieldScan has it. Every mask is meaningless after the first.
  Mask inner_line_ends;  ///< Inside quotes.
  Mask returns;          ///< Every CR.
  Mask high;             ///< Not ASCII.
};

/// What one block hands to the next.
struct Carries {
  Mask inside = 0;
  Mask returns = 0;
  Mask closers = 0;
  Mask ends = 1;
  Mask padding = 0;
  Mask special = 0;
  Mask escaped = 0;
  Mask respelt = 0;
};

/// Always inlined, so that each caller pays only for the masks that it reads. `kWhole` says that the text fills it.
template <bool kEscapes, bool kWhole = false>
HWY_INLINE Block classify(std::string_view text, size_t at, const Syntax& syntax, Carries& carries) {
  const char* const block = &text[at];
  const Mask valid = kWhole || text.size() - at >= kBlockBytes ? ~Mask{0} : (Mask{1} << (text.size() - at)) - 1;
  const Mask escapes = kEscapes ? match(block, syntax.escape.value_or(0)) & valid : 0;
  const Mask escaped = kEscapes ? after_odd_runs(escapes, carries.escaped) : 0;
  const Mask quotes = syntax.quote ? match(block, *syntax.quote) & valid & ~escaped : 0;
  const Mask text_returns = kEscapes && syntax.returns_are_text ? match(block, '\r') : 0;
  const Mask returns = match(block, '\r') & valid & ~text_returns;
  const Mask feeds = match(block, '\n') & valid;
  const Mask high = match(block, '\x80', '\x80') & valid;
  if (!kEscapes && syntax.delimiter == ',' && syntax.quote == '"' && !syntax.spaced &&
      (quotes | returns | carries.inside | carries.returns | carries.closers | carries.padding | carries.special) ==
          0) {
    const Mask ends = (match(block, ',') & valid) | feeds;  // most blocks hold nothing else of note
    carries.ends = ends >> (kBlockBytes - 1);
    return {.ends = ends, .row_ends = feeds, .high = high};
  }

  const Mask inside = between_pairs(quotes, carries.inside) | (syntax.quote ? 0 : escaped);
  const Mask crlf_feeds = feeds & after(returns, carries.returns);
  const Mask line_ends = returns | (feeds & ~crlf_feeds);
  const Mask ends = ((match(block, syntax.delimiter) & valid) | line_ends) & ~inside;

  const Mask padding = crlf_feeds | (syntax.spaced ? match(block, ' ') : 0);
  const Mask firsts = ripple(after(ends, carries.ends), padding, carries.padding);
  const Mask openers = quotes & inside;
  const Mask after_closers = after(quotes & ~inside, carries.closers);
  const Mask doubled = openers & after_closers;
  const Mask stray = (openers & ~firsts & ~doubled) | (after_closers & ~quotes & ~ends);
  const Mask foreign = syntax.quote == '"' ? 0 : doubled | (match(block, '"') & ~ends);
  const Mask special = (match(block, ',') & ~ends & ~quotes) | (line_ends & inside) | doubled;

  return {.ends = ends,
          .row_ends = line_ends & ~inside,
          .quoted = after_closers & ends,
          .needs_quotes = ripple(special, ~ends, carries.special),
          .respelt = kEscapes ? ripple(escapes | foreign | text_returns, ~ends, carries.respelt) : 0,
          .irregular = (stray | (kEscapes ? 0 : foreign)) & valid,
          .inner_line_ends = line_ends & inside,
          .returns = returns,
          .high = high};
}

/// Writes `base` plus the position of each bit, and returns how many there are. May overwrite a block's worth.
HWY_INLINE size_t flatten(Mask mask, size_t base, uint32_t* out) {
  const size_t count = hwy::PopCount(mask);
  size_t done = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  const hn::ScalableTag<uint8_t> bytes;
  const hn::ScalableTag<uint32_t> words;
  const hn::Rebind<uint8_t, decltype(words)> quarter;
  const auto positions = hn::CompressBits(hn::Iota(bytes, 0), reinterpret_cast<const uint8_t*>(&mask));
  const auto bases = hn::Set(words, static_cast<uint32_t>(base));
  // Most blocks have no more than the first quarter, which need not go through memory.
  hn::StoreU(hn::Add(hn::PromoteTo(words, hn::LowerHalf(hn::LowerHalf(positions))), bases), words, out);
  HWY_ALIGN uint8_t stored[kBlockBytes];
  for (done = hn::Lanes(words); done < count; done += hn::Lanes(words)) {
    hn::Store(positions, bytes, stored);
    hn::StoreU(hn::Add(hn::PromoteTo(words, hn::Load(quarter, stored + done)), bases), words, out + done);
  }
#else
  // Writing twelve whatever the count costs less than mispredicting it.
  constexpr size_t kAlways = 12;
  do {
#pragma GCC unroll 12
    for (size_t i = 0; i < kAlways; ++i) {
      const Mask never_empty = mask | Mask{1} << (kBlockBytes - 1);
      out[done + i] = static_cast<uint32_t>(base + hwy::Num0BitsBelowLS1Bit_Nonzero64(never_empty));
      mask &= mask - 1;
    }
    done += kAlways;
  } while (done < count);
#endif
  return count;
}

/// Lists where cells start in canonical text, and gathers what would show that it is not canonical.
struct StartFinder {
  template <bool kWhole>
  HWY_INLINE void add(std::string_view text, size_t at, uint32_t* starts) {
    const Block block = classify<false, kWhole>(text, at, Syntax{}, carries);
    count += flatten(block.ends, at + 1, starts + count);
    faults |= block.irregular | (block.quoted ^ block.needs_quotes) | block.inner_line_ends | block.returns;
    rows += hwy::PopCount(block.row_ends);
    high |= block.high;
  }

  Carries carries;
  size_t count = 1;
  size_t rows = 0;
  Mask faults = 0;
  Mask high = 0;
};

/// Writes over what `starts` holds and grows it by steps, so that a reused vector is hardly zero-filled at all.
template <bool kChecked>
HWY_INLINE std::optional<CanonicalScan> scan_starts(std::string_view text, std::vector<uint32_t>& starts) {
  constexpr size_t kStepBytes = 2 * kKiB;
  StartFinder finder;
  for (size_t at = 0; at < text.size();) {
    const size_t step_end = std::min(text.size(), at + kStepBytes);
    starts.resize(std::max(starts.size(), finder.count + (step_end - at) + kBlockBytes));
    uint32_t* const out = starts.data();
    for (; at + kBlockBytes <= step_end; at += kBlockBytes) finder.add<true>(text, at, out);
    if (at < step_end) finder.add<false>(text, std::exchange(at, step_end), out);
    if (kChecked && finder.faults != 0) return std::nullopt;
  }
  starts.resize(finder.count);
  starts.front() = 0;
  return CanonicalScan{.rows = finder.rows, .ascii = finder.high == 0};
}

void find_starts(std::string_view text, std::vector<uint32_t>& starts) { scan_starts<false>(text, starts); }

void scan_canonical(std::string_view text, std::vector<uint32_t>& starts, std::optional<CanonicalScan>& scan) {
  scan = scan_starts<true>(text, starts);
}

template <bool kEscapes>
HWY_INLINE void scan_blocks(std::string_view text, const Syntax& syntax, FieldScan& scan) {
  Carries carries;
  size_t fields = 0;
  uint32_t* inner_line_end = scan.inner_line_ends.data();
  for (size_t at = 0; at < text.size(); at += kBlockBytes) {
    const Block block = classify<kEscapes>(text, at, syntax, carries);
    const Mask regular = (block.irregular - 1) & ~block.irregular;
    fields += flatten(block.ends & regular, at, &scan.ends[fields]);
    scan.needs_quotes_bits[at / kBlockBytes] = block.needs_quotes;
    if constexpr (kEscapes) scan.respell_bits[at / kBlockBytes] = block.respelt;
    for (Mask left = block.inner_line_ends & regular; left != 0; left &= left - 1) {
      *inner_line_end++ = static_cast<uint32_t>(at) + static_cast<uint32_t>(std::countr_zero(left));
    }
    if (block.irregular != 0) break;
  }
  scan.fields = fields;
  *inner_line_end = std::numeric_limits<uint32_t>::max();
}

void scan_fields(std::string_view text, Syntax syntax, FieldScan& scan) {
  return syntax.escape ? scan_blocks<true>(text, syntax, scan) : scan_blocks<false>(text, syntax, scan);
}

void count_line_end_bytes(std::string_view text, size_t& count) {
  size_t found = 0;
  size_t at = 0;
  for (; at + kBlockBytes <= text.size(); at += kBlockBytes) {
    found += static_cast<size_t>(std::popcount(match(&text[at], '\n') | match(&text[at], '\r')));
  }
  count = found + static_cast<size_t>(std::ranges::count_if(text.substr(at), is_line_end));
}

}  // namespace
}  // namespace tenon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon {

HWY_EXPORT(find_starts);
HWY_EXPORT(scan_canonical);
HWY_EXPORT(scan_fields);
HWY_EXPORT(count_line_end_bytes);

size_t count_line_end_bytes(std::string_view text) {
  size_t count = 0;
  HWY_DYNAMIC_DISPATCH(count_line_end_bytes)(text, count);
  return count;
}

void find_starts(std::string_view text, std::vector<uint32_t>& starts) {
  HWY_DYNAMIC_DISPATCH(find_starts)(text, starts);
}

std::optional<CanonicalScan> scan_canonical(std::string_view text, std::vector<uint32_t>& starts) {
  std::optional<CanonicalScan> scan;
  HWY_DYNAMIC_DISPATCH(scan_canonical)(text, starts, scan);
  return scan;
}

void scan_fields(std::string_view text, const Syntax& syntax, FieldScan& scan) {
  HWY_DYNAMIC_DISPATCH(scan_fields)(text.substr(0, FieldScan::kMaxBytes), syntax, scan);
}

}  // namespace tenon
#endif
