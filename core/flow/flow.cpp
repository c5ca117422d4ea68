#include "core/flow/flow.hpp"

#include <algorithm>
#include <numeric>

#include "core/flow/lookup_scan.hpp"
#include "core/flow/lookup_stage.hpp"
#include "core/flow/scan.hpp"

namespace tenon {
namespace {

class MainFlow final : public Flow {
 public:
  MainFlow(const Mapping& mapping, std::span<const LookupState* const> states, const BatchLimits& limits)
      : scan_(mapping, mapping.main, limits) {
    const bool marking = std::ranges::count(states, nullptr) == 0;
    for (size_t index = 0; index < states.size(); ++index) {
      if (states[index] == nullptr) continue;
      const BoundLookup& lookup = mapping.lookups[index];
      const bool recalls = std::ranges::any_of(lookup.needs, [&](TableId table) { return !states[table - 1]; });
      const auto role = marking   ? LookupStage::Role::whole
                        : recalls ? LookupStage::Role::recall
                                  : LookupStage::Role::part;
      stages_.push_back(std::make_unique<LookupStage>(mapping, lookup, *states[index], limits, role, *last_));
      last_ = stages_.back().get();
    }
  }

  void start(const Chunk& chunk, std::string_view file) override {
    rows_ = chunk.size() + chunk.sieved;
    blank_lines_ = chunk.blank_lines;
    scan_.start(chunk, file);
    for (const auto& stage : stages_) stage->start();
  }

  Batch* next(bool alone) override { return last_->next(alone); }
  [[nodiscard]] bool done() const override { return last_->done(); }

  AnswerStream* answers(size_t lookup) override {
    for (const auto& stage : stages_) {
      if (stage->lookup().table == lookup + 1) return &stage->answers();
    }
    return nullptr;
  }

  void count(Ledger& ledger) const override {
    ledger.main.read += rows_;
    ledger.main.blank_lines += blank_lines_;
    ledger.main.fates[Fate::excluded] += scan_.excluded();
    for (const auto& stage : stages_) ledger.lookups[stage->lookup().table - 1].add(stage->counts());
  }

  void watch(Watcher& watcher) override {
    for (const auto& stage : stages_) stage->watch(watcher);
  }

 private:
  Scan scan_;
  std::vector<std::unique_ptr<LookupStage>> stages_;
  Stage* last_ = &scan_;
  uint64_t rows_ = 0;
  uint64_t blank_lines_ = 0;
};

class TailFlow final : public Flow {
 public:
  TailFlow(const Mapping& mapping, size_t lookup, const LookupState& state, const BatchLimits& limits)
      : lookup_(mapping.lookups[lookup]),
        state_(state),
        scan_(mapping, lookup_, limits),
        payloads_(mapping.lookups.size()),
        batch_(mapping, limits) {
    null_main_.reset(mapping.main.schema.size());
    null_main_.append_null_row();
    batch_.tables[kMainTable].look_at({.rows = &null_main_});
    for (const BoundLookup& other : mapping.lookups) {
      const std::string_view null = null_payloads_.emplace_back(null_payload(other)).view();
      batch_.tables[other.table].look_at(payloads_[other.table - 1].set({&null, 1}, other));
    }
  }

  void start(const Chunk& chunk, std::string_view file) override {
    file_ = file;
    rows_ = 0;
    scan_.start(chunk, file, state_.domain);
  }

  Batch* next(bool /*alone*/) override {
    arena_.clear();
    unmatched_.clear();
    while (unmatched_.empty() && scan_.next()) {
      for (const uint32_t row : scan_.rows()) {
        if (state_.marks->has(scan_.ordinal(row))) continue;
        char* const start = arena_.allocate(scan_.payload_bytes(row));
        unmatched_.emplace_back(start, scan_.put_payload(start, row));
      }
    }
    const size_t count = unmatched_.size();
    if (count == 0) return nullptr;
    rows_ += count;

    batch_.reset(nullptr, file_);
    batch_.states.resize(count);
    for (Batch::Table& table : batch_.tables) {
      table.indexes.assign(count, 0);
      table.misses.assign(count, Miss::none);
    }
    Batch::Table& own = batch_.tables[lookup_.table];
    own.look_at(payloads_[lookup_.table - 1].set(unmatched_, lookup_));
    std::iota(own.indexes.begin(), own.indexes.end(), 0);
    return &batch_;
  }

  [[nodiscard]] bool done() const override { return scan_.done(); }
  AnswerStream* answers(size_t /*lookup*/) override { return nullptr; }
  void count(Ledger& ledger) const override { ledger.lookups[lookup_.table - 1].lookup_only += rows_; }

 private:
  const BoundLookup& lookup_;
  const LookupState& state_;
  LookupScan scan_;
  Rows null_main_;
  std::vector<Bytes> null_payloads_;
  std::string_view file_;
  uint64_t rows_ = 0;
  Arena arena_;
  std::vector<std::string_view> unmatched_;
  std::vector<Payloads> payloads_;  // by lookup: a row of nulls, or for its own the unmatched rows
  Batch batch_;
};

}  // namespace

std::unique_ptr<Flow> main_flow(const Mapping& mapping, std::span<const LookupState* const> states,
                                const BatchLimits& limits) {
  return std::make_unique<MainFlow>(mapping, states, limits);
}

std::unique_ptr<Flow> tail_flow(const Mapping& mapping, size_t lookup, const LookupState& state,
                                const BatchLimits& limits) {
  return std::make_unique<TailFlow>(mapping, lookup, state, limits);
}

std::vector<size_t> lookups_before(const Mapping& mapping, size_t lookup, const std::vector<bool>& answered) {
  // Only its key tells whether a probe that has no answer was null.
  const auto tells_miss = [&](size_t index) {
    return std::ranges::any_of(mapping.slots, [&](const SlotInfo& slot) {
      return slot.what == SlotInfo::What::miss && slot.table == index + 1;
    });
  };
  // Slices mark or take what they are asked for, and fan-out renumbers rows. So exactly the real rows must arrive.
  bool all_earlier = mapping.lookups[lookup].has_tail() || mapping.lookups[lookup].spec.match == Match::once;
  std::vector<bool> needed(lookup + 1);
  needed[lookup] = true;
  std::vector<size_t> found;
  for (size_t index = lookup + 1; index-- > 0;) {
    all_earlier |= index < lookup && mapping.lookups[index].spec.match == Match::all;
    if (!all_earlier && !needed[index]) continue;
    if (index < lookup) found.insert(found.begin(), index);
    if (index < lookup && answered[index] && !tells_miss(index)) continue;
    for (const TableId table : mapping.lookups[index].needs) needed[table - 1] = true;
  }
  return found;
}

}  // namespace tenon
