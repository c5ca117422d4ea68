#include "tools/check/key_audit.hpp"

#include <utility>

#include "core/value/calendar.hpp"

namespace tenon {
namespace {

using calendar::kSecondsPerDay;

// Histories spell an open end as some day in 9999. This is the eve of that year, so that no zone matters.
constexpr int64_t kFarFutureSeconds = calendar::to_seconds(calendar::Date{calendar::kLastYear, 1, 1}) - kSecondsPerDay;
// Every miss is compared with the keys of its family. Real data has a handful, so a family is cut off at hundreds.
constexpr size_t kFamilyBytes = 4 * kKiB;

bool is_step(const Point& from, const Point& to, int64_t step) {
  return to.minor() == 0 && static_cast<Int128>(to.major) - from.major == step;
}

}  // namespace

KeyAudit::KeyAudit(const BoundLookup& lookup, Kind domain, TableStats& stats)
    : lookup_(lookup),
      timed_(is_time(domain)),
      inclusive_(lookup.spec.range && lookup.spec.range->inclusive),
      stats_(stats),
      near_keys_(lookup) {}

void KeyAudit::add(uint64_t family, const AuditEntry& entry) {
  if (family != family_ || entry.section() != section_ || entry.key != key_.view()) {
    finish();
    if (std::exchange(family_, family) != family) family_keys_.clear();
    section_ = entry.section();
    key_.clear();
    key_.append(entry.key);
  }
  if (entry.is < AuditEntry::Is::range_miss) extend_through(entry);
  switch (entry.is) {
    case AuditEntry::Is::row:
      if (!std::exchange(in_family_, true)) add_to_family(entry.ordinal, true);
      return lookup_.range && !lookup_.as_of() ? add_version(entry) : add_to_duplicates(entry);
    case AuditEntry::Is::ranked_row:
      return add_version(entry);
    case AuditEntry::Is::empty_row:
      if (entry.interval.from == entry.interval.until) versions_.empty = Row{entry.interval.until, entry.ordinal};
      if (!versions_.empty) versions_.empty = Row{.ordinal = entry.ordinal};
      return;
    case AuditEntry::Is::range_miss:
      return add_range_miss(entry);
    case AuditEntry::Is::key_miss:
      if (key_misses_++ == 0) first_miss_ = {kMainTable, entry.ordinal, std::string(entry.text)};
      return;
  }
}

void KeyAudit::finish() {
  if (duplicates_.count > 0) end_duplicates();
  if (key_misses_ > 0) end_key_misses();
  if (!in_family_ && versions_.empty) add_to_family(versions_.empty->ordinal, false);
  versions_ = {};
  in_family_ = false;
}

void KeyAudit::add_to_family(uint64_t ordinal, bool matchable) {
  stats_.near_rows += static_cast<uint64_t>(!family_keys_.empty());
  if (family_keys_.size() >= kFamilyBytes) return;
  char* const out = family_keys_.room(2 * kMaxVarintBytes + sizeof matchable + key_.size());
  family_keys_.end_at(put_string(put_fixed(put_varint(out, ordinal), matchable), key_.view()));
}

void KeyAudit::note_pair(FindingKind kind, Pair rows, uint64_t count) {
  stats_[kind].add(count, rows.first, [&] {
    return std::vector<RowRef>{{lookup_.table, rows.first}, {lookup_.table, rows.second}};
  });
}

void KeyAudit::add_to_duplicates(const AuditEntry& row) {
  if (duplicates_.count > 0 && row.interval.from != duplicates_.from) end_duplicates();
  const Row own{.ordinal = row.ordinal, .digest = row.digest};
  if (++duplicates_.count == 1) {
    duplicates_.from = row.interval.from;
    duplicates_.first = duplicates_.first_of_rank = own;
    rank_ = row.rank;
    return;
  }
  if (duplicates_.count == 2) duplicates_.second = row.ordinal;
  duplicates_.alike &= row.digest == duplicates_.first.digest;

  // Only the rank that wins matters, unless a condition can rule its rows out.
  const bool any_rank = lookup_.condition.has_value();
  const Match match = lookup_.spec.match;
  if (row.rank != rank_) {
    rank_ = row.rank;
    duplicates_.first_of_rank = own;
    duplicates_.top_rank = false;
    if (match == Match::last && !any_rank) duplicates_.tie.reset();
  } else if (row.digest != duplicates_.first_of_rank.digest && !duplicates_.tie &&
             (any_rank || match == Match::last || duplicates_.top_rank)) {
    duplicates_.tie = Pair(duplicates_.first_of_rank.ordinal, row.ordinal);
  }
}

void KeyAudit::end_duplicates() {
  const Duplicates group = std::exchange(duplicates_, {});
  if (group.count > 1 && (lookup_.range || !lookup_.row_key.empty())) {
    note_pair(FindingKind::duplicate_keys, {group.first.ordinal, group.second}, group.count);
    stats_.alike_duplicates += static_cast<uint64_t>(group.alike);
  }
  if (group.tie && picks_one(lookup_.spec)) note_pair(FindingKind::order_dependent, *group.tie);
}

void KeyAudit::add_version(const AuditEntry& row) {
  if (row.is == AuditEntry::Is::row) check_bounds(row);
  ++versions_.count;

  const bool differs = row.digest != versions_.longest.digest;
  const Row& other = differs ? versions_.longest : versions_.longest_other;
  const bool all_tie = row.is == AuditEntry::Is::ranked_row || lookup_.order.empty();
  if (row.interval.from < other.until && all_tie && picks_one(lookup_.spec) && !std::exchange(versions_.tied, true)) {
    note_pair(FindingKind::order_dependent, {other.ordinal, row.ordinal});
  }

  Row own{row.interval.until, row.ordinal, row.digest};
  if (own.until > versions_.longest.until) std::swap(own, versions_.longest);
  if (differs && own.until > versions_.longest_other.until) versions_.longest_other = own;
}

void KeyAudit::check_bounds(const AuditEntry& row) {
  const auto& [from, until] = row.interval;
  if (until == kHighestPoint || (timed_ && until.major >= kFarFutureSeconds)) {
    if (versions_.open) return note_pair(FindingKind::open_versions, {*versions_.open, row.ordinal});
    versions_.open = row.ordinal;
  }
  const Point& end = versions_.longest.until;
  if (versions_.count == 0 || from == end) return;

  const Pair rows(versions_.longest.ordinal, row.ordinal);
  if (from < end) {
    note_pair(FindingKind::overlaps, rows);
    stats_.shared_ends += static_cast<uint64_t>(end == from.next() || (timed_ && is_step(from, end, kSecondsPerDay)));
  } else if (!inclusive_ || end.minor() != 1 || !is_step(end, from, 1)) {  // through 5 and from 6 leave nothing out
    note_pair(FindingKind::gaps, rows);
    stats_.single_steps +=
        static_cast<uint64_t>(is_step(end, from, 1) || (timed_ && is_step(end, from, kSecondsPerDay)));
  }
}

void KeyAudit::extend_through(const AuditEntry& row) {
  const Point& until = row.interval.until;
  const Point end = row.last_day == 0 ? until.next() : Point{until.major + row.last_day, 0};
  if (end > versions_.furthest.until) versions_.furthest = {.until = end, .ordinal = row.ordinal};
}

void KeyAudit::add_range_miss(const AuditEntry& miss) {
  const Row& last = versions_.furthest;
  if (miss.interval.from >= last.until) return;
  stats_[FindingKind::near_end].add(1, miss.ordinal, [&] {
    return std::vector<RowRef>{{kMainTable, miss.ordinal}, {lookup_.table, last.ordinal}};
  });
}

void KeyAudit::end_key_misses() {
  const uint64_t count = std::exchange(key_misses_, 0);
  const auto note_beside = [&](FindingKind kind, uint64_t row) {
    stats_[kind].add(count, first_miss_.ordinal, [&] {
      return std::vector<RowRef>{first_miss_, {lookup_.table, row}};
    });
  };

  std::optional<NearKeys::Difference> least;
  uint64_t nearest = 0;
  for (const char* in = family_keys_.data(); in != family_keys_.data() + family_keys_.size();) {
    const uint64_t ordinal = get_varint(in);
    const bool matchable = get_fixed<bool>(in);
    const std::string_view key = get_string(in);
    if (key == key_.view()) return note_beside(FindingKind::hollow_keys, ordinal);
    const auto difference = matchable ? near_keys_.compare(key_.view(), key) : std::nullopt;
    if (!difference || (least && least->kind <= difference->kind)) continue;
    least = difference;
    nearest = ordinal;
  }
  stats_[FindingKind::missing_keys].add_row(
      kMainTable, first_miss_.ordinal, [&] { return first_miss_.text; }, count);
  if (!least) return;
  stats_.numeric_parts |= least->numeric_parts;
  note_beside(least->kind, nearest);
}

}  // namespace tenon
