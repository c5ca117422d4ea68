#include "tenon/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/expr/expression.hpp"
#include "core/job/job.hpp"
#include "storage/store/store.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

std::vector<std::string> names_of(const std::vector<StoreColumn>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const StoreColumn& column : columns) names.push_back(column.name);
  return names;
}

/// The caller's rows, under names of the job's choosing.
struct RenamedRows final : RowSource {
  explicit RenamedRows(const RowSource& given) : rows(given), names(given.columns()) {
    for (size_t column = 0; column < names.size(); ++column) names[column] = fmt::format("column {}", column + 1);
  }

  [[nodiscard]] std::vector<std::string> columns() const override { return names; }
  [[nodiscard]] Cursor open() const override { return rows.open(); }
  [[nodiscard]] std::optional<uint64_t> fixed_bytes() const override { return rows.fixed_bytes(); }

  const RowSource& rows;
  std::vector<std::string> names;
};

/// Takes the rows of a left join: the probe's number, why it missed, and then the store's columns.
struct AnswerSink final : RowSink {
  static constexpr size_t kOwnColumns = 2;

  void start(const std::vector<std::string>& columns) override {
    answers.rows.start({columns.begin() + kOwnColumns, columns.end()});
  }

  void add(Row row) override {
    size_t number = 0;
    std::from_chars(row[0].data(), row[0].data() + row[0].size(), number);
    if (number > answers.probes.size()) answers.probes.push_back({.first = answers.rows.size()});
    Answers::Answer& answer = answers.probes.back();
    while (to_string(answer.miss) != row[1]) answer.miss = static_cast<Miss>(static_cast<int>(answer.miss) + 1);
    if (answer.miss != Miss::none) return;
    answers.rows.add(row.subspan(kOwnColumns));
    ++answer.count;
  }

  Answers answers;
};

/// Makes the lookup of `job` read the columns of its main flow, in order, just as the store was laid out.
void probe_by_layout(const StoreLayout& layout, Job& job) {
  LookupSpec& lookup = job.lookups.front();
  const std::vector<std::string> names = job.main.rows->columns();
  if (const size_t needed = layout.key.size() + (layout.ranged() ? 1 : 0); names.size() != needed) {
    throw JobError(fmt::format("the probes have {} columns, but the store {} needs {}: its key{}.", names.size(),
                               lookup.source.store, needed, layout.ranged() ? ", and then `at`" : ""));
  }
  const auto declare = [&types = lookup.source.types](const StoreColumn& column) {
    const bool known = std::ranges::count(types, column.name, &Pairs::value_type::first) != 0;
    if (!column.type.empty() && !known) types.emplace_back(column.name, column.type);
  };
  const auto add_probe = [&](bool as_float) {
    const std::string& name = names[lookup.key.size()];
    if (as_float) job.main.types.emplace_back(name, "float");
    return fmt::format("{}.{}", job.main.name, spell_name(name));
  };

  for (const StoreColumn& column : layout.key) {
    declare(column);
    // A key that the store has as text is sought as text, even by a column of numbers.
    if (column.type.empty() && !column.as_float) job.main.types.emplace_back(names[lookup.key.size()], "text");
    lookup.key.emplace_back(column.name, add_probe(column.as_float));
  }
  if (layout.ranged()) {
    declare(layout.from);
    declare(layout.to);
    lookup.range = {.at = add_probe(layout.from.as_float || layout.to.as_float),
                    .from = layout.from.name,
                    .to = layout.to.name,
                    .inclusive = layout.inclusive};
  }
  lookup.compare = layout.compare;
  lookup.nulls_match = layout.nulls_match;
}

}  // namespace

// The path is kept absolute, since the store's files are opened as they are needed.
Snapshot::Snapshot(const std::filesystem::path& folder) {
  if (!folder.empty()) check_local_path("the folder of a snapshot", folder);
  store_ = Store::open(std::filesystem::absolute(folder.empty() ? "." : folder));
}

uint64_t Snapshot::size() const { return store_->manifest().rows; }
std::vector<std::string> Snapshot::columns() const { return names_of(store_->manifest().columns); }
std::vector<std::string> Snapshot::key_columns() const { return names_of(store_->manifest().layout.key); }
bool Snapshot::has_range() const { return store_->manifest().layout.ranged(); }

SourceSpec Snapshot::source(std::string name) const {
  return {.name = std::move(name), .store = store_->folder().string(), .open_store = store_};
}

Job Snapshot::probe_job(std::shared_ptr<const RowSource> probes, Match match) const {
  const Manifest& manifest = store_->manifest();
  Job job{.main = {.name = "probes",
                   .dialect = {.decimal_mark = manifest.decimal_mark,
                               .zone = manifest.zone,
                               .thousands_mark = manifest.thousands_mark},
                   .rows = std::move(probes)},
          .lookups = {{.source = source("store"), .match = match, .plan = Plan::direct}}};
  probe_by_layout(manifest.layout, job);
  if (std::ranges::count(manifest.checked, kPrefixCheck, &StoreColumn::type) != 0) {
    LookupSpec& lookup = job.lookups.front();
    lookup.prefix = {lookup.key.back()};
    lookup.key.pop_back();
  }
  return job;
}

Answers Snapshot::probe(const RowSource& probes, Match match, const RunOptions& options) const {
  const auto sink = std::make_shared<AnswerSink>();
  Job job = probe_job(std::make_shared<RenamedRows>(probes), match);
  job.outputs = {
      {.name = "answers", .columns = {"_row as `the probe`", "store._miss as `its miss`", "store.*"}, .sink = sink}};
  Ledger ledger;
  run(job, options, ledger);
  return std::move(sink->answers);
}

}  // namespace tenon
