#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/flow/stage.hpp"

namespace tenon {

/// The first stage of any flow: cuts a chunk into batches, checks its types, adds its computed columns and applies the
/// source's `where`.
///
/// A malformed row stays, with its cells as they were read. An excluded one is only counted.
class Scan final : public Stage {
 public:
  Scan(const Mapping& mapping, const BoundSource& source, const BatchLimits& limits);

  /// `chunk` and `file` must outlast the batches.
  void start(const Chunk& chunk, std::string_view file);

  [[nodiscard]] Batch* next(bool /*alone*/) override { return next_after(nullptr); }
  /// The next batch, once `prepare` has had it. If that throws TooMuchText, it gets fewer of the same rows.
  [[nodiscard]] Batch* next_after(const std::function<void(Batch&)>& prepare);
  [[nodiscard]] bool done() const override { return row_ == end_; }

  /// In this chunk so far.
  [[nodiscard]] uint64_t excluded() const { return excluded_; }

 private:
  [[nodiscard]] size_t next_count() const;
  void fill(uint32_t count);
  void check(std::span<const Slot> slots);
  void check_centuries(Slot slot);
  void compute();
  void exclude(Evaluator& where);

  const Mapping& mapping_;
  const BoundSource& source_;
  BatchLimits limits_;
  std::optional<Evaluator> where_;
  std::vector<Evaluator> computed_;
  Rows widened_;  // the batch's rows with their computed cells
  Batch batch_;

  const Chunk* chunk_ = nullptr;
  std::string_view file_;
  uint32_t row_ = 0;
  uint32_t end_ = 0;
  size_t most_rows_ = 0;
  uint64_t excluded_ = 0;
  std::vector<uint32_t> rows_;
  std::vector<Failure> failures_;
};

}  // namespace tenon
