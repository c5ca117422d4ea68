#include "core/flags/merge_flags.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/job/job.hpp"

namespace tenon {
namespace {

constexpr std::string_view kDimension = "dimension";
constexpr std::string_view kChanges = "changes";

}  // namespace

std::vector<Flag> merge_flags() {
  std::vector<Flag> flags{
      {"DIMENSION", "FILE|STORE|TABLE", "The versions so far; a file is rewritten to -o, the others in place"},
      {"CHANGES", "FILE|QUERY", "New facts about keys; - for standard input"},
      {"--key", "COLUMN[=THEIRS]", "A column of the natural key, and its name in CHANGES; may be repeated", Arity::many,
       "-k"},
      {"--output", "FILE", "Where a file goes, which may be DIMENSION; by default standard output", Arity::one, "-o"},
      {"--create", "", "Start the dimension if it is missing", Arity::toggle},
      {"--delta", "FILE", "Also write the edited and added rows here"},
  };
  const auto add_group = [&](const std::string& heading, std::initializer_list<Flag> group) {
    for (const Flag& flag : group) flags.emplace_back(flag).group = heading;
  };
  add_group("When the changes happened",
            {{"--at", "TIME", "When all of them took effect, or when a snapshot was taken"},
             {"--at-column", "COLUMN", "The column that says when each did"},
             {"--sequence", "COLUMN", "Of several changes to a key at one time, the greatest in this column wins"},
             {"--late", "", "Accept changes dated before the dimension's newest bound", Arity::toggle}});
  add_group("What CHANGES holds",
            {{"--snapshot", "", "The whole truth: close the keys that it lacks", Arity::toggle},
             {"--max-closed", "N|N%", "The most keys that a snapshot may close; by default 20% of those open"},
             {"--where", "EXPR", "Take only the rows that pass this"},
             {"--deleted", "EXPR", "A change that passes this closes its key"},
             {"--partial", "", "Only some columns: carry the others forward", Arity::toggle},
             {"--add-columns", "", "New columns: add them, and any that the flags below name", Arity::toggle},
             {"--infer", "", "Facts: add a stub for each key that the dimension lacks", Arity::toggle}});
  add_group("How the dimension spells its bounds",
            {{"--from", "COLUMN", "Where a version starts; by default valid_from"},
             {"--until", "COLUMN", "Where it ends, exclusive; by default valid_to"},
             {"--through", "COLUMN", "Or where it ends, inclusive: a step before the next starts"},
             {"--open-end", "TIME", "The end of an open version, such as 2999-12-31; by default as the others"},
             {"--first-from", "TIME|open", "Where a key's first version starts; by default at its change"}});
  add_group("What a changed value does (each may be repeated)",
            {{"--overwrite", "COLUMN", "Change it in every version of the key (type 1)", Arity::many},
             {"--keep", "COLUMN", "Keep the key's first value (type 0)", Arity::many},
             {"--previous", "COLUMN=PRIOR", "Keep the value before in the column PRIOR (type 3)", Arity::many},
             {"--ignore", "COLUMN", "Never open a version for it", Arity::many},
             {"--type", "COLUMN=TYPE", "Compare it by value", Arity::many}});
  add_group("Columns that the merge writes",
            {{"--surrogate", "COLUMN", "A number for each new version"},
             {"--version-column", "COLUMN", "A number for each version of a key, from 1"},
             {"--current-flag", "COLUMN", "Whether a version is open"},
             {"--inferred", "COLUMN", "Whether it is a stub, which the real row will fill in"},
             {"--changed-at", "COLUMN|none", "The time of a key's newest overwrite; by default changed_at"}});
  add_database_flag(flags, kDimension, "DIMENSION is the name of a table in this database");
  add_database_flag(flags, kChanges, "CHANGES is a query on this database");
  add_dialect_flags(flags, std::array{kDimension, kChanges});
  return flags;
}

MergeSpec read_merge(const Arguments& arguments) {
  MergeSpec spec{.dimension = read_source(arguments, kDimension, "DIMENSION"),
                 .changes = read_source(arguments, kChanges, "CHANGES"),
                 .output = arguments.text("--output"),
                 .delta = arguments.text("--delta"),
                 .key = arguments.texts("--key"),
                 .at = arguments.text("--at"),
                 .at_column = arguments.text("--at-column"),
                 .sequence = arguments.text("--sequence"),
                 .until = arguments.text("--until"),
                 .through = arguments.text("--through"),
                 .open_end = arguments.text("--open-end"),
                 .first_from = arguments.text("--first-from"),
                 .surrogate = arguments.text("--surrogate"),
                 .current_flag = arguments.text("--current-flag"),
                 .version_column = arguments.text("--version-column"),
                 .inferred = arguments.text("--inferred"),
                 .changed_at = arguments.text("--changed-at"),
                 .overwrite = arguments.texts("--overwrite"),
                 .keep = arguments.texts("--keep"),
                 .ignore = arguments.texts("--ignore"),
                 .deleted = arguments.text("--deleted"),
                 .create = arguments.has("--create"),
                 .add_columns = arguments.has("--add-columns"),
                 .partial = arguments.has("--partial"),
                 .infer = arguments.has("--infer"),
                 .late = arguments.has("--late"),
                 .snapshot = arguments.has("--snapshot")};
  if (!spec.dimension.query.empty()) spec.dimension.paths = {std::exchange(spec.dimension.query, {})};
  spec.changes.where = arguments.text("--where");
  spec.from = arguments.text("--from", spec.from);
  for (const Setting& argument : arguments.list("--previous")) {
    spec.previous.push_back(split_assignment(argument, "COLUMN=PRIOR"));
  }
  if (const Setting* limit = arguments.find("--max-closed")) {
    if (!spec.snapshot) throw limit->error("only --snapshot closes the keys that CHANGES lacks");
    spec.max_closed = read_miss_limit(*limit);
  }
  if (std::ranges::any_of(arguments.all(), [](const Setting& flag) { return flag.name.starts_with("--output-"); })) {
    spec.output_dialect = read_output_dialect(arguments);
  }
  for (const Setting& argument : arguments.list("--type")) spec.types.push_back(split_type_flag(argument));
  return spec;
}

}  // namespace tenon
