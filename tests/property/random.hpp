#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace tenon::test {

/// Seeded choices. It avoids the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  [[nodiscard]] size_t below(size_t count) { return engine_() % count; }
  [[nodiscard]] bool chance(size_t percent) { return below(100) < percent; }

  template <typename Item>
  [[nodiscard]] Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  template <typename Items>
  [[nodiscard]] typename Items::value_type pick(const Items& items) {
    return items[below(items.size())];
  }
  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tenon::test
