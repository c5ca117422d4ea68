#include "tests/property/model_lookup.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/property/tables.hpp"

namespace tenon::test {
namespace {

constexpr double kOpenStart = -std::numeric_limits<double>::infinity();

bool is_time(const std::string& text) { return text.starts_with("2024-01-"); }
bool is_date(const std::string& text) { return is_time(text) && text.find(':') == std::string::npos; }

/// A generated number, address or time, on a line. Times count in days.
double place(const std::string& text) {
  if (text.starts_with("10.0.0.")) return std::stod(text.substr(text.rfind('.') + 1));
  if (!is_time(text)) return std::stod(text);
  return std::stod(text.substr(8, 2)) + (is_date(text) ? 0 : std::stod(text.substr(11, 2)) / 24);
}

int mask_of(const std::string& network) {
  const size_t slash = network.find('/');
  return slash == std::string::npos ? 32 : std::stoi(network.substr(slash + 1));
}

void replace(std::string& text, const std::string& from, const std::string& to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

/// Knows only the letters that generated keys use.
std::string fold(std::string text, Compare compare) {
  if (compare == Compare::exact) return text;
  text.erase(text.find_last_not_of(' ') + 1);
  text.erase(0, text.find_first_not_of(' '));
  replace(text, "e\u0301", "\u00e9");
  if (compare == Compare::ignore_case) {
    replace(text, "\u00c9", "\u00e9");
    replace(text, "A", "a");
  }
  return text;
}

/// Whether a key compares by value. The expression for `n` is always another table's `n`.
bool is_numeric_key(const Job& job, const LookupSpec& lookup, const std::string& column,
                    const std::string& expression) {
  if (column != "n") return column == "v" || column == "w";
  const auto types_it = [&](const SourceSpec& source) {
    return (&source == &lookup.source || expression == source.name + ".n") && !type_of(source, "n").empty();
  };
  return types_it(job.main) || std::ranges::any_of(job.lookups, types_it, &LookupSpec::source);
}

}  // namespace

ModelLookup::ModelLookup(const Scenario& scenario, const LookupSpec& spec) : scenario_(scenario), spec_(spec) {
  const Table& table = scenario.tables.at(spec.source.name);
  ledger_ = {.name = spec.source.name, .rows = table.rows.size(), .blank_lines = table.blank_lines};
  for (const TableRow& row : table.rows) {
    if (row.malformed) {
      if (!spec.skip_malformed) throw Stopped();
      ++ledger_.malformed;
    } else if (!passes(spec.source.where, row.cells, {})) {
      ++ledger_.excluded;
    } else {
      rows_.push_back({&row.cells});
      if (spec.range && has_ended(row.cells, start(row.cells))) ++ledger_.empty_intervals;
    }
  }
}

ModelLookup::Answer ModelLookup::probe(const Resolve& earlier) {
  std::vector<std::string> key;
  key.reserve(spec_.key.size());
  for (const auto& [column, expression] : spec_.key) key.push_back(scenario_.meanings.at(expression)(earlier));
  for (const auto& [column, expression] : spec_.prefix) key.push_back(scenario_.meanings.at(expression)(earlier));
  const std::string at = spec_.range ? scenario_.meanings.at(spec_.range->at)(earlier) : "";
  ++ledger_.probes;

  Rows rows;
  for (Row& row : rows_) rows.push_back(&row);
  Answer answer{.miss = apply_key_and_range(rows, key, at)};
  if (answer.miss == Miss::none) answer.miss = apply_to_longest(rows, at, earlier);
  std::ranges::stable_sort(rows, [&](const Row* a, const Row* b) { return goes_before(*a->cells, *b->cells); });
  const bool several = rows.size() > 1;
  if (answer.miss == Miss::none && spec_.match == Match::once) {
    std::erase_if(rows, [](const Row* row) { return row->matched; });
    rows.resize(std::min<size_t>(rows.size(), 1));
    if (rows.empty()) answer.miss = Miss::used_up;
    for (Row* row : rows) row->matched = true;
  }
  if (answer.miss != Miss::none) {
    ++ledger_.missed[answer.miss];
    return answer;
  }
  ++ledger_.matched;
  if (several) ++ledger_.several;

  for (const Row* row : rows) answer.candidates.push_back(row->cells);
  return answer;
}

Miss ModelLookup::apply_key_and_range(Rows& rows, const std::vector<std::string>& key, const std::string& at) const {
  const auto keep = [&rows](const auto& test) {
    std::erase_if(rows, [&](const Row* row) { return !test(*row->cells); });
    return !rows.empty();
  };
  const auto any = [&rows](const auto& test) {
    return std::ranges::any_of(rows, [&](const Row* row) { return test(*row->cells); });
  };

  const bool null_key =
      std::ranges::any_of(key, [&](const std::string& part) { return fold(part, spec_.compare).empty(); });
  if ((null_key && !spec_.nulls_match) || (spec_.range && at.empty())) return Miss::null_key;
  if (!keep([&](const Record& row) { return has_key(row, key); })) return Miss::no_key;
  if (spec_.range && spec_.range->as_of == AsOf::next) {
    const auto is_ahead = [&](const Record& row) { return start(row) == kOpenStart || start(row) >= place(at); };
    if (!keep(is_ahead)) return Miss::after_last;
  } else if (spec_.range && spec_.range->as_of == AsOf::from) {
    const auto started = [&](const Record& row) { return has_started(row, place(at)); };
    const auto not_ended = [&](const Record& row) { return !has_ended(row, place(at)); };
    if (!keep([&](const Record& row) { return !has_ended(row, start(row)); })) return Miss::no_key;
    if (!any(started)) return Miss::before_first;
    if (!any(not_ended)) return Miss::after_last;
    if (!keep(started) || !keep(not_ended)) return Miss::gap;
  }
  return Miss::none;
}

Miss ModelLookup::apply_to_longest(Rows& rows, const std::string& at, const Resolve& earlier) const {
  std::map<int, Rows, std::greater<>> by_length;
  for (Row* row : rows) by_length[prefix_length(*row->cells)].push_back(row);
  bool too_far = false;
  for (const auto& [length, alike] : by_length) {
    rows = alike;
    const Miss miss = apply_condition(rows, at, earlier);
    if (miss == Miss::none) return miss;
    too_far |= miss == Miss::too_far;
  }
  return too_far ? Miss::too_far : Miss::condition;
}

// The rows that pass have been candidates, even if the condition fails on another.
Miss ModelLookup::apply_condition(Rows& rows, const std::string& at, const Resolve& earlier) const {
  bool failed = false;
  std::erase_if(rows, [&](const Row* row) {
    try {
      return !passes(spec_.condition, *row->cells, earlier);
    } catch (const Failed&) {
      failed = true;
      return true;
    }
  });
  Miss miss = rows.empty() ? Miss::condition : Miss::none;
  if (!rows.empty() && spec_.range && spec_.range->to.empty()) miss = keep_closest(rows, place(at));
  for (Row* row : rows) row->matched |= spec_.match != Match::once;
  if (failed) throw Failed();
  return miss;
}

Miss ModelLookup::keep_closest(Rows& rows, double at) const {
  const auto closeness = [&](const Row* row) {
    return std::pair(std::abs(start(*row->cells) - at), start(*row->cells));
  };
  const auto best = closeness(std::ranges::min(rows, {}, closeness));
  const std::string& within = spec_.range->within;
  const bool too_far = !within.empty() && best.first > std::stod(within) / (within.ends_with('h') ? 24 : 1);
  std::erase_if(rows, [&](const Row* row) { return too_far || closeness(row) != best; });
  return too_far ? Miss::too_far : Miss::none;
}

// A row with no prefix ranks below all others.
int ModelLookup::prefix_length(const Record& row) const {
  if (spec_.prefix.empty()) return 0;
  const std::string& column = spec_.prefix.front().first;
  const std::string prefix = fold(row.at(column), spec_.compare);
  if (prefix.empty()) return -1;
  return column == "net" ? mask_of(prefix) : static_cast<int>(prefix.size());
}

bool ModelLookup::has_prefix(const Record& row, const std::string& value) const {
  const std::string& column = spec_.prefix.front().first;
  const std::string prefix = fold(row.at(column), spec_.compare);
  if (prefix.empty()) return spec_.nulls_match;
  if (column != "net") return fold(value, spec_.compare).starts_with(prefix);
  if (value.empty() || prefix.starts_with("::") || value.starts_with("::")) return prefix == value;
  if (mask_of(prefix) == 0 || mask_of(prefix) > mask_of(value)) return mask_of(prefix) == 0;
  const double offset = place(value) - place(prefix);
  return offset >= 0 && offset < 1 << (32 - mask_of(prefix));
}

bool ModelLookup::has_key(const Record& row, const std::vector<std::string>& key) const {
  for (size_t part = 0; part < spec_.key.size(); ++part) {
    const auto& [column, expression] = spec_.key[part];
    const std::string wanted = fold(key[part], spec_.compare);
    const std::string held = fold(row.at(column), spec_.compare);
    const bool by_value = !wanted.empty() && !held.empty() && is_numeric_key(scenario_.job, spec_, column, expression);
    if (by_value ? place(wanted) != place(held) : wanted != held) return false;
  }
  return spec_.prefix.empty() || has_prefix(row, key.back());
}

double ModelLookup::start(const Record& row) const {
  const std::string& from = spec_.range->from;
  return from.empty() || row.at(from).empty() ? kOpenStart : place(row.at(from));
}

bool ModelLookup::has_started(const Record& row, double at) const { return start(row) <= at; }

bool ModelLookup::has_ended(const Record& row, double at) const {
  const std::string end = spec_.range->to.empty() ? "" : row.at(spec_.range->to);
  if (end.empty()) return false;
  if (!spec_.range->inclusive) return at >= place(end);
  return is_date(end) ? at >= place(end) + 1 : at > place(end);
}

bool ModelLookup::passes(const std::string& test, const Record& row, const Resolve& earlier) const {
  const auto resolve = [&](const std::string& table, const std::string& name) {
    return table == spec_.source.name ? row.at(name) : earlier(table, name);
  };
  return test.empty() || scenario_.meanings.at(test)(resolve) == "true";
}

bool ModelLookup::goes_before(const Record& a, const Record& b) const {
  for (const std::string& term : spec_.order_by) {
    const std::string column = term.substr(0, term.find(' '));
    const std::string& left = a.at(column);
    const std::string& right = b.at(column);
    if (left.empty() != right.empty()) return right.empty();
    if (left.empty()) continue;
    const double order = column == "j" ? left.compare(right) : place(left) - place(right);
    if (order != 0) return (order > 0) == term.ends_with(" desc");
  }
  return false;
}

std::vector<const Record*> ModelLookup::take_tail() {
  std::vector<const Record*> tail;
  for (const Row& row : rows_) {
    if (!row.matched && (spec_.join == Join::right || spec_.join == Join::full)) tail.push_back(row.cells);
  }
  ledger_.lookup_only = tail.size();
  return tail;
}

}  // namespace tenon::test
