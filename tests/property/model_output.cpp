#include "tests/property/model_output.hpp"

#include <algorithm>

#include "tests/property/formulas.hpp"
#include "tests/property/tables.hpp"

namespace tenon::test {

ModelOutput::ModelOutput(const Scenario& scenario, const OutputSpec& spec)
    : scenario_(scenario), spec_(spec), ledger_{.name = spec.name} {
  constexpr std::string_view kAs = " as ";
  for (const std::string& entry : spec.columns) {
    const size_t as = entry.rfind(kAs);
    if (entry.ends_with(".*")) {
      add_table(entry.substr(0, entry.find('.')));
      continue;
    }
    const std::string name = as == std::string::npos ? entry : entry.substr(as + kAs.size());
    const std::string formula = entry.substr(0, as);
    const std::string table = formula.substr(0, formula.find('.'));
    if (scenario.tables.contains(table) && !formula.ends_with("._miss")) {
      add_copy(name, table, formula.substr(table.size() + 1));
    } else {
      add_column(name, scenario.meanings.at(formula));
    }
  }
  if (spec.columns.empty()) add_default_columns();
  append_line(names_);
}

void ModelOutput::add_column(const std::string& name, const Meaning& meaning) {
  names_.push_back(name);
  meanings_.emplace_back([meaning](const Resolve& resolve) { return csv_field(meaning(resolve)); });
}

void ModelOutput::add_copy(const std::string& name, const std::string& table, const std::string& column) {
  const SourceSpec* source = &scenario_.job.main;
  for (const LookupSpec& lookup : scenario_.job.lookups) source = lookup.source.name == table ? &lookup.source : source;
  const auto type = std::ranges::find(source->types, column, &Pairs::value_type::first);
  const bool as_text = source == &scenario_.job.main && takes(Fate::malformed);
  const bool typed = type != source->types.end() ? type->second != "text" && type->second != "cidr" : column == "w";
  if (typed && !as_text) typed_.insert(names_.size());
  names_.push_back(name);
  meanings_.push_back(reference(table, copy_of(column)).meaning);
}

void ModelOutput::add_table(const std::string& table) {
  for (const std::string& column : scenario_.tables.at(table).all_columns()) add_copy(column, table, column);
}

void ModelOutput::add_default_columns() {
  const std::string& main = scenario_.job.main.name;
  if (!spec_.catches.empty()) {
    for (const std::string& column : scenario_.tables.at(main).columns) add_copy(column, main, column);
    for (const char* name : {"_line", "_lookup", "_reason"}) add_column(name, reference("", name).meaning);
    return;
  }
  add_table(main);
  for (const LookupSpec& lookup : scenario_.job.lookups) {
    const std::string& table = lookup.source.name;
    const std::string prefix = table + "_";
    const bool keeps_keys = lookup.join == Join::right || lookup.join == Join::full;
    for (const std::string& column : scenario_.tables.at(table).all_columns()) {
      if (!keeps_keys && std::ranges::count(lookup.key, column, &Pairs::value_type::first) != 0) continue;
      add_copy(std::ranges::count(names_, column) == 0 ? column : prefix + column, table, column);
    }
  }
}

bool ModelOutput::takes(Fate fate) const {
  return fate == Fate::delivered ? spec_.catches.empty() : std::ranges::count(spec_.catches, fate) != 0;
}

std::optional<ModelOutput::Cells> ModelOutput::evaluate(const Resolve& resolve, bool failures_are_null) const {
  const auto value_of = [&](const Meaning& meaning) -> std::string {
    try {
      return meaning(resolve);
    } catch (const Failed&) {
      if (!failures_are_null) throw;
      return "";
    }
  };
  if (!spec_.where.empty() && value_of(scenario_.meanings.at(spec_.where)) != "true") return std::nullopt;
  Cells cells;
  for (const Meaning& meaning : meanings_) cells.push_back(value_of(meaning));
  return cells;
}

void ModelOutput::write(Cells cells, size_t main_row) {
  Cells identity;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (names_[column] == "_seq") cells[column] = std::to_string(ledger_.rows + 1);
    if (spec_.distinct_columns.empty() || std::ranges::count(spec_.distinct_columns, names_[column]) != 0) {
      identity.push_back(typed_.contains(column) && cells[column] == "\"\"" ? "" : cells[column]);
    }
  }
  if (spec_.distinct && !seen_.insert(identity).second) return;
  append_line(cells);
  ++ledger_.rows;
  if (main_row != 0 && main_row != last_main_row_) ++ledger_.main_rows;
  last_main_row_ = main_row;
}

void ModelOutput::append_line(const Cells& cells) {
  for (const std::string& cell : cells) file_ += cell + ',';
  file_.back() = '\n';
}

}  // namespace tenon::test
