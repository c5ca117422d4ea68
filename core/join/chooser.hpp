#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/join/answer_pages.hpp"
#include "core/join/matcher.hpp"

namespace tenon {

/// What a probe came to, once every slice has been heard.
struct Choice {
  Miss miss = Miss::none;
  bool several = false;                ///< Not set under `all`.
  std::string_view payload;            ///< Of the match; under `all`, of the first. Padded.
  std::string_view failure;            ///< The condition's message, if it failed; nothing else then counts.
  std::array<uint64_t, 2> ordinals{};  ///< Of the row that failed, or under `one` of the first two of several.
};

/// Applies a lookup's match model to the answers of its slices, wherever those come from.
class Chooser {
 public:
  virtual ~Chooser() = default;

  virtual void start(const Probes& probes) = 0;

  /// Decides the next probe, made by the chunk's row number `row`. Returns false if that needs to run `alone`.
  /// What the choice points to lasts until the next call of any of these.
  [[nodiscard]] virtual bool choose(size_t probe, uint64_t row, bool alone, Choice& choice) = 0;

  /// Under `all`, the payloads of the candidates after the first.
  [[nodiscard]] virtual std::optional<std::string_view> next_candidate() = 0;
};

/// For a lookup that is one slice in memory.
[[nodiscard]] std::unique_ptr<Chooser> choose_from_index(const Mapping& mapping, const BoundLookup& lookup,
                                                         const BatchLimits& limits, const SliceIndex& index,
                                                         const Marks* marks);

/// For a lookup whose slices have already answered.
[[nodiscard]] std::unique_ptr<Chooser> choose_from_answers(const BoundLookup& lookup, AnswerStream& answers,
                                                           const Marks* marks);

}  // namespace tenon
