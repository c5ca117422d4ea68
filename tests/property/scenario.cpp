#include "tests/property/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/property/formulas.hpp"
#include "tests/property/tables.hpp"

namespace tenon::test {
namespace {

constexpr size_t kMostJoinedRows = 3000;  // bounds fan-out, so that no seed is slow

/// Builds a job that is always valid, though its data may stop it.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  [[nodiscard]] Scenario generate() && {
    add_main();
    for (size_t count = random_.pick({0, 1, 1, 1, 2, 2, 3}); count > 0; --count) add_lookup();
    add_vars();
    for (size_t count = random_.pick({0, 1, 1, 1, 1, 2, 2, 3}); count > 0; --count) add_output({});
    add_catching_outputs();
    return std::move(scenario_);
  }

 private:
  std::string use(const Formula& formula) {
    scenario_.meanings[formula.text] = formula.meaning;
    return formula.text;
  }

  /// Expressions over what the job has so far.
  Formulas formulas() {
    return {random_, tables_, {tables_.begin() + 1, tables_.end()}, vars_, may_fail_ && random_.chance(50)};
  }

  void add_main() {
    SourceSpec& main = job_.main;
    main.name = "m";
    most_rows_ = random_.below(random_.pick({4, 30, 30, 120}));
    scenario_.tables[main.name] = generate_table(random_, main, axis_, most_rows_, random_.chance(20));
    if (random_.chance(20)) add_computed(main);
    tables_.push_back(main.name);
    if (random_.chance(20)) main.where = use(formulas().test());
  }

  /// Adds `w`, an int, and `c`, which is text. Both are null in a malformed row.
  void add_computed(SourceSpec& source) {
    Table& table = scenario_.tables.at(source.name);
    Formulas own{random_, {source.name}};
    for (const auto& [name, formula] : {std::pair("w", own.integer()), std::pair("c", own.text("code"))}) {
      source.computed.emplace_back(name, formula.text);
      table.computed.emplace_back(name);
      for (TableRow& row : table.rows) {
        if (row.cells.empty()) continue;
        const auto resolve = [&](const std::string& /*table*/, const std::string& column) {
          return row.cells.at(column);
        };
        row.cells[name] = row.malformed ? "" : formula.meaning(resolve);
        row.cells[copy_of(name)] = csv_field(row.cells[name]);
      }
    }
  }

  /// A lookup's column, or at times the computed one that can stand for it.
  std::string or_computed(const LookupSpec& lookup, const char* column, const char* computed) {
    return !lookup.source.computed.empty() && random_.chance(60) ? computed : column;
  }

  void add_lookup() {
    LookupSpec lookup{.source = {.name = fmt::format("l{}", job_.lookups.size())}};
    const std::string& name = lookup.source.name;
    lookup.join = random_.pick({Join::left, Join::left, Join::left, Join::inner, Join::inner, Join::inner, Join::right,
                                Join::full, Join::full, Join::cross});
    lookup.match = lookup.join == Join::cross
                       ? Match::all
                       : random_.pick({Match::one, Match::first, Match::last, Match::all, Match::once});

    size_t rows = random_.below(random_.pick({4, 20, 20, 100}));
    if (lookup.match == Match::all) {
      rows = std::min(rows, kMostJoinedRows / std::max<size_t>(most_rows_, 1));
      most_rows_ *= std::max<size_t>(rows, 1);
    }
    lookup.skip_malformed = random_.chance(15);
    scenario_.tables[name] =
        generate_table(random_, lookup.source, axis_, rows, lookup.skip_malformed || random_.chance(1));
    if (random_.chance(25)) add_computed(lookup.source);
    if (random_.chance(20)) lookup.source.where = use(Formulas{random_, {name}}.test());

    if (lookup.join != Join::cross) {
      if (random_.chance(20)) add_prefix(lookup);
      if (random_.chance(lookup.prefix.empty() ? 70 : 30)) add_key(lookup);
      if (random_.chance(lookup.key.empty() ? 60 : 45)) add_range(lookup);
    }
    const bool needs_condition =
        lookup.join != Join::cross && lookup.key.empty() && lookup.prefix.empty() && !lookup.range;
    if (needs_condition || random_.chance(40)) add_condition(lookup);
    if (random_.chance(30)) add_order(lookup);
    if (random_.chance(4))
      lookup.max_missed = random_.pick<MissLimit>({{3, false}, {20, false}, {50, true}, {87.5, true}});
    tables_.push_back(name);
    job_.lookups.push_back(lookup);
  }

  void add_key(LookupSpec& lookup) {
    Formulas earlier = formulas();
    lookup.key = {{"k", use(earlier.text("k"))},
                  {"j", use(earlier.text("j"))},
                  {"n", use(earlier.column("n"))},
                  {or_computed(lookup, "v", "w"), use(earlier.integer())}};
    random_.shuffle(lookup.key);
    lookup.key.resize(random_.pick({1, 1, 1, 2, 2, 3}));
    add_comparison(lookup);
  }

  void add_comparison(LookupSpec& lookup) {
    lookup.compare = random_.pick({Compare::standard, Compare::standard, Compare::exact, Compare::ignore_case});
    lookup.nulls_match = random_.chance(25);
  }

  void add_prefix(LookupSpec& lookup) {
    if (axis_ == Axis::ip && random_.chance(80)) {
      lookup.prefix = {{"net", use(formulas().column(random_.pick({"t", "t", "net"})))}};
    } else {
      const bool computed = !job_.main.computed.empty() && random_.chance(50);
      lookup.prefix = {
          {or_computed(lookup, "code", "c"), use(computed ? reference("m", "c") : formulas().text("code"))}};
    }
    add_comparison(lookup);
  }

  void add_range(LookupSpec& lookup) {
    const bool computed = axis_ == Axis::number && random_.chance(20);
    const std::string at = use(computed ? formulas().integer() : formulas().column("t"));
    lookup.range = random_.pick<RangeSpec>({{at, "lo", "hi", false},
                                            {at, "lo", "hi", false},
                                            {at, "lo", "hi", true},
                                            {at, "lo", "hi", true},
                                            {at, "lo", "", false},
                                            {at, "lo", "", false},
                                            {at, "", "hi", false},
                                            {at, "", "hi", true},
                                            {at, "lo", "", false, AsOf::next},
                                            {at, "lo", "", false, AsOf::next},
                                            {at, "lo", "", false, AsOf::nearest},
                                            {at, "lo", "", false, AsOf::nearest}});
    if (!lookup.range->to.empty()) return;
    if (computed) lookup.range->from = or_computed(lookup, "lo", "w");
    if (random_.chance(60)) return;
    lookup.range->within =
        axis_ == Axis::time ? random_.pick({"0h", "12h", "30h"}) : random_.pick({"0", "1", "1.5", "2"});
  }

  void add_condition(LookupSpec& lookup) {
    Formulas earlier = formulas();
    if (random_.chance(20)) {
      earlier.tables.push_back(lookup.source.name);
      lookup.condition = use(earlier.test());
      return;
    }
    lookup.condition = use(conjunction({random_, {lookup.source.name}, {}, {}, earlier.may_fail}, earlier));
  }

  void add_order(LookupSpec& lookup) {
    for (const std::string column : {"v", "j", "n", "t"}) {
      if (!type_of(lookup.source, column).empty())
        lookup.order_by.push_back(column + random_.pick({"", " asc", " desc"}));
    }
    if (!lookup.source.computed.empty()) lookup.order_by.emplace_back("w desc");
    random_.shuffle(lookup.order_by);
    lookup.order_by.resize(1 + random_.below(lookup.order_by.size()));
  }

  void add_vars() {
    for (size_t count = random_.pick({0, 0, 1, 3}); count > 0; --count) {
      const std::string name = fmt::format("x{}", count);
      job_.vars.emplace_back(name, use(formulas().integer()));
      vars_.push_back(name);
    }
    random_.shuffle(job_.vars);
  }

  void add_catching_outputs() {
    std::vector<Fate> kinds{Fate::unmatched, Fate::filtered, Fate::ambiguous, Fate::malformed, Fate::error};
    random_.shuffle(kinds);
    // Most jobs catch every kind, as a run that stops has little to compare.
    if (random_.chance(25)) kinds.resize(1 + random_.below(kinds.size()));
    while (!kinds.empty()) {
      const auto taken = kinds.end() - static_cast<ptrdiff_t>(1 + random_.below(kinds.size()));
      add_output({taken, kinds.end()});
      if (random_.chance(90)) kinds.erase(taken, kinds.end());
    }
  }

  void add_output(const std::vector<Fate>& catches) {
    OutputSpec output{.name = fmt::format("o{}", job_.outputs.size()), .catches = catches};
    output.path = "out/" + output.name + ".csv";
    if (random_.chance(catches.empty() ? 40 : 10)) output.where = use(formulas().test());
    // The default columns would then include `_message`, whose wording the model does not know.
    const bool has_message =
        std::ranges::count(catches, Fate::malformed) + std::ranges::count(catches, Fate::error) > 0;
    output.distinct = random_.chance(20);
    if (has_message || random_.chance(70)) add_columns(output);
    if (random_.chance(2)) output.max_rows = random_.below(30);
    if (!output.max_rows && random_.chance(2)) output.min_rows = random_.below(5);
    job_.outputs.push_back(output);
  }

  Formula output_formula(const OutputSpec& output) {
    Formulas any = formulas();
    if (!any.probed.empty() && random_.chance(10)) return reference(random_.pick(any.probed), "_miss");
    if (random_.chance(20)) return any.integer();
    if (random_.chance(5)) return any.test();
    if (random_.chance(10)) return any.text("note");
    if (random_.chance(15)) return reference("", random_.pick({"_row", "_line", "_file"}));
    if (!output.catches.empty() && random_.chance(40)) return reference("", random_.pick({"_lookup", "_reason"}));
    const std::string table = random_.pick(tables_);
    return reference(table, random_.chance(40) ? table + "id" : random_.pick(scenario_.tables.at(table).columns));
  }

  void add_columns(OutputSpec& output) {
    for (size_t count = 2 + random_.below(5); count > 0; --count) {
      output.columns.push_back(fmt::format("{} as c{}", use(output_formula(output)), count));
    }
    if (output.distinct && random_.chance(50)) {
      output.distinct_columns = {"c1", "c2"};
      output.distinct_columns.resize(1 + random_.below(2));
    }
    if (random_.chance(25)) output.columns.push_back(random_.pick(tables_) + ".*");
    const bool whole_row_counts = output.distinct && output.distinct_columns.empty();
    if (!whole_row_counts && random_.chance(25)) output.columns.push_back(use(reference("", "_seq")));
    if (output.catches == std::vector{Fate::malformed}) output.columns.push_back(use(reference("", "_raw")));
    random_.shuffle(output.columns);
  }

  Random random_;
  Axis axis_ = random_.pick({Axis::number, Axis::number, Axis::time, Axis::time, Axis::ip});
  bool may_fail_ = random_.chance(35);
  Scenario scenario_;
  Job& job_ = scenario_.job;
  std::vector<std::string> tables_;
  std::vector<std::string> vars_;
  size_t most_rows_ = 0;
};

}  // namespace

Scenario generate_scenario(uint64_t seed) { return Generator(seed).generate(); }

}  // namespace tenon::test
