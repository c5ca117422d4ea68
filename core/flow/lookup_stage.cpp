#include "core/flow/lookup_stage.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/base/names.hpp"

namespace tenon {

LookupStage::LookupStage(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state,
                         const BatchLimits& limits, bool marking, Stage& upstream)
    : lookup_(lookup),
      state_(state),
      limits_(limits),
      explains_ambiguity_(!mapping.catches(Fate::ambiguous) || mapping.reads(SlotInfo::What::message)),
      upstream_(upstream),
      reader_(lookup, state.domain),
      output_(mapping) {
  const Marks* const marks = marking && state.marks ? &*state.marks : nullptr;
  chooser_ = state.index ? choose_from_index(mapping, lookup, limits, *state.index, marks)
                         : choose_from_answers(lookup, answers_, marks);
  null_payload_.append(std::string(lookup.width - 1, ','));
}

void LookupStage::start() {
  input_ = nullptr;
  rows_before_ = 0;
  fanned_ = 0;
  counts_ = {};
}

bool LookupStage::pull(bool alone) {
  input_ = upstream_.next(alone);
  if (input_ == nullptr) return false;
  reader_.read(*input_);
  chooser_->start(reader_.probes());
  row_ = 0;
  probe_ = 0;
  return true;
}

Batch* LookupStage::next(bool alone) {
  while (input_ != nullptr || pull(alone)) {
    const bool from_start = row_ == 0 && fanned_ == 0;
    parents_.clear();
    misses_.clear();
    rejects_.clear();
    payloads_.reset(1);
    bytes_ = 0;
    bool stalled = false;
    while (!stalled && row_ < input_->size() && parents_.size() < limits_.rows && bytes_ < limits_.bytes) {
      stalled = !join_row(alone);
      if (lookup_.spec.match == Match::all) fan_out();
    }

    const size_t input_rows = input_->size();
    Batch* const batch =
        parents_.empty() ? nullptr : &finish(from_start && row_ == input_rows && parents_.size() == input_rows);
    if (row_ == input_rows) {
      rows_before_ += input_rows;
      input_ = nullptr;
    }
    if (batch != nullptr || stalled) return batch;
  }
  return nullptr;
}

// Emits a row's first result. Under `all` a match leaves `row_` where it is, for `fan_out` to go on with.
bool LookupStage::join_row(bool alone) {
  if (fanned_ > 0) return true;
  const Selection probe_rows = reader_.rows();
  if (probe_ < probe_rows.size() && probe_rows[probe_] == row_) {
    Choice choice;
    if (!chooser_->choose(probe_, rows_before_ + row_, alone, choice)) return false;
    ++probe_;
    settle(choice);
  } else if (input_->states[row_].fate == Fate::delivered) {
    settle({.miss = Miss::null_key});
  } else {
    emit(null_payload_.view(), Miss::none);
  }
  if (fanned_ == 0) ++row_;
  return true;
}

void LookupStage::settle(const Choice& choice) {
  ++counts_.probes;
  if (!choice.failure.empty()) {
    emit_reject(Fate::error, Miss::none,
                fmt::format("against {}, {}", state_.lines.place(choice.ordinals[0]), choice.failure));
    return;
  }
  if (choice.miss != Miss::none) {
    ++counts_.missed[choice.miss];
    if (choice.miss == Miss::no_key && counts_.missed_keys.size() < kSampleKeys) {
      counts_.missed_keys.push_back(reader_.describe_key(row_));
    }
    if (lookup_.rejects_misses()) {
      emit_reject(Fate::unmatched, choice.miss, {});
    } else {
      emit(null_payload_.view(), choice.miss);
    }
    return;
  }
  ++counts_.matched;
  counts_.several += static_cast<uint64_t>(choice.several);
  if (choice.several && lookup_.spec.match == Match::one) {
    emit_reject(Fate::ambiguous, Miss::none, explains_ambiguity_ ? ambiguity(choice) : std::string());
    return;
  }
  emit(choice.payload, Miss::none);
  if (lookup_.spec.match == Match::all) fanned_ = 1;
}

void LookupStage::fan_out() {
  while (fanned_ > 0 && parents_.size() < limits_.rows && bytes_ < limits_.bytes) {
    if (const std::optional<std::string_view> payload = chooser_->next_candidate()) {
      counts_.several += static_cast<uint64_t>(++fanned_ == 2);
      emit(*payload, Miss::none);
    } else {
      fanned_ = 0;
      ++row_;
    }
  }
}

void LookupStage::emit(std::string_view payload, Miss miss) {
  parents_.push_back(row_);
  misses_.push_back(miss);
  append_payload(payloads_, payload);
  bytes_ += input_->states[row_].bytes + payload.size();
}

void LookupStage::emit_reject(Fate fate, Miss miss, std::string message) {
  rejects_.push_back({static_cast<uint32_t>(parents_.size()), fate, std::move(message)});
  emit(null_payload_.view(), miss);
}

std::string LookupStage::ambiguity(const Choice& choice) const {
  return fmt::format(
      "lookup {} has more than one row for {}, such as {} and {}. Set match to \"first\", \"last\" or \"all\"",
      quote(lookup_.source.name), reader_.describe(row_), state_.lines.place(choice.ordinals[0]),
      state_.lines.place(choice.ordinals[1]));
}

Batch& LookupStage::finish(bool in_place) {
  Batch& batch = in_place ? *input_ : output_;
  if (!in_place) batch.gather(*input_, parents_, lookup_.table - 1);
  for (size_t row = 0; row < batch.size(); ++row) {
    batch.states[row].bytes += payloads_.starts[row + 1] - payloads_.starts[row];
  }
  finish_payloads(payloads_, lookup_);
  Batch::Table& table = batch.tables[lookup_.table];
  table.rows = &payloads_;
  table.places.resize(batch.size());
  std::iota(table.places.begin(), table.places.end(), 0);
  table.misses.swap(misses_);
  for (Reject& reject : rejects_) batch.reject(reject.row, reject.fate, lookup_.table, std::move(reject.message));
  return batch;
}

}  // namespace tenon
