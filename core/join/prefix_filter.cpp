#include "core/join/prefix_filter.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/ascii.hpp"
#include "core/join/network_key.hpp"

namespace tenon {
namespace {

/// Every bit of the result depends on all of `word`, and 0 stays 0.
uint64_t mix(uint64_t word) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  const UInt128 product = UInt128{word} * kOdd;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

/// Where the filter keeps one prefix: it sets `bits` in one of its words.
struct Spot {
  uint64_t word;
  uint64_t bits;
};

/// For the first `length` bytes of `text`, which is at least 1.
inline Spot text_spot(const char* text, size_t length, size_t words) {
  uint64_t hash = length;
  for (; length > ascii::kWordBytes; length -= ascii::kWordBytes, text += ascii::kWordBytes) {
    hash = mix(hash ^ ascii::load(text));
  }
  hash = mix(hash ^ ascii::load(text) << (8 * (ascii::kWordBytes - length)));
  return {hash >> 20 & (words - 1), uint64_t{1} << (hash >> 58) | uint64_t{1} << (hash >> 52 & 63)};
}

/// Think of all networks as a binary tree, whose root is the network of no bits. One word of the filter has a bit for
/// each of the 63 nodes in six levels of it, so an address meets few words. The top of the tree has words of its own,
/// as far as they go, and so lets nothing through that no row has.
class Subtree {
 public:
  static constexpr unsigned kLevels = 6;

  /// The first level of the subtrees that have networks of so many `bits`, which is at least 1.
  [[nodiscard]] static unsigned top_for(size_t bits) {
    return static_cast<unsigned>((bits - 1) / kLevels * kLevels + 1);
  }

  Subtree() = default;
  /// The one that the way to `network` goes through. Nodes are numbered as in a heap: a 1, and then their bits.
  Subtree(const NetworkKey& network, unsigned top, size_t words) {
    const UInt128 root = (UInt128{1} << 127 | network.bits() >> 1) >> (127 - top);
    const uint64_t hash = mix(mix(static_cast<uint64_t>(root >> 64)) ^ (static_cast<uint64_t>(root) & -words));
    word_ = (static_cast<uint64_t>(root) + (hash >> 20)) & (words - 1);
    turn_ = static_cast<int>(hash >> 58);
    leaf_ = 1U << (kLevels - 1) | static_cast<unsigned>(network.bits() << top >> (128 - (kLevels - 1)));
  }

  [[nodiscard]] uint64_t word() const { return word_; }
  [[nodiscard]] Spot spot(unsigned level) const { return {word_, std::rotl(uint64_t{1} << node(level), turn_)}; }

  /// A bit for each level at which the node on the way is set.
  [[nodiscard]] unsigned levels_in(const uint64_t* words) const {
    const uint64_t nodes = std::rotr(words[word_], turn_);
    unsigned levels = 0;
    for (unsigned level = 0; level < kLevels; ++level) levels |= (nodes >> node(level) & 1) << level;
    return levels;
  }

 private:
  [[nodiscard]] unsigned node(unsigned level) const { return leaf_ >> (kLevels - 1 - level); }

  uint64_t word_ = 0;
  int turn_ = 0;  // subtrees that share a word are rotated apart
  unsigned leaf_ = 0;
};

/// Calls `test(i, locate(i))` for each `i` below `count`, but locates several first, so that their cache misses
/// overlap.
template <typename Locate, typename Test>
void in_blocks(size_t count, Locate locate, Test test) {
  std::array<decltype(locate(0)), 64> places{};
  for (size_t first = 0; first < count; first += places.size()) {
    const size_t size = std::min(places.size(), count - first);
    for (size_t i = 0; i < size; ++i) places[i] = locate(first + i);
    for (size_t i = 0; i < size; ++i) test(first + i, places[i]);
  }
}

}  // namespace

size_t prefix_length(std::string_view prefix, bool network) {
  return network && !prefix.empty() ? NetworkKey(prefix).length() + 1U : prefix.size();
}

void PrefixFilter::add(std::string_view prefix) const {
  const size_t length = prefix_length(prefix, networks_);
  lengths_.mark(length);
  if (length <= (networks_ ? 1 : 0)) return;  // only one prefix has that length
  const auto network_spot = [&](unsigned bits) {
    const unsigned top = Subtree::top_for(bits);
    return Subtree(NetworkKey(prefix), top, word_count()).spot(bits - top);
  };
  const Spot spot =
      networks_ ? network_spot(static_cast<unsigned>(length) - 1) : text_spot(prefix.data(), length, word_count());
  std::atomic_ref(words_.as<uint64_t>()[spot.word]).fetch_or(spot.bits, std::memory_order_relaxed);
}

void PrefixFilter::sift(std::span<const std::string_view> values, std::span<const uint8_t> lengths,
                        std::span<PrefixLengths> found) const {
  return networks_ ? sift_networks(values, lengths, found) : sift_texts(values, lengths, found);
}

void PrefixFilter::sift_texts(std::span<const std::string_view> texts, std::span<const uint8_t> lengths,
                              std::span<PrefixLengths> found) const {
  const uint64_t* const words = words_.as<uint64_t>();
  const size_t count = word_count();
  for (const uint8_t length : lengths) {
    const auto locate = [=](size_t i) {
      const Spot spot = texts[i].size() < length ? Spot{} : text_spot(texts[i].data(), length, count);
      __builtin_prefetch(words + spot.word);
      return spot;
    };
    in_blocks(texts.size(), locate, [=](size_t i, Spot spot) {
      found[i].add_if(length, spot.bits != 0 && (words[spot.word] & spot.bits) == spot.bits);
    });
  }
}

void PrefixFilter::sift_networks(std::span<const std::string_view> keys, std::span<const uint8_t> lengths,
                                 std::span<PrefixLengths> found) const {
  const uint64_t* const words = words_.as<uint64_t>();
  const size_t count = word_count();
  for (size_t i = 0; i < keys.size() && has_length(1); ++i) found[i].add_if(1, !keys[i].empty());
  for (auto length = std::ranges::upper_bound(lengths, 1); length != lengths.end();) {
    const unsigned top = Subtree::top_for(*length - 1U);
    unsigned used = 0;  // the levels that rows have
    for (; length != lengths.end() && *length - 1U < top + Subtree::kLevels; ++length)
      used |= 1U << (*length - 1U - top);
    const auto locate = [=](size_t i) {
      const Subtree subtree = keys[i].empty() ? Subtree() : Subtree(NetworkKey(keys[i]), top, count);
      __builtin_prefetch(words + subtree.word());
      return subtree;
    };
    in_blocks(keys.size(), locate, [=](size_t i, const Subtree& subtree) {
      const size_t longest = prefix_length(keys[i], true);
      if (longest <= top) return;
      const unsigned reached = (1U << std::min<size_t>(longest - top, Subtree::kLevels)) - 1;
      found[i].add_from(top + 1, static_cast<uint8_t>(subtree.levels_in(words) & used & reached));
    });
  }
}

}  // namespace tenon
