#include <array>
#include <utility>

#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/source_flags.hpp"
#include "cli/output/terminal.hpp"
#include "core/expr/expression.hpp"
#include "core/job/job.hpp"
#include "core/value/tolerance.hpp"
#include "tenon/job_file.hpp"

namespace tenon {
namespace {

constexpr std::string_view kMain = "main";
constexpr std::string_view kLookup = "lookup";

constexpr const char* kJoinFooter =
    R"(Expressions call the two files main and lookup; a bare column name will do where only
one has it. A dialect flag applies to both. Put main-, lookup- or output- before
its name for just one, as in --lookup-encoding or --output-delimiter.

Examples:
  Add each order's customer:
    tenon join orders.csv customers.csv --key customer_id=id
  Keep the orders that match, and list the rest with their reasons:
    tenon join orders.csv customers.csv --key customer_id=id \
      -o matched.csv --rejects unknown.csv
  Find the price in force when each order was placed, and compute with it:
    tenon join orders.csv prices.csv --key sku \
      --at ordered_at --from valid_from --until valid_to \
      --type quantity=int --type amount=decimal \
      --select 'main.*' --select 'quantity * amount as total'
  Start a job file:
    tenon join orders.csv customers.csv --key customer_id=id --print-job > job.toml
)";

std::vector<Flag> join_flags() {
  return {
      {"MAIN", "FILE|QUERY", "The rows to look up; - for standard input"},
      {"LOOKUP", "FILE|QUERY", "The rows to find"},
      {"--key", "COLUMN[=LOOKUP_COLUMN]", "A column that must be equal; may be repeated", Arity::many, "-k"},
      {"--prefix", "COLUMN[=LOOKUP_COLUMN]", "Find the longest prefix of a column, or its most specific cidr"},
      {"--join", "KIND", "left (the default), inner, right, full or cross"},
      {"--match", "MODEL", "Of several candidates: one (the default: stop), first, last, all or once"},
      {"--at", "COLUMN", "The main column that a lookup row's range must contain"},
      {"--from", "COLUMN", "Where a range starts; alone, the latest start wins"},
      {"--until", "COLUMN", "Where it ends, exclusive"},
      {"--through", "COLUMN", "Where it ends, inclusive"},
      {"--next", "COLUMN", "Instead of --from: the earliest row at or after --at"},
      {"--nearest", "COLUMN", "Instead of --from: the closest row"},
      {"--within", "DISTANCE", "How far such a row may be, as in 5s, '3 days' or 0.5"},
      {"--condition", "EXPR", "A further test on each candidate"},
      {"--order-by", "'COLUMN [desc]'", "Order the candidates; may be repeated", Arity::many},
      {"--compare", "HOW", "How text keys compare: standard, exact or ignore_case"},
      {"--nulls-match", "", "Let a null key match a null key", Arity::toggle},
      {"--skip-malformed", "", "Count and leave out the lookup's bad rows", Arity::toggle},
      {"--plan", "PLAN", "Force a plan: memory, partitioned or direct"},
      {"--type", "COLUMN=TYPE", "The type of a column, which is otherwise text; may be repeated", Arity::many},
      {"--main-computed", "NAME=EXPR", "A further column of MAIN; may be repeated", Arity::many},
      {"--lookup-computed", "NAME=EXPR", "The same for LOOKUP", Arity::many},
      {"--select", "EXPR", "An output column, TABLE.* or 'EXPR as NAME'; may be repeated", Arity::many},
      {"--where", "EXPR", "Keep only the joined rows that pass"},
      {"--output", "FILE", "Where joined rows go; by default standard output", Arity::one, "-o"},
      {"--output-database", "ADDRESS", "Write the joined rows to this database, to the table that -o names"},
      {"--output-mode", "MODE", "append to a table or text file, or replace or upsert a table's rows"},
      {"--output-key", "COLUMN", "A column by which an upsert finds a row; may be repeated", Arity::many},
      {"--replace-where", "SQL", "Replace only the table's rows that pass"},
      {"--create", "", "Make the table if it is missing", Arity::toggle},
      {"--output-format", "FORMAT", "csv, jsonl or parquet; by default the extension decides"},
      {"--rejects", "FILE", "Where unmatched rows go; makes the default join inner"},
      {"--print-job", "", "Print the job instead of running it", Arity::toggle},
  };
}

std::string main_column(std::string_view column) { return std::string(kMain) + "." + spell_name(column); }

/// The main column and the lookup column of each `--key`, or of `--prefix`.
Pairs key_columns(const Arguments& arguments, std::string_view flag) {
  Pairs columns;
  for (const Setting& key : arguments.list(flag)) {
    const auto [name, theirs] = split_name(key.text);
    columns.push_back(theirs ? split_assignment(key, "COLUMN=LOOKUP_COLUMN") : std::pair(name, name));
  }
  return columns;
}

std::optional<RangeSpec> read_range(const Arguments& arguments) {
  std::optional<RangeSpec> range = read_bound_flags(arguments);
  if (arguments.has("--at") != range.has_value()) {
    throw JobError(
        "a range needs both --at, a main column, and a lookup column in --from, --until or --through, or else in "
        "--next or --nearest");
  }
  if (!range && arguments.has("--within")) throw JobError("--within needs --at, and --from, --next or --nearest");
  if (!range) return range;
  range->at = main_column(arguments.text("--at"));
  if (const Setting* within = arguments.find("--within")) {
    static_cast<void>(within->parsed_by(parse_tolerance));
    range->within = within->text;
  }
  return range;
}

LookupSpec read_lookup(const Arguments& arguments) {
  LookupSpec lookup{.source = read_source(arguments, kLookup, "LOOKUP"),
                    .range = read_range(arguments),
                    .condition = arguments.text("--condition"),
                    .join = arguments.has("--rejects") ? Join::inner : Join::left};
  for (const auto& [main, column] : key_columns(arguments, "--key")) lookup.key.emplace_back(column, main_column(main));
  for (const auto& [main, column] : key_columns(arguments, "--prefix"))
    lookup.prefix.emplace_back(column, main_column(main));
  lookup.source.computed = read_computed(arguments, "--lookup-computed");
  read_join_and_match(arguments.find("--join"), arguments.find("--match"), lookup);
  lookup.order_by = arguments.texts("--order-by");
  read_row_flags(arguments, lookup);
  if (const Setting* plan = arguments.find("--plan")) lookup.plan = plan->as_word<Plan>();
  if (lookup.key.empty() && lookup.prefix.empty() && !lookup.range && lookup.condition.empty() &&
      lookup.join != Join::cross) {
    throw JobError("say how rows match with --key, --at or --condition, or pair them all with --join cross");
  }
  return lookup;
}

void read_table_flags(const Arguments& arguments, OutputSpec& output) {
  if (const Setting* mode = arguments.find("--output-mode")) output.mode = mode->as_word<WriteMode>();
  output.key = arguments.texts("--output-key");
  output.replace_where = arguments.text("--replace-where");
  output.create = arguments.has("--create");
  if (!arguments.has("--output-database")) {
    if (output.mode != WriteMode::upsert && output.key.empty() && output.replace_where.empty() && !output.create)
      return;
    throw JobError("--output-mode upsert, --output-key, --replace-where and --create need --output-database");
  }
  if (!arguments.has("--output") || output.mode == WriteMode::none) {
    throw JobError("--output-database needs a table in -o, and --output-mode append, replace or upsert");
  }
  if (output.key.empty() == (output.mode == WriteMode::upsert)) {
    throw JobError("--output-mode upsert and --output-key go together");
  }
  output.database = arguments.text("--output-database");
  output.table = std::exchange(output.path, "");
  if (arguments.has("--rejects")) output.dialect = {};  // the flags are for that file
}

std::vector<OutputSpec> read_outputs(const Arguments& arguments) {
  const Dialect dialect = read_output_dialect(arguments);
  std::vector<OutputSpec> outputs{{.name = "joined",
                                   .path = arguments.text("--output", "-"),
                                   .dialect = dialect,
                                   .where = arguments.text("--where")}};
  if (const Setting* columns = arguments.find("--select")) outputs[0].columns = columns->as_texts();
  read_table_flags(arguments, outputs[0]);
  if (const Setting* format = arguments.find("--output-format")) outputs[0].format = format->as_word<Format>();
  if (arguments.has("--rejects")) {
    outputs.push_back(
        {.name = "rejects", .path = arguments.text("--rejects"), .dialect = dialect, .catches = {Fate::unmatched}});
    if (outputs[0].database.empty()) outputs[1].mode = outputs[0].mode;
  }
  return outputs;
}

void read_types(const Arguments& arguments, Job& job) {
  TypeTarget main{&job.main};
  TypeTarget lookup{&job.lookups[0].source};
  for (const std::string_view flag : {"--key", "--prefix"}) {
    for (const auto& [in_main, in_lookup] : key_columns(arguments, flag)) {
      main.named_columns.push_back(in_main);
      lookup.named_columns.push_back(in_lookup);
    }
  }
  if (const auto& range = job.lookups[0].range) {
    main.named_columns.push_back(arguments.text("--at"));
    lookup.named_columns.insert(lookup.named_columns.end(), {range->from, range->to});
  }
  read_type_flags(arguments, job, std::array{main, lookup});
}

void join(const Arguments& arguments) {
  if (arguments.has("--print-job")) return print_result(to_toml(read_join(arguments)));
  execute(arguments, [](const Arguments& given) { return as_steps(read_join(given)); });
}

}  // namespace

Job read_join(const Arguments& arguments) {
  Job job{.main = read_source(arguments, kMain, "MAIN"),
          .lookups = {read_lookup(arguments)},
          .outputs = read_outputs(arguments)};
  job.main.computed = read_computed(arguments, "--main-computed");
  validate(job);
  read_types(arguments, job);
  return job;
}

Command join_command() {
  Command command{.name = "join",
                  .summary = "Join two files, with no job file",
                  .footer = kJoinFooter,
                  .flags = join_flags(),
                  .run = join};
  add_database_flag(command.flags, kMain, "MAIN is a query on this database");
  add_database_flag(command.flags, kLookup, "LOOKUP is a query on this one, and may have IN (${keys.COLUMN})");
  add_dialect_flags(command.flags, std::array{kMain, kLookup});
  add_report_flag(command.flags);
  add_execute_flags(command.flags);
  return command;
}

}  // namespace tenon
