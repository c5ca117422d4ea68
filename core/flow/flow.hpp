#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/flow/stage.hpp"
#include "core/join/answer_pages.hpp"
#include "core/join/lookup_state.hpp"

namespace tenon {

/// Gives the rows of one chunk after another, ready for the outputs. Each thread needs its own.
class Flow : public Stage {
 public:
  /// The chunk and `file`, its part's name, must outlast the batches.
  virtual void start(const Chunk& chunk, std::string_view file) = 0;

  /// Where the chunk's answers from a spilled lookup must be put; null for a lookup that the flow does not probe.
  [[nodiscard]] virtual AnswerStream* answers(size_t lookup) = 0;

  /// Adds what the flow has counted in this chunk.
  virtual void count(Ledger& ledger) const = 0;

  /// Tells `watcher`, which must outlast the flow's work, of the probes that it makes from now on.
  virtual void watch(Watcher& /*watcher*/) {}
};

/// The main flow through each lookup whose state is not null. Only with all of them does it mark candidates.
[[nodiscard]] std::unique_ptr<Flow> main_flow(const Mapping& mapping, std::span<const LookupState* const> states,
                                              const BatchLimits& limits);

/// The tail of a right or full join: the rows of the lookup's source that were never a candidate.
[[nodiscard]] std::unique_ptr<Flow> tail_flow(const Mapping& mapping, size_t lookup, const LookupState& state,
                                              const BatchLimits& limits);

/// The earlier lookups that a pass must run to make the probes of `lookup`, numbered as the whole flow numbers them.
///
/// Such a pass also probes for rows that a lookup it left out would reject. Nothing reads those answers.
/// A lookup that is `answered` in scratch usually needs none before it, since its answers are found by position.
[[nodiscard]] std::vector<size_t> lookups_before(const Mapping& mapping, size_t lookup,
                                                 const std::vector<bool>& answered);

}  // namespace tenon
