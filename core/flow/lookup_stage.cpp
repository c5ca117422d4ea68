#include "core/flow/lookup_stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/names.hpp"

namespace tenon {

LookupStage::LookupStage(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state,
                         const BatchLimits& limits, Role role, Stage& upstream)
    : lookup_(lookup),
      state_(state),
      limits_(limits),
      recalls_(role == Role::recall),
      stops_at_ambiguity_(!recalls_ && !mapping.catches(Fate::ambiguous)),
      reads_message_(!recalls_ && mapping.reads(SlotInfo::What::message)),
      upstream_(upstream),
      reader_(lookup, state.domain),
      rewriter_(mapping, lookup, state),
      null_payload_(null_payload(lookup)),
      output_(mapping, limits) {
  const Marks* const marks = role == Role::whole ? state.marks_if_any() : nullptr;
  if (state.index) {
    from_index_.emplace(mapping, state.rules(lookup), state.domain, limits, *state.index, marks);
  } else {
    from_answers_.emplace(state.rules(lookup), answers_, marks);
  }
}

void LookupStage::start() {
  portions_.reset();
  input_ = nullptr;
  rows_before_ = 0;
  fanned_ = 0;
  counts_ = {};
}

bool LookupStage::pull(bool alone) {
  if (portions_.empty() && !portions_.refill(upstream_.next(alone))) return false;
  input_ = &portions_.take([&](Batch& batch) {
    if (recalls_) return batch.select_live(live_);
    reader_.read(batch);
    if (from_index_) find(batch);
  });
  row_ = 0;
  probe_ = 0;
  return true;
}

void LookupStage::find(Batch& batch) {
  const Cutting which = state_.rules(lookup_).matches_by_key_alone() ? Cutting::longest : Cutting::all;
  from_index_->start(rewriter_.rewrite(batch, reader_, which));
  if (PrefixCutter* const cutter = rewriter_.cutter(); cutter != nullptr && which == Cutting::longest) {
    from_index_->retry_misses([&](size_t cut) { return cutter->shorten(cut, batch.arena); });
  }
}

Batch* LookupStage::next(bool alone) {
  if (state_.table && state_.table->is_numbered()) return next_by_number(alone);
  while (input_ != nullptr || pull(alone)) {
    const bool from_start = row_ == 0 && fanned_ == 0;
    const bool stalled = !(from_index_ ? fill(*from_index_, alone) : fill(*from_answers_, alone));

    const size_t input_rows = input_->size();
    Batch* const batch =
        parents_.empty() ? nullptr : &finish(from_start && row_ == input_rows && parents_.size() == input_rows);
    if (row_ == input_rows) {
      rows_before_ += input_rows;
      input_->drop_long_text();
      input_ = nullptr;
    }
    if (batch != nullptr || stalled) return batch;
  }
  return nullptr;
}

Batch* LookupStage::next_by_number(bool alone) {
  if (portions_.empty() && !portions_.refill(upstream_.next(alone))) return nullptr;
  Batch& batch = portions_.take([&](Batch& portion) { reader_.read_operands(portion); });
  const LookupTable& lookup = *state_.table;
  const OperandReader& key = reader_.first_key_part();
  Batch::Table& table = batch.tables[lookup_.table];
  table.look_at({.columns = &lookup.columns()});
  table.indexes.assign(batch.size(), 0);
  size_t matched = 0;
  for (const uint32_t row : reader_.rows()) {
    const uint32_t found = key.value(row).is_null() ? 0 : lookup.row_with(key.value(row).integer());
    table.indexes[row] = found;
    matched += static_cast<size_t>(found != 0);
  }
  counts_.probes += matched;
  counts_.matched += matched;

  rejects_.clear();
  misses_.assign(batch.size(), Miss::none);
  for (size_t i = 0; matched < reader_.rows().size() && i < reader_.rows().size(); ++i) {
    const uint32_t row = reader_.rows()[i];
    if (table.indexes[row] == 0) note_miss(row, row, key.value(row).is_null() ? Miss::null_key : Miss::no_key);
  }
  settle_misses(batch);
  batch.drop_long_text();
  return &batch;
}

// Lists results until the input or a limit is reached. Returns false if it stopped at a probe that must run alone.
template <typename Chooser>
bool LookupStage::fill(Chooser& chooser, bool alone) {
  chooser.release_payloads();
  rejects_.clear();
  parents_.resize(limits_.rows);
  chosen_.resize(limits_.rows);
  misses_.assign(limits_.rows, Miss::none);

  const std::span<const Batch::State> states = input_->states;
  const Selection probe_rows = recalls_ ? Selection(live_) : reader_.rows();
  const Match match = lookup_.spec.match;
  const PrefixCutter* const cutter = rewriter_.cutter();
  uint32_t row = row_;
  size_t count = 0;
  bool stalled = false;
  for (size_t bytes = 0; row < states.size() && count < limits_.rows && bytes < limits_.bytes;) {
    std::string_view payload = null_payload_.view();
    if (fanned_ > 0) {
      if (!chooser.next_candidate(payload)) {
        if (watcher_ != nullptr && fanned_ > 1) watcher_->fanned_out(last_probe(row), fanned_);
        fanned_ = 0;
        ++row;
        continue;
      }
      counts_.several += static_cast<uint64_t>(++fanned_ == 2);
    } else if (probe_ < probe_rows.size() && probe_rows[probe_] == row) {
      Choice choice;
      stalled = !(cutter != nullptr ? chooser.choose_longest(*cutter, probe_, rows_before_ + row, alone, choice)
                                    : chooser.choose(probe_, rows_before_ + row, alone, choice));
      if (stalled) break;
      ++probe_;
      if (choice.failed || (choice.several && match == Match::one)) {
        note_stop(row, count, choice.failed, chooser.fault());
      } else if (choice.miss != Miss::none) {
        note_miss(row, count, state_.plan ? state_.plan->reason(choice.miss, state_.has_rows) : choice.miss);
      } else {
        ++counts_.probes;
        ++counts_.matched;
        counts_.several += static_cast<uint64_t>(choice.several);
        payload = choice.payload;
        fanned_ = static_cast<uint64_t>(match == Match::all);
      }
    } else if (states[row].fate == Fate::delivered) {
      note_miss(row, count, Miss::null_key);
    }
    parents_[count] = row;
    chosen_[count++] = payload;
    bytes += states[row].bytes + payload.size();
    row += static_cast<uint32_t>(fanned_ == 0);
  }
  row_ = row;
  parents_.resize(count);
  misses_.resize(count);
  return !stalled;
}

void LookupStage::note_miss(uint32_t row, size_t result, Miss miss) {
  ++counts_.probes;
  ++counts_.missed[miss];
  misses_[result] = miss;
  if (watcher_ != nullptr) watcher_->missed(last_probe(row), miss);
  if (miss == Miss::no_key && !recalls_ && counts_.missed_keys.size() < kSampleKeys) {
    counts_.missed_keys.push_back(reader_.describe_key(row));
  }
}

void LookupStage::note_stop(uint32_t row, size_t result, bool failed, const ProbeFault& fault) {
  ++counts_.probes;
  Reject& reject = rejects_.emplace_back(Reject{static_cast<uint32_t>(result), Fate::error, {}});
  if (failed) {
    reject.message = fmt::format("against {}, {}", state_.lines.place(fault.ordinals[0]), fault.failure);
    return;
  }
  ++counts_.matched;
  ++counts_.several;
  reject.fate = Fate::ambiguous;
  if (watcher_ != nullptr) watcher_->ambiguous(last_probe(row), fault.ordinals);
  if (!reads_message_ && (!stops_at_ambiguity_ || watcher_ != nullptr)) return;
  reject.message = fmt::format(
      "lookup {} has more than one row for {}, such as {} and {}. Set match to \"first\", \"last\" or \"all\"",
      quote(lookup_.source.name), reader_.describe(row), state_.lines.place(fault.ordinals[0]),
      state_.lines.place(fault.ordinals[1]));
}

Batch& LookupStage::finish(bool in_place) {
  Batch& batch = in_place ? *input_ : output_;
  if (!in_place) batch.gather(*input_, parents_, lookup_.table - 1);
  const std::span<const std::string_view> chosen(chosen_.data(), batch.size());
  for (size_t row = 0; row < chosen.size(); ++row) batch.states[row].bytes += chosen[row].size();
  Batch::Table& table = batch.tables[lookup_.table];
  table.indexes.resize(batch.size());
  if (state_.table) {
    table.look_at({.columns = &state_.table->columns()});
    std::ranges::transform(chosen, table.indexes.begin(), [null = null_payload_.data()](std::string_view payload) {
      return payload.data() == null ? 0 : LookupTable::row_of(payload);
    });
  } else {
    table.look_at(payloads_.set(chosen, lookup_));
    std::iota(table.indexes.begin(), table.indexes.end(), 0);
  }
  settle_misses(batch);
  return batch;
}

void LookupStage::settle_misses(Batch& batch) {
  batch.tables[lookup_.table].misses.swap(misses_);
  if (lookup_.rejects_misses()) batch.reject_misses(lookup_.table);
  for (Reject& reject : rejects_) batch.reject(reject.row, reject.fate, lookup_.table, std::move(reject.message));
}

}  // namespace tenon
