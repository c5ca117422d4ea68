#include "core/dimension/history.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/rows/cell.hpp"
#include "core/value/parse.hpp"

namespace tenon {
namespace {

/// As in a lookup, an empty or inverted interval is never in force.
bool is_empty(const Fact& version) { return version.from.point >= version.until.point; }

bool same_values(std::string_view a, std::string_view b, std::span<const Type> types) {
  return a == b ||
         std::ranges::all_of(types, [&](const Type& type) { return same_value(take_cell(a), take_cell(b), type); });
}

std::optional<Objection> find_overlap(std::span<const Fact* const> versions) {
  const Fact* before = nullptr;
  for (const Fact* const version : versions) {
    if (is_empty(*version)) continue;
    if (before != nullptr && version->from.point < before->until.point) {
      return Objection{Objection::Is::overlap, version, before};
    }
    before = version;
  }
  return std::nullopt;
}

}  // namespace

bool same_value(std::string_view a, std::string_view b, const Type& type) {
  if (a == b) return true;
  Arena arena;
  // The value of an inet lacks its mask, so its text is compared.
  if (type.kind == Kind::text || type.masked) return cell_text(a, arena) == cell_text(b, arena);
  const auto point = [&](std::string_view cell) {
    const Value value = parse_value(cell_text(cell, arena), type).value_or(Value());
    return value.is_null() ? std::nullopt : std::optional(to_point(value, type.kind, false));
  };
  return point(a) == point(b);
}

std::optional<Objection> History::merge(std::span<const Fact> facts, MergeCounts& counts) {
  const bool reserved = sort_facts(facts);
  const Fact* const in_force = closable();
  if (in_force != nullptr) ++counts.open_keys;
  if (changes_.empty()) {
    if (in_force == nullptr) return std::nullopt;
    ++counts.closed_keys;
    return close(*in_force);
  }

  if (changes_.front().fact->is == Fact::Is::mention) {
    if (existing_.empty() && !reserved) {
      add_version(*changes_.front().fact, rules_.open_end);
      changes_.front().effect = Effect::inferred;
    }
  } else if (existing_.empty() && reserved) {
    for (Change& change : changes_) change.effect = Effect::excluded;
  } else if (const std::optional<Objection> objection = apply_all()) {
    return objection;
  }
  for (const Change& change : changes_) ++counts.effects[change.effect];
  return std::nullopt;
}

bool History::sort_facts(std::span<const Fact> facts) {
  existing_.clear();
  changes_.clear();
  versions_.clear();
  kept_ = 0;
  latest_.reset();
  cut_end_ = nullptr;
  denied_ = false;
  newest_values_ = nullptr;
  for (const Fact& fact : facts) {
    if (fact.of_changes()) {
      changes_.push_back({&fact});
    } else if (fact.is != Fact::Is::reserved) {
      existing_.push_back(&fact);
    }
  }
  std::sort(existing_.begin(), existing_.end(), [](const Fact* a, const Fact* b) {
    if (a->from.point.major != b->from.point.major) return a->from.point.major < b->from.point.major;
    return std::tie(a->from.point, a->until.point, a->position) < std::tie(b->from.point, b->until.point, b->position);
  });
  // Of several changes at one time, the one that counts comes first.
  std::sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) {
    return std::tie(a.fact->from.point, b.fact->sequence, a.fact->position) <
           std::tie(b.fact->from.point, a.fact->sequence, b.fact->position);
  });
  return existing_.size() + changes_.size() != facts.size();
}

// A snapshot says nothing of a version that came after it. Where rows have times of their own, one that came at its
// very time may have done so. The start of a version that reaches back does not say when it came, but `changed_at` may.
const Fact* History::closable() const {
  if (!rules_.snapshot) return nullptr;
  const Point& time = rules_.snapshot->point;
  const auto found = std::ranges::find_if(existing_, [&](const Fact* version) {
    if (version->until.point <= time || version->is != Fact::Is::version) return false;
    const Point& from = version->from.point;
    const bool reaches_back = from == kLowestPoint || (rules_.first_from && from == rules_.first_from->point);
    const Point& came = reaches_back ? std::max(from, version->changed_at) : from;
    return rules_.dated ? came < time : came <= time;
  });
  return found == existing_.end() ? nullptr : *found;
}

std::optional<Objection> History::close(const Fact& missing) {
  if (const auto overlap = find_overlap(existing_)) return overlap;
  const Bound& time = rules_.snapshot.value();
  if (time.point < rules_.earliest) return Objection{Objection::Is::late_end, &missing};
  for (const Fact* const version : existing_) add_version(*version, version == &missing ? time : version->until);
  return std::nullopt;
}

std::optional<Objection> History::apply_all() {
  if (const auto overlap = find_overlap(existing_)) return overlap;
  Change* last = &changes_.front();
  for (Change& change : changes_) {
    const Fact& fact = *change.fact;
    if (!last->counts || last->fact->from.point != fact.from.point) {
      last = &change;
      change.counts = true;
      change.effect = apply(fact);
      // A stub is there because its real row is late.
      const bool is_news = change.effect != Effect::unchanged && change.effect != Effect::filled;
      if (is_news && fact.from.point < rules_.earliest) return Objection{Objection::Is::late, &fact};
    } else if (last->fact->sequence != fact.sequence) {
      change.effect = Effect::superseded;
    } else if (!say_the_same(*last->fact, fact)) {
      return Objection{Objection::Is::conflict, &fact, last->fact};
    }
  }
  if (const auto late = reopen(*last)) return late;
  advance_to(kHighestPoint);
  return overwrite();
}

Effect History::apply(const Fact& change) {
  const Point& time = change.from.point;
  const bool deletes = change.is == Fact::Is::deletion;
  // Another program may have dated its stub later than the real row.
  const bool awaited = existing_.size() == 1 && existing_.front()->is == Fact::Is::stub &&
                       (versions_.empty() || versions_.front().values == existing_.front());
  const Point reached = awaited ? std::max(time, existing_.front()->from.point) : time;
  Version* const in_force = advance_to(reached);
  if (deletes && (in_force == nullptr || in_force->values->is == Fact::Is::stub)) {
    denied_ = true;
    return Effect::unchanged;
  }
  if (in_force == nullptr) {
    const bool is_first = existing_.empty() && versions_.empty() && !denied_;
    add_version(change, cut_end_ != nullptr && time < cut_end_->point ? *cut_end_ : next_start());
    if (is_first && rules_.first_from && rules_.first_from->point < time) versions_.back().from = &*rules_.first_from;
    return Effect::opened;
  }
  if (in_force->values->is == Fact::Is::stub) {
    in_force->values = &change;
    if (denied_ || time < in_force->from->point) in_force->from = &change.from;
    return Effect::filled;
  }
  if (deletes) {
    cut_end_ = std::exchange(in_force->until, &change.from);
    return Effect::deleted;
  }
  if (same_values(in_force->values->tracked(), change.tracked(), rules_.tracked)) return Effect::unchanged;
  if (in_force->from->point == time) {
    in_force->values = &change;
    return Effect::corrected;
  }
  add_version(change, *std::exchange(in_force->until, &change.from));
  return Effect::changed;
}

// A key can come back to a snapshot with the time that it had when it left, and must be in force again all the same.
std::optional<Objection> History::reopen(Change& last) {
  if (!rules_.snapshot || last.fact->is != Fact::Is::change) return std::nullopt;
  const Bound& time = *rules_.snapshot;
  if (time.point <= last.fact->from.point || advance_to(time.point) != nullptr) return std::nullopt;
  if (time.point < rules_.earliest) return Objection{Objection::Is::late, last.fact};
  reopening_ = *last.fact;
  reopening_.from = time;
  add_version(reopening_, next_start());
  if (last.effect == Effect::unchanged) last.effect = Effect::opened;
  return std::nullopt;
}

// The last change with values has the last word on the type 1 columns, unless the dimension has newer news of the key.
std::optional<Objection> History::overwrite() {
  Change* newest = nullptr;
  for (Change& change : changes_) {
    if (change.counts && change.fact->is == Fact::Is::change) newest = &change;
  }
  if (newest == nullptr) return std::nullopt;
  const Point& time = newest->fact->from.point;

  const Fact* known = nullptr;  // the version that was overwritten last, or else started last
  bool outdated = false;
  for (const Fact* const version : existing_) {
    if (version->is == Fact::Is::stub) continue;
    if (known == nullptr || version->changed_at >= known->changed_at) known = version;
    const bool is_plan = time <= rules_.now && rules_.now < version->from.point;
    outdated = outdated || time < version->changed_at || (time < version->from.point && !is_plan);
  }
  const Fact& source = outdated ? *known : *newest->fact;
  newest_values_ = &source;
  const auto agree = [&](const Fact& a, const Fact& b) {
    return same_values(a.overwritten(), b.overwritten(), rules_.overwritten);
  };

  bool overwrites = false;
  for (Version& version : versions_) {
    const bool is_settled = version.origin->is == Fact::Is::version;
    if ((is_settled && outdated) || agree(*version.origin, source)) continue;
    version.overwritten = &source;
    overwrites = overwrites || is_settled;
  }
  for (Version& version : versions_) {
    if (overwrites || known == nullptr) {
      version.changed_at = &source;
    } else if (version.is_new() || version.is_filled()) {
      version.changed_at = known;
    }
  }
  for (Change& change : changes_) {
    if (change.effect != Effect::unchanged || change.fact->is != Fact::Is::change) continue;
    if (!agree(*change.fact, source) && (known == nullptr || !agree(*change.fact, *known))) {
      change.effect = Effect::superseded;
    }
  }

  if (!overwrites) return std::nullopt;
  if (!rules_.may_overwrite) return Objection{Objection::Is::undated, &source};
  if (newest->effect != Effect::unchanged) return std::nullopt;
  if (time < rules_.earliest) return Objection{Objection::Is::late, &source};
  newest->effect = Effect::overwritten;
  return std::nullopt;
}

Version* History::advance_to(const Point& time) {
  for (; kept_ < existing_.size() && existing_[kept_]->from.point <= time; ++kept_) {
    add_version(*existing_[kept_], existing_[kept_]->until);
  }
  return latest_ && time < versions_[*latest_].until->point ? &versions_[*latest_] : nullptr;
}

void History::add_version(const Fact& origin, const Bound& until) {
  if (origin.from.point < until.point) latest_ = versions_.size();
  versions_.push_back({&origin, &origin, &origin, &origin, &origin.from, &until});
}

// An empty version counts, since it records a key that was deleted as it began. An inverted one records nothing.
const Bound& History::next_start() const {
  for (const Fact* const version : std::span(existing_).subspan(kept_)) {
    if (version->from.point <= version->until.point) return version->from;
  }
  return rules_.open_end;
}

bool History::say_the_same(const Fact& a, const Fact& b) const {
  return a.is == b.is &&
         (a.is == Fact::Is::deletion || (same_values(a.tracked(), b.tracked(), rules_.tracked) &&
                                         same_values(a.overwritten(), b.overwritten(), rules_.overwritten)));
}

}  // namespace tenon
