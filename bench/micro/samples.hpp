#pragma once

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace tenon::micro {

/// About as many rows as the engine works on at once.
inline constexpr size_t kBatchRows = 1024;

/// A number below `limit` that depends only on `index`, in no pattern that a processor can predict.
[[nodiscard]] inline uint64_t draw(uint64_t index, uint64_t limit) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  const uint64_t spread = (index + 1) * kOdd;
  return (((spread ^ (spread >> 32)) * kOdd) >> 16) % limit;
}

[[nodiscard]] inline std::string key_text(uint64_t number) { return fmt::format("K{:010}", number); }

[[nodiscard]] inline std::string int_text(uint64_t row) { return std::to_string(draw(row, 10'000'000)); }

[[nodiscard]] inline std::string decimal_text(uint64_t row) {
  return fmt::format("{}.{:02}", draw(row, 10'000), row % 100);
}

[[nodiscard]] inline std::string date_text(uint64_t row) {
  return fmt::format("{}-{:02}-{:02}", 2000 + draw(row, 29), 1 + draw(row, 12), 1 + row % 28);
}

[[nodiscard]] inline std::string timestamp_text(uint64_t row) {
  return fmt::format("{} {:02}:{:02}:{:02}", date_text(row), draw(row, 23), draw(row, 59), row % 60);
}

/// A row of five cells in canonical text, with its line end. One in ten has a quoted cell.
[[nodiscard]] inline std::string row_text(uint64_t row) {
  return fmt::format("{},{},{},{},{}\n", key_text(row), int_text(row), timestamp_text(row), decimal_text(row),
                     draw(row, 10) == 0 ? R"("Lane, Mill")" : "Mill Lane");
}

/// Reports a rate, where each iteration handled `count` items or bytes.
inline void count_items(benchmark::State& state, size_t count) {
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(count));
}
inline void count_bytes(benchmark::State& state, size_t count) {
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(count));
}

}  // namespace tenon::micro
