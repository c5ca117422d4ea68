#include "cli/flags/source_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "cli/flags/run_flags.hpp"
#include "core/base/bytes.hpp"
#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "parallel/runtime/budget.hpp"
#include "storage/open/open.hpp"

namespace tenon {
namespace {

/// What is known of a source's columns.
struct Columns {
  SourceSpec* source = nullptr;
  std::vector<std::string> names;
  bool complete = false;
};

bool is_pipe(const std::string& path) {
  std::error_code absent;
  return path == "-" || std::filesystem::is_other(path, absent);
}

Columns find_columns(const TypeTarget& target, const Job& job, const ReadLimits& limits) {
  if (std::ranges::any_of(target.source->paths, is_pipe)) return {target.source, target.named_columns, false};
  return {target.source, open_reader(*target.source, job, limits)->schema().names, true};
}

/// A later flag overrides an earlier one for the same column.
void set_type(SourceSpec& source, const std::string& column, const std::string& type) {
  std::erase_if(source.types, [&](const auto& earlier) { return earlier.first == column; });
  source.types.emplace_back(column, type);
}

void assign(const Setting& argument, std::span<const Columns> sources) {
  const auto [column, type] = split_type_flag(argument);
  bool claimed = false;
  std::vector<std::string> every_name;
  std::vector<SourceSpec*> pipes;
  for (const Columns& columns : sources) {
    const std::string prefix = columns.source->name + ".";
    const bool has_column = find_name(column, columns.names).has_value();
    if (has_column || column.starts_with(prefix)) {
      set_type(*columns.source, has_column ? column : column.substr(prefix.size()), type);
      claimed = true;
    }
    every_name.insert(every_name.end(), columns.names.begin(), columns.names.end());
    if (!columns.complete) pipes.push_back(columns.source);
  }
  if (claimed) return;
  if (pipes.empty()) {
    throw argument.error(fmt::format("no input has a column {}. {}", quote(column), suggest(column, every_name)));
  }
  if (pipes.size() > 1) {
    throw argument.error(fmt::format("say which pipe has this column, as in {}.{}", pipes[0]->name, argument.text));
  }
  set_type(*pipes[0], column, type);
}

}  // namespace

Pairs read_computed(const Arguments& arguments, std::string_view flag) {
  Pairs columns;
  for (const Setting& column : arguments.list(flag)) columns.push_back(split_assignment(column, "NAME=EXPR"));
  return columns;
}

std::optional<RangeSpec> read_bound_flags(const Arguments& arguments) {
  const bool inclusive = arguments.has("--through");
  if (inclusive && arguments.has("--until")) {
    throw JobError("give --until (exclusive) or --through (inclusive), not both");
  }
  RangeSpec range{.to = arguments.text(inclusive ? "--through" : "--until"), .inclusive = inclusive};
  for (const auto& [name, as_of] : words(AsOf{})) {
    const std::string column = arguments.text(fmt::format("--{}", name));
    if (column.empty()) continue;
    if (!range.from.empty()) throw JobError("give only one of --from, --next and --nearest");
    range.from = column;
    range.as_of = as_of;
  }
  if (range.from.empty() && range.to.empty()) return std::nullopt;
  return range;
}

void read_row_flags(const Arguments& arguments, LookupSpec& lookup) {
  if (const Setting* compare = arguments.find("--compare")) lookup.compare = compare->as_word<Compare>();
  lookup.nulls_match = arguments.has("--nulls-match");
  lookup.skip_malformed = arguments.has("--skip-malformed");
}

void read_type_flags(const Arguments& arguments, const Job& job, std::span<const TypeTarget> targets) {
  if (!arguments.has("--type")) return;
  // Only the header is read, so these need only be large enough for any format's.
  ReadLimits limits{.chunk_bytes = 64 * kKiB, .row_bytes = 4 * kMiB};
  limits.memory_cap = Budget(read_run_options(arguments)).cap();
  std::vector<Columns> sources;
  sources.reserve(targets.size());
  for (const TypeTarget& target : targets) sources.push_back(find_columns(target, job, limits));
  for (const Setting& argument : arguments.list("--type")) assign(argument, sources);
}

}  // namespace tenon
