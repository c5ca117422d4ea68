#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/hash.hpp"
#include "core/dimension/patch.hpp"
#include "core/dimension/refusal.hpp"
#include "core/join/answer_pages.hpp"

namespace tenon {

/// What merging some keys has shown, beyond their patches.
struct MergeOutcome {
  MergeCounts counts;
  Survey survey;  ///< Of the bounds that were written.
  std::optional<Refusal> refusal;
  /// Whether some version starts one step after the one before it ends, and whether some other does not.
  bool has_stepped_hand_over = false;
  bool has_other_hand_over = false;

  void add(const MergeOutcome& other);
};

/// Merges one slice after another: all the facts of some keys. One thread's.
class SliceMerger {
 public:
  /// What a slice takes for each of its records, and for each of their bytes, unless type 1 values fan out.
  static constexpr size_t kBytesPerRecord = 96;
  static constexpr size_t kBytesPerByte = 2;

  /// A row to edit or to add, by the position of its origin.
  struct Patched {
    Position position;
    size_t offset;  ///< Of its patch.
  };

  SliceMerger(const MergeSetting& setting, Hasher hasher);

  /// Starts an empty slice, and returns the buffer for its records. Those of the changes come first, in order.
  [[nodiscard]] Bytes& start();
  /// Returns false, with nothing to write, if that would take more than `memory`.
  [[nodiscard]] bool merge(size_t memory);

  [[nodiscard]] const MergeOutcome& outcome() const { return outcome_; }
  [[nodiscard]] std::span<const Patched> edits() const { return edits_; }
  [[nodiscard]] std::span<const Patched> additions() const { return additions_; }
  /// Writes the patches of either.
  void write(std::span<const Patched> rows, AnswerPageWriter out) const;

 private:
  struct Entry {
    const char* record;
    uint32_t tag;  // from its key's hash
    uint32_t key;  // keys are numbered as they first appear
  };
  struct Slot {
    uint32_t tag = 0;
    uint32_t entry = 0;  // one more than the index of a key's first; 0 for none
  };
  static constexpr size_t kSlotsPerEntry = 2;
  // A list that grows is briefly there twice.
  static constexpr size_t kBytesPerEntry =
      2 * (sizeof(Entry) + sizeof(uint32_t)) + kSlotsPerEntry * sizeof(Slot) + sizeof(const char*);

  [[nodiscard]] size_t memory_bytes() const;
  [[nodiscard]] bool group_by_key(size_t memory);
  [[nodiscard]] bool merge_key(std::span<const Fact> facts, size_t memory);
  void note_hand_overs();
  void note_bounds(const Version& version);

  const MergeSetting& setting_;
  Hasher hasher_;
  History history_;
  PatchWriter writer_;
  Bytes records_;
  std::vector<Entry> entries_;
  std::vector<Slot> slots_;
  std::vector<const char*> grouped_;  // the records, key by key
  std::vector<uint32_t> ends_;        // by key, where its records end there
  std::vector<Fact> facts_;
  Bytes patches_;
  std::vector<Patched> edits_;
  std::vector<Patched> additions_;
  MergeOutcome outcome_;
};

}  // namespace tenon
