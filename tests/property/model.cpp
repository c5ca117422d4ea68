#include "tests/property/model.hpp"

#include <algorithm>

#include "tests/property/model_lookup.hpp"
#include "tests/property/model_output.hpp"

namespace tenon::test {
namespace {

/// A main row, or a row of a lookup's tail, on its way to the outputs.
struct Joined {
  size_t main_row = 0;  ///< From 1; 0 in a tail.
  std::map<std::string, const Record*> records;
  std::map<std::string, std::string> misses;  ///< By lookup.
  Record facts;                               ///< The `_` columns.
};

class Model {
 public:
  explicit Model(const Scenario& scenario) : scenario_(scenario), job_(scenario.job) {
    for (const LookupSpec& lookup : job_.lookups) lookups_.emplace_back(scenario, lookup);
    for (const OutputSpec& output : job_.outputs) outputs_.emplace_back(scenario, output);
  }

  [[nodiscard]] Prediction run() {
    Prediction prediction;
    MainLedger& main = prediction.ledger.main;
    const Table& table = scenario_.tables.at(job_.main.name);
    main.blank_lines = table.blank_lines;
    for (const TableRow& row : table.rows) ++main.fates[pass_main_row(row, ++main.read)];

    for (size_t index = 0; index < lookups_.size(); ++index) {
      const LookupSpec& spec = job_.lookups[index];
      for (const Record* record : lookups_[index].take_tail()) deliver({.records = {{spec.source.name, record}}});
      const LookupLedger& ledger = prediction.ledger.lookups.emplace_back(lookups_[index].ledger());
      if (const auto& limit = spec.max_missed) {
        const double most = limit->percent ? limit->amount * static_cast<double>(ledger.probes) / 100 : limit->amount;
        if (static_cast<double>(ledger.missed.total()) > most) throw Stopped();
      }
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const OutputLedger& ledger = prediction.ledger.outputs.emplace_back(outputs_[index].ledger());
      if (ledger.rows > job_.outputs[index].max_rows.value_or(ledger.rows)) throw Stopped();
      if (ledger.rows < job_.outputs[index].min_rows) throw Stopped();
      prediction.files.push_back(outputs_[index].file());
    }
    return prediction;
  }

 private:
  Fate pass_main_row(const TableRow& row, size_t number) {
    Joined joined{.main_row = number,
                  .facts = {{"_row", std::to_string(number)},
                            {"_line", std::to_string(row.line)},
                            {"_file", job_.main.paths[0]},
                            {"_raw", row.raw}}};
    if (!row.cells.empty()) joined.records[job_.main.name] = &row.cells;
    if (row.malformed) return reject(joined, Fate::malformed);
    try {
      const std::string& where = job_.main.where;
      if (!where.empty() && scenario_.meanings.at(where)(resolver(joined)) != "true") return Fate::excluded;
    } catch (const Failed&) {
      return reject(joined, Fate::error);
    }
    return join(joined, 0);
  }

  /// Takes a row through lookup `index` and all later ones.
  Fate join(Joined joined, size_t index) {
    if (index == lookups_.size()) return deliver(joined);
    const LookupSpec& spec = job_.lookups[index];
    const std::string& name = spec.source.name;
    ModelLookup::Answer answer;
    try {
      answer = lookups_[index].probe(resolver(joined));
    } catch (const Failed&) {
      return reject(joined, Fate::error, name);
    }

    std::vector<const Record*>& chosen = answer.candidates;
    if (chosen.empty()) {
      joined.misses[name] = to_string(answer.miss);
      const bool goes_on = spec.join == Join::left || spec.join == Join::full;
      return goes_on ? join(joined, index + 1) : reject(joined, Fate::unmatched, name);
    }
    if (spec.match == Match::one && chosen.size() > 1) return reject(joined, Fate::ambiguous, name);
    if (spec.match == Match::first) chosen = {chosen.front()};
    if (spec.match == Match::last) chosen = {chosen.back()};

    std::vector<Fate> fates;
    for (const Record* record : chosen) {
      joined.records[name] = record;
      fates.push_back(join(joined, index + 1));
    }
    return std::ranges::count(fates, Fate::delivered) != 0 ? Fate::delivered : fates.front();
  }

  Fate deliver(const Joined& joined) {
    try {
      for (const auto& [name, expression] : job_.vars) static_cast<void>(resolve(joined, "", name));
      if (offer(joined, Fate::delivered)) return Fate::delivered;
    } catch (const Failed&) {
      return reject(joined, Fate::error);
    }
    return reject(joined, Fate::filtered);
  }

  Fate reject(Joined joined, Fate fate, const std::string& lookup = "") {
    const bool caught = std::ranges::any_of(outputs_, [&](const ModelOutput& output) { return output.takes(fate); });
    if (!caught && fate != Fate::unmatched && fate != Fate::filtered) throw Stopped();
    joined.facts["_lookup"] = lookup;
    joined.facts["_reason"] = fate == Fate::unmatched ? joined.misses.at(lookup) : std::string(to_string(fate));
    try {
      offer(joined, fate);
      return fate;
    } catch (const Failed&) {
      return reject(joined, Fate::error);
    }
  }

  /// Writes a row to the outputs that take its fate, and returns whether any did. If it throws Failed, none did.
  bool offer(const Joined& joined, Fate fate) {
    std::vector<std::pair<ModelOutput*, ModelOutput::Cells>> taken;
    for (ModelOutput& output : outputs_) {
      if (!output.takes(fate)) continue;
      const bool has_failed = fate == Fate::error || fate == Fate::malformed;
      if (auto cells = output.evaluate(resolver(joined), has_failed)) taken.emplace_back(&output, *cells);
    }
    for (const auto& [output, cells] : taken) output->write(cells, joined.main_row);
    return !taken.empty();
  }

  [[nodiscard]] Resolve resolver(const Joined& joined) const {
    return [this, &joined](const std::string& table, const std::string& name) { return resolve(joined, table, name); };
  }

  [[nodiscard]] std::string resolve(const Joined& joined, const std::string& table, const std::string& name) const {
    if (name == "_miss") return joined.misses.contains(table) ? joined.misses.at(table) : "";
    if (!table.empty()) return joined.records.contains(table) ? joined.records.at(table)->at(name) : "";
    if (name.starts_with('_')) return joined.facts.contains(name) ? joined.facts.at(name) : "";
    const auto var = std::ranges::find(job_.vars, name, &Pairs::value_type::first);
    try {
      return scenario_.meanings.at(var->second)(resolver(joined));
    } catch (const Failed&) {
      const bool rejected_already = joined.facts.contains("_reason");
      if (!rejected_already) throw;
      return "";
    }
  }

  const Scenario& scenario_;
  const Job& job_;
  std::vector<ModelLookup> lookups_;
  std::vector<ModelOutput> outputs_;
};

}  // namespace

std::optional<Prediction> predict(const Scenario& scenario) {
  try {
    return Model(scenario).run();
  } catch (const Stopped&) {
    return std::nullopt;
  }
}

}  // namespace tenon::test
