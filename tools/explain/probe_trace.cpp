#include "tools/explain/probe_trace.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/flow/samples.hpp"

namespace tenon {
namespace {

/// The lookup with match = "all", and with its rules only as far as `last`.
BoundLookup with_rules(BoundLookup lookup, StagedMatcher::Rule last) {
  lookup.spec.match = Match::all;
  if (lookup.range) lookup.range->within.reset();
  // The records of an as-of lookup have no end, so as intervals they all contain any later time.
  if (last < StagedMatcher::Rule::latest_start && lookup.as_of()) {
    lookup.range->to = lookup.range->from;
    lookup.range->as_of = AsOf::from;
  }
  if (last < StagedMatcher::Rule::condition) lookup.condition.reset();
  return lookup;
}

std::vector<uint64_t> ordinals_of(const Answer& answer) {
  std::vector<uint64_t> ordinals;
  ordinals.reserve(answer.candidates.size());
  for (const Record record : answer.candidates) ordinals.push_back(record.ordinal());
  std::ranges::sort(ordinals);
  return ordinals;
}

}  // namespace

StagedMatcher::Variant::Variant(const Mapping& mapping, BoundLookup rules, Kind domain, const BatchLimits& limits)
    : lookup(std::move(rules)), index(search_of(lookup), {}), matcher(mapping, lookup, domain, limits, nullptr) {}

const Answer& StagedMatcher::Variant::ask(const Probes& probes, std::string_view page, uint64_t count) {
  index.reset(std::array{count});
  index.build(0, std::array{page});
  matcher.start(index, probes);
  return *matcher.answer(0, true);
}

StagedMatcher::StagedMatcher(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits)
    : all_rules_(mapping, with_rules(lookup, Rule::latest_start), domain, limits),
      up_to_condition_(mapping, with_rules(lookup, Rule::condition), domain, limits),
      range_only_(mapping, with_rules(lookup, Rule::range), domain, limits) {}

StagedMatcher::Survivors StagedMatcher::match(const Probes& probes, std::string_view page, uint64_t count) {
  const BoundLookup& lookup = all_rules_.lookup;
  const Answer& answer = all_rules_.ask(probes, page, count);
  Probes widest = probes;
  if (lookup.looks(AsOf::nearest)) widest.ats = {{kHighestPoint.major - 1, 0}};  // where every row has started
  const Answer& passing = lookup.as_of() ? up_to_condition_.ask(widest, page, count) : answer;
  const Answer& in_range = lookup.condition ? range_only_.ask(widest, page, count) : passing;
  return {.in_range = ordinals_of(in_range),
          .passing = ordinals_of(passing),
          .candidates = ordinals_of(answer),
          .in_order = answer.candidates,
          .failure = answer.failure == nullptr ? std::nullopt : std::optional(*answer.failure),
          .reached = answer.reached};
}

ProbeTrace::ProbeTrace(const Mapping& mapping, const BoundLookup& lookup, Kind domain, std::string_view probe,
                       std::span<const uint32_t> columns, const Takings& takings, size_t limit)
    : lookup_(lookup), ruler_(lookup, domain), takings_(takings), columns_(columns), limit_(limit) {
  probe_.append(probe);
  std::string_view page = probe_.view();
  std::array<Position, 1> position;
  read_probes(mapping, lookup, page, probes_, position);
}

void ProbeTrace::add_rows(StagedMatcher& matcher, const Chunk& chunk, const KeyedRows& rows) {
  for (const KeyedRows::Dropped& row : rows.dropped) {
    ++counts_[row.status];
    const uint64_t ordinal = chunk.first_ordinal + chunk.lines_before(row.index);
    note(row.status, {.ordinal = ordinal, .index = row.index, .row = {.message = row.message}});
  }
  if (!rows.kept.empty()) {
    const std::vector<ListedRow>& best = listed_as(RowStatus::candidate);
    Bytes page;
    for (const ListedRow& candidate : best) page.append(candidate.record);
    for (const KeyedRows::Kept& row : rows.kept) page.append({row.record.bytes(), row.bytes});
    const StagedMatcher::Survivors survivors = matcher.match(probes_, page.view(), best.size() + rows.kept.size());
    reached_ |= survivors.reached;
    keep_best(survivors, rows);

    for (const auto& [index, record, bytes] : rows.kept) {
      const RowStatus status = status_of(survivors, record);
      ++counts_[status];
      if (status == RowStatus::candidate) {
        taken_ += static_cast<uint64_t>(takings_.is_others(record.ordinal()));
        continue;
      }
      ListedRow listed{.ordinal = record.ordinal(), .index = index};
      if (status == RowStatus::ended) listed.bound = record.until();
      if (status == RowStatus::not_started || status == RowStatus::superseded) listed.bound = record.from();
      if (survivors.failure && survivors.failure->ordinal == listed.ordinal) {
        note(RowStatus::condition_error,
             {.ordinal = listed.ordinal, .index = index, .row = {.message = excerpt(survivors.failure->message)}});
      }
      note(status, std::move(listed));
    }
  }
  for (std::vector<ListedRow>& list : listed_) {
    for (ListedRow& listed : list) copy_cells(chunk, listed);
  }
}

RowStatus ProbeTrace::status_of(const StagedMatcher::Survivors& survivors, Record record) const {
  const auto is_in = [&](const std::vector<uint64_t>& list) {
    return std::ranges::binary_search(list, record.ordinal());
  };
  if (!is_in(survivors.in_range))
    return probes_.ats.front() < record.from() ? RowStatus::not_started : RowStatus::ended;
  if (!is_in(survivors.passing)) return RowStatus::condition_false;
  return is_in(survivors.candidates) ? RowStatus::candidate : RowStatus::superseded;
}

// The nearest misses come first, and otherwise the first in the file.
void ProbeTrace::note(RowStatus status, ListedRow listed) {
  const auto nearer = [&](const ListedRow& a, const ListedRow& b) {
    if (a.bound == b.bound) return a.ordinal < b.ordinal;
    if (lookup_.looks(AsOf::nearest)) return ruler_.prefers(a.bound, b.bound, probes_.ats.front());
    return (a.bound < b.bound) == (status == RowStatus::not_started);
  };
  std::vector<ListedRow>& list = listed_as(status);
  const auto at = std::ranges::upper_bound(list, listed, nearer);
  if (at == list.end() && list.size() == limit_) return;
  list.insert(at, std::move(listed));
  if (list.size() > limit_) list.pop_back();
}

// Keeps the best `limit_` candidates, in the order in which the match model would take them.
void ProbeTrace::keep_best(const StagedMatcher::Survivors& survivors, const KeyedRows& rows) {
  std::vector<ListedRow>& best = listed_as(RowStatus::candidate);
  std::vector<ListedRow> earlier = std::exchange(best, {});
  if (!earlier.empty() && !std::ranges::binary_search(survivors.candidates, earlier.front().ordinal)) {
    counts_[RowStatus::superseded] += std::exchange(counts_[RowStatus::candidate], 0);
    taken_ = 0;
    for (ListedRow& listed : std::exchange(earlier, {})) note(RowStatus::superseded, std::move(listed));
  }

  std::vector<Record> candidates(survivors.in_order.begin(), survivors.in_order.end());
  std::ranges::stable_partition(candidates, [&](Record record) { return takings_.own == record.ordinal(); });
  for (size_t i = 0; i < std::min(candidates.size(), limit_); ++i) {
    const Record record = candidates[lookup_.spec.match == Match::last ? candidates.size() - 1 - i : i];
    const uint64_t ordinal = record.ordinal();
    if (const auto known = std::ranges::find(earlier, ordinal, &ListedRow::ordinal); known != earlier.end()) {
      best.push_back(std::move(*known));
      continue;
    }
    const auto row = std::ranges::find(rows.kept, ordinal, [](const auto& kept) { return kept.record.ordinal(); });
    best.push_back({.ordinal = ordinal,
                    .index = row->index,
                    .bound = lookup_.range ? record.from() : Point{},
                    .record = std::string(row->record.bytes(), row->bytes),
                    .order = std::string(record.rank().substr(0, record.rank().size() - kOrdinalBytes))});
  }
}

void ProbeTrace::copy_cells(const Chunk& chunk, ListedRow& listed) const {
  const std::optional<uint32_t> index = std::exchange(listed.index, std::nullopt);
  if (!index) return;
  for (const uint32_t column : columns_) listed.row.cells.push_back(cell_excerpt(chunk.rows.cell(*index, column)));
}

size_t ProbeTrace::memory_bytes() const {
  size_t bytes = probe_.size();
  for (const std::vector<ListedRow>& list : listed_) {
    for (const ListedRow& listed : list) {
      bytes += kExcerptFootprint + 2 * listed.record.size() + listed.order.size();  // a record is copied to be matched
      for (const std::string& cell : listed.row.cells) bytes += 2 * (sizeof(std::string) + cell.size());
    }
  }
  return bytes;
}

void ProbeTrace::restate(RowStatus from, RowStatus to) {
  counts_[to] += std::exchange(counts_[from], 0);
  std::ranges::move(std::exchange(listed_as(from), {}), std::back_inserter(listed_as(to)));
}

bool ProbeTrace::settle() {
  const std::vector<ListedRow>& best = listed_as(RowStatus::candidate);
  if (!best.empty() && ruler_.has_limit() && ruler_.is_too_far(best.front().bound, probes_.ats.front())) {
    restate(RowStatus::candidate, RowStatus::too_far);
    reached_ |= Reached::kTooFar;
  }
  return counts_[RowStatus::candidate] != 0 || !listed_as(RowStatus::condition_error).empty();
}

void ProbeTrace::choose_matches() {
  if (std::vector<ListedRow>& failed = listed_as(RowStatus::condition_error); !failed.empty()) {
    failed.resize(1);
    std::erase_if(listed_as(RowStatus::condition_false),
                  [&](const ListedRow& row) { return row.ordinal == failed[0].ordinal; });
    --counts_[RowStatus::condition_false];
    ++counts_[RowStatus::condition_error];
    return;
  }
  const uint64_t count = counts_[RowStatus::candidate];
  if (count == 0 || (count > 1 && lookup_.spec.match == Match::one)) return;

  uint64_t winners = lookup_.spec.match == Match::all ? count : 1;
  if (lookup_.spec.match == Match::once) winners = takings_.own ? 1 : 0;
  counts_[RowStatus::taken] = taken_;
  counts_[RowStatus::matched] = winners;
  counts_[RowStatus::outranked] = count - winners - taken_;
  counts_[RowStatus::candidate] = 0;
  std::vector<ListedRow>& matched = listed_as(RowStatus::matched);
  for (ListedRow& candidate : std::exchange(listed_as(RowStatus::candidate), {})) {
    const bool wins = matched.size() < winners;
    const RowStatus loss = takings_.is_others(candidate.ordinal) ? RowStatus::taken : RowStatus::outranked;
    candidate.row.tied =
        !wins && loss == RowStatus::outranked && !matched.empty() && candidate.order == matched.front().order;
    listed_as(wins ? RowStatus::matched : loss).push_back(std::move(candidate));
  }
}

void ProbeTrace::finish(std::span<ProbeTrace> traces, const LineMap& lines, ExplainedProbe& explained) {
  uint8_t reached = 0;
  bool settled = false;
  for (ProbeTrace& trace : traces) {
    const bool found = trace.settle();
    reached |= trace.reached_;
    if (settled) {
      trace.restate(RowStatus::candidate, RowStatus::shorter_prefix);
      trace.listed_as(RowStatus::condition_error).clear();  // the run never comes to it
    }
    trace.choose_matches();
    settled |= found;
    explained.counts += trace.counts_;
  }
  if (!settled) explained.miss = miss_of(reached, traces.front().lookup_);
  if (explained.counts[RowStatus::taken] != 0 && explained.counts[RowStatus::matched] == 0)
    explained.miss = Miss::used_up;

  for (size_t status = 0; status < explained.counts.counts.size(); ++status) {
    const size_t most = explained.rows.size() + traces.front().limit_;
    for (ProbeTrace& trace : traces) {
      for (ListedRow& listed : trace.listed_[status]) {
        if (explained.rows.size() == most) break;
        listed.row.status = static_cast<RowStatus>(status);
        listed.row.place = lines.place(listed.ordinal);
        explained.rows.push_back(std::move(listed.row));
      }
    }
  }
}

}  // namespace tenon
