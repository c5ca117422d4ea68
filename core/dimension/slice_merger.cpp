#include "core/dimension/slice_merger.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tenon {
namespace {

// A key's records lie far apart. This is about as many loads as a core keeps in flight.
constexpr size_t kRecordsAhead = 16;

}  // namespace

void MergeOutcome::add(const MergeOutcome& other) {
  counts += other.counts;
  survey.add(other.survey);
  if (other.refusal && (!refusal || other.refusal->before(*refusal))) refusal = other.refusal;
  has_stepped_hand_over = has_stepped_hand_over || other.has_stepped_hand_over;
  has_other_hand_over = has_other_hand_over || other.has_other_hand_over;
}

SliceMerger::SliceMerger(const MergeSetting& setting, Hasher hasher)
    : setting_(setting), hasher_(hasher), history_(setting.rules), writer_(setting) {}

Bytes& SliceMerger::start() {
  records_.clear();
  entries_.clear();
  facts_.clear();
  patches_.clear();
  edits_.clear();
  additions_.clear();
  outcome_ = {};
  return records_;
}

size_t SliceMerger::memory_bytes() const {
  constexpr size_t kGrowth = 2;  // a buffer that grows is briefly there twice
  constexpr size_t kBytesPerFact = sizeof(Fact) + sizeof(Version) + sizeof(History::Change);
  return records_.size() + entries_.size() * kBytesPerEntry +
         kGrowth *
             (patches_.size() + (edits_.size() + additions_.size()) * sizeof(Patched) + facts_.size() * kBytesPerFact);
}

bool SliceMerger::group_by_key(size_t memory) {
  const size_t most_entries =
      std::min<size_t>((memory - std::min(memory, records_.size())) / kBytesPerEntry, INT32_MAX);
  for (const char* in = records_.data(); in != records_.data() + records_.size();) {
    if (entries_.size() == most_entries) return false;
    Entry& entry = entries_.emplace_back();
    entry.record = in;
    entry.tag = static_cast<uint32_t>(hasher_(get_string(in)));
    static_cast<void>(get_string(in));
  }
  const auto key_of = [](const Entry& entry) {
    const char* in = entry.record;
    return get_string(in);
  };
  slots_.assign(kSlotsPerEntry * entries_.size(), {});
  const auto home_of = [&](const Entry& entry) { return slot_of(entry.tag, slots_.size()); };
  ends_.clear();
  for (uint32_t index = 0; index < entries_.size(); ++index) {
    if (index + kRecordsAhead < entries_.size()) __builtin_prefetch(&slots_[home_of(entries_[index + kRecordsAhead])]);
    Entry& entry = entries_[index];
    size_t at = home_of(entry);
    while (slots_[at].entry != 0 &&
           (slots_[at].tag != entry.tag || key_of(entries_[slots_[at].entry - 1]) != key_of(entry))) {
      if (++at == slots_.size()) at = 0;
    }
    if (slots_[at].entry == 0) {
      slots_[at] = {entry.tag, index + 1};
      entry.key = static_cast<uint32_t>(ends_.size());
      ends_.push_back(0);
    }
    entry.key = entries_[slots_[at].entry - 1].key;
    ++ends_[entry.key];
  }
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), uint32_t{0});
  grouped_.resize(entries_.size());
  for (const Entry& entry : entries_) grouped_[ends_[entry.key]++] = entry.record;
  return true;
}

bool SliceMerger::merge(size_t memory) {
  if (!group_by_key(memory)) return false;
  size_t index = 0;
  for (const uint32_t end : ends_) {
    size_t count = 0;
    for (; index < end; ++index) {
      if (index + kRecordsAhead < grouped_.size()) __builtin_prefetch(grouped_[index + kRecordsAhead]);
      if (count == facts_.size()) {
        facts_.emplace_back();
        if (memory_bytes() > memory) return false;
      }
      const char* in = grouped_[index];
      static_cast<void>(get_string(in));
      Fact& fact = facts_[count++];
      fact.read(get_string(in));
      if (fact.of_changes() && !setting_.rules.dated) fact.from = setting_.at;
      if (fact.is == Fact::Is::mention && count > 1) {
        ++outcome_.counts.effects[Effect::unchanged];
        --count;
      }
    }
    if (!merge_key(std::span(facts_).first(count), memory)) return false;
  }

  const auto before = [](const Patched& a, const Patched& b) {
    return std::tie(a.position.chunk, a.position.row, a.offset) < std::tie(b.position.chunk, b.position.row, b.offset);
  };
  for (std::vector<Patched>* const rows : {&edits_, &additions_}) {
    if (!std::ranges::is_sorted(*rows, before)) std::ranges::sort(*rows, before);
  }
  outcome_.counts.edited_rows = edits_.size();
  outcome_.counts.added_rows = additions_.size();
  return true;
}

bool SliceMerger::merge_key(std::span<const Fact> facts, size_t memory) {
  const std::optional<Objection> objection = history_.merge(facts, outcome_.counts);
  if (!outcome_.has_other_hand_over) note_hand_overs();
  if (objection) {
    outcome_.add({.refusal = Refusal(*objection)});
    return true;
  }
  if (std::ranges::none_of(history_.versions(), &Version::is_touched)) return true;
  writer_.start(history_);
  for (const Version& version : history_.versions()) {
    const std::string_view patch = writer_.next(version);
    if (patch.empty() && !version.is_new()) continue;
    (version.is_new() ? additions_ : edits_).push_back({version.origin->position, patches_.size()});
    patches_.end_at(put_string(patches_.room(kMaxVarintBytes + patch.size()), patch));
    note_bounds(version);
    if (memory_bytes() > memory) return false;
  }
  return true;
}

void SliceMerger::note_hand_overs() {
  const Fact* before = nullptr;
  for (const Fact* const version : history_.existing()) {
    if (version->from.point > version->until.point || setting_.timeline == nullptr) continue;
    if (before != nullptr) {
      const bool is_stepped = setting_.timeline->is_one_step(before->until.point, version->from.point);
      (is_stepped ? outcome_.has_stepped_hand_over : outcome_.has_other_hand_over) = true;
    }
    before = version;
  }
}

void SliceMerger::note_bounds(const Version& version) {
  Survey& survey = outcome_.survey;
  const auto note = [&](const Bound& bound) { survey.note_bound(bound.point, bound.cell, setting_.rules.now); };
  if (version.is_new() || version.from != &version.origin->from) note(*version.from);
  if (version.changed_at->of_changes() && setting_.dates_overwrites) note(version.changed_at->from);
  if (version.until == &setting_.rules.open_end) survey.note_open_end(version.until->cell);
  if (!version.until->is_end) note(*version.until);
}

void SliceMerger::write(std::span<const Patched> rows, AnswerPageWriter out) const {
  for (const Patched& row : rows) {
    const char* in = patches_.data() + row.offset;
    out.add(row.position.chunk,
            {.row = row.position.row, .is = AnswerEntry::Is::candidate, .rank = {}, .value = get_string(in)});
  }
  out.flush();
}

}  // namespace tenon
