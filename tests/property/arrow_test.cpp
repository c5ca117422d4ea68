#include <fmt/format.h>

#include "tenon/tenon.hpp"
#include "tests/property/files.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/plans.hpp"

namespace tenon::test {
namespace {

/// Its cells, with a `|` after each.
std::string cells_of(const RowSource& rows) {
  std::string text;
  const RowSource::Cursor next = rows.open();
  while (const std::optional<Row> row = next()) {
    for (const std::string_view cell : *row) text.append(cell) += '|';
    text += '\n';
  }
  return text;
}

/// Reads a source into Arrow batches of a few rows, and those through a stream. It is null if any row is malformed.
std::shared_ptr<ArrowTable> load_as_arrow(SourceSpec source, const Job& job, Random& random) {
  source.where.clear();
  source.computed.clear();
  const auto table = std::make_shared<ArrowTable>();
  try {
    Ledger ledger;
    run({.folder = job.folder, .main = source, .outputs = {{.name = "copy", .sink = table}}}, tiny_options(random),
        ledger);
  } catch (const DataError&) {
    return nullptr;
  }
  ArrowArrayStream stream{};
  table->export_stream(&stream);
  return std::make_shared<ArrowTable>(&stream);
}

/// The same rows as text, which the other property test holds to nested loops.
std::shared_ptr<tenon::Table> as_text(const ArrowTable& arrow) {
  const auto text = std::make_shared<tenon::Table>(arrow.columns());
  const RowSource::Cursor next = arrow.open();
  while (const std::optional<Row> row = next()) text->add(*row);
  return text;
}

/// The cells of each output, or else the error.
std::vector<std::string> outputs_of(Job job, const RunOptions& options) {
  for (OutputSpec& output : job.outputs) {
    output.path.clear();
    output.format = {};
    output.compression = {};
    output.dialect = {};
    output.sink = std::make_shared<ArrowTable>();
  }
  try {
    Ledger ledger;
    run(job, options, ledger);
  } catch (const DataError& error) {
    return {error.what()};
  }
  std::vector<std::string> outputs;
  outputs.reserve(job.outputs.size());
  for (const OutputSpec& output : job.outputs)
    outputs.push_back(cells_of(dynamic_cast<const RowSource&>(*output.sink)));
  return outputs;
}

TEST_CASE("random jobs give the same on Arrow batches as on their text", "[property][arrow]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  for (uint64_t seed = first; seed < first + from_environment("TENON_JOBS", 100); ++seed) {
    INFO(fmt::format("TENON_SEED={} TENON_JOBS=1", seed));
    Scenario scenario = generate_scenario(seed);
    const Folder folder;
    Random random(~seed);
    Job on_text = write_tables(scenario, folder, random);
    on_text.folder = folder.path();
    INFO(to_toml(on_text));
    Job on_arrow = on_text;
    const auto convert = [&](SourceSpec& text, SourceSpec& arrow, const SourceSpec& declared) {
      std::shared_ptr<ArrowTable> table = load_as_arrow(text, on_text, random);
      // A Row cannot hold empty text, which `distinct` tells from null, so both sides must lose it.
      if (table && std::ranges::any_of(on_text.outputs, &OutputSpec::distinct)) {
        table = load_as_arrow({.name = text.name, .types = declared.types, .rows = as_text(*table)}, on_text, random);
      }
      if (!table) return;
      text = arrow = {
          .name = text.name, .types = declared.types, .where = text.where, .rows = table, .computed = text.computed};
      text.rows = as_text(*table);
    };
    convert(on_text.main, on_arrow.main, scenario.job.main);
    for (size_t index = 0; index < on_text.lookups.size(); ++index) {
      convert(on_text.lookups[index].source, on_arrow.lookups[index].source, scenario.job.lookups[index].source);
    }

    const std::vector<std::string> expected = outputs_of(on_text, {});
    for (const Plan plan : kPlans) {
      for (LookupSpec& lookup : on_arrow.lookups) lookup.plan = plan;
      const RunOptions options = tiny_options(random);
      INFO(fmt::format("{}, {}", to_string(plan), describe(options)));
      REQUIRE(outputs_of(on_arrow, options) == expected);
    }
  }
}

}  // namespace
}  // namespace tenon::test
