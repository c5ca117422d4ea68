#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "core/job/table_name.hpp"
#include "core/value/parse.hpp"
#include "core/value/tolerance.hpp"
#include "tenon/error.hpp"
#include "tenon/job_file.hpp"
#include "tenon/merge.hpp"
#include "tenon/rows.hpp"

namespace tenon {
namespace {

// Of lookups, and of outputs. Each lookup deepens the stack, and has a number of 16 bits in a batch.
constexpr size_t kMostOfAKind = 1000;

void check_count(size_t count, std::string_view kind) {
  if (count <= kMostOfAKind) return;
  throw JobError(fmt::format("the job has {} {}, and the most is {}. Split it in two.", count, kind, kMostOfAKind));
}

/// The part of a job that a rule is about.
class Subject {
 public:
  Subject(std::string_view kind, std::string_view name) : kind_(kind), name_(name) {}

  [[nodiscard]] std::string_view name() const { return name_; }

  void refuse_if(bool broken, std::string_view problem) const {
    if (broken) throw JobError(fmt::format("{} {}: {}", kind_, quote(name_), problem));
  }

  /// One of its settings, as if it had been written out, so that the rule that would read it can refuse it.
  [[nodiscard]] Setting setting(std::string_view name, std::string text) const {
    return {.place = fmt::format("{} {}: {}", kind_, quote(name_), name), .text = std::move(text)};
  }

 private:
  std::string_view kind_;
  std::string_view name_;
};

using Names = std::set<std::string_view>;

void claim_name(const Subject& subject, Names& taken) {
  subject.refuse_if(subject.name().empty(), "it needs a name");
  subject.refuse_if(!taken.insert(subject.name()).second, "the name is used twice; rename one");
}

/// For a name that expressions use.
void claim_identifier(const Subject& subject, Names& taken) {
  constexpr std::string_view kReserved[] = {"params", "true", "false", "null"};
  claim_name(subject, taken);
  subject.refuse_if(std::ranges::count(kReserved, subject.name()) != 0,
                    "expressions reserve this name; choose another");
  subject.refuse_if(subject.name().starts_with('_'), "names that start with _ are reserved; choose another");
}

void check_param(const std::string& name, const Param& param) {
  const Subject subject("param", name);
  const Type type = subject.setting("type", param.type).parsed_by(parse_type);
  subject.refuse_if(!parse_value(param.text, type),
                    fmt::format("{} is not of the type that [params] gives it, {}", quote(param.text), param.type));
}

void check_path(const Subject& subject, const std::string& path) {
  static_cast<void>(subject.setting("path", path).as_path());
}

/// Whether any setting says how a file is spelt, beyond how its values are.
bool describes_file(Format format, const Dialect& dialect) {
  const Dialect standard;
  return format != Format::by_extension || divides_text(dialect) || !dialect.header || !dialect.names.empty() ||
         !dialect.encoding.empty() || !dialect.sheet.empty() || dialect.line_end != standard.line_end;
}

bool may_escape(char byte) {
  return !ascii::is_letter(byte) && !ascii::is_digit(byte) && !ascii::is_space(byte) && byte != ',' && byte != ';' &&
         byte != '|';
}

void check_widths(const Subject& subject, const Dialect& dialect) {
  constexpr size_t kMostColumns = 50'000;  // as for any delimited text
  if (dialect.widths.empty()) return;
  subject.refuse_if(dialect.widths.size() > kMostColumns,
                    fmt::format("`widths` has more than {} columns", kMostColumns));
  subject.refuse_if(std::ranges::count(dialect.widths, 0) != 0, "each of `widths` must be at least 1");
  subject.refuse_if(
      dialect.delimiter || !dialect.long_delimiter.empty() || dialect.escape || (dialect.quote && dialect.quote_is_set),
      "text with `widths` has no `delimiter`, `quote` or `escape`; leave those out");
  subject.refuse_if(!dialect.names.empty() && dialect.names.size() != dialect.widths.size(),
                    fmt::format("there are {} `names` and {} `widths`; give one of each for every column",
                                dialect.names.size(), dialect.widths.size()));
}

void check_dialect(const Subject& subject, const Dialect& dialect) {
  const auto check = [&](std::string_view name, std::string text) {
    Dialect unused;
    std::ranges::find(dialect_rules(), name, &DialectRule::name)->read(subject.setting(name, std::move(text)), unused);
  };
  if (dialect.delimiter) check("delimiter", {*dialect.delimiter});
  if (!dialect.long_delimiter.empty()) check("delimiter", dialect.long_delimiter);
  if (dialect.quote) check("quote", {*dialect.quote});
  if (dialect.escape) check("escape", {*dialect.escape});
  if (dialect.thousands_mark) check("thousands_mark", {*dialect.thousands_mark});
  check("decimal_mark", {dialect.decimal_mark});
  if (!dialect.zone.empty()) check("zone", dialect.zone);
  subject.refuse_if(dialect.line_end != "\n" && dialect.line_end != "\r\n" && dialect.line_end != "\r",
                    R"(line_end is "\n", "\r\n" or "\r")");
  subject.refuse_if(dialect.delimiter && !dialect.long_delimiter.empty(), "give delimiter or long_delimiter, not both");
  const std::string delimiter = dialect.delimiter ? std::string{*dialect.delimiter} : dialect.long_delimiter;
  const auto in_delimiter = [&](std::optional<char> byte) {
    return byte && delimiter.find(*byte) != std::string::npos;
  };
  subject.refuse_if(in_delimiter(dialect.quote), "delimiter and quote must differ");
  subject.refuse_if(in_delimiter(dialect.escape), "delimiter and escape must differ");
  subject.refuse_if(dialect.escape && dialect.escape == dialect.quote,
                    "a doubled quote is always read as one, so leave out `escape`");
  subject.refuse_if(dialect.escape && (ascii::is_letter(delimiter[0]) || ascii::is_digit(delimiter[0])),
                    "with `escape`, the delimiter cannot start with a letter or a digit");
  subject.refuse_if(dialect.escape && !may_escape(*dialect.escape),
                    "`escape` cannot be a letter, a digit, a space or a usual delimiter");
  subject.refuse_if(dialect.thousands_mark == dialect.decimal_mark,
                    fmt::format("the decimal mark cannot group thousands too; set `decimal_mark = \"{}\"`",
                                dialect.decimal_mark == '.' ? ',' : '.'));
  check_widths(subject, dialect);
  const char quote_mark = dialect.quote.value_or('"');
  subject.refuse_if(quote_mark == ' ' || quote_mark == '\t', "quote cannot be a space or a tab, which pad fields");
}

void check_source(const Subject& subject, const SourceSpec& source) {
  const bool has_database = !source.database.empty();
  subject.refuse_if(has_database && source.query.empty(), "database needs a query");
  subject.refuse_if(!has_database && !source.query.empty(), "query needs a database");
  subject.refuse_if(has_database && !source.paths.empty(), "give a path or a database, not both");
  const bool has_origin = has_database || !source.paths.empty();
  subject.refuse_if(!has_origin && !source.rows && source.store.empty(), "it needs a path");
  subject.refuse_if(source.rows && has_origin, "give rows in memory, or a path or database, not both");
  subject.refuse_if(source.rows && describes_file(source.format, source.dialect),
                    "rows in memory have no format, and of a dialect only null, decimal_mark, thousands_mark and zone");
  subject.refuse_if(source.open_store && (has_origin || source.rows || source.store.empty()),
                    "a snapshot is the whole of a source; leave it as Snapshot::source gave it");
  for (const std::string& path : source.paths) check_path(subject, path);
  if (!source.store.empty()) check_path(subject, source.store);
  for (const auto& [column, type] : source.types) {
    static_cast<void>(subject.setting("the type of " + quote(column), type).parsed_by(parse_type));
  }
  for (const auto& [name, expression] : source.computed) {
    subject.refuse_if(name.empty() || name.starts_with('_'),
                      "a computed column needs a name that does not start with _");
  }
  subject.refuse_if(source.dialect.line_end != Dialect{}.line_end, "only an output has a line_end");
  subject.refuse_if(!source.dialect.header && source.dialect.names.empty(), "`header = false` needs `names`");
  check_dialect(subject, source.dialect);
}

bool is_valid(const MissLimit& limit) {
  return limit.amount >= 0 && (limit.percent ? limit.amount <= 100 : limit.amount == std::floor(limit.amount));
}

void refuse_keys(const Subject& subject, const SourceSpec& source) {
  subject.refuse_if(!key_placeholders(source.query).empty(), "only the query of a job's lookup can have ${keys...}");
}

void check_keyed_query(const Subject& subject, const LookupSpec& lookup) {
  if (key_placeholders(lookup.source.query).empty()) return;
  const auto refuse_if = [&](bool broken, std::string_view need) {
    subject.refuse_if(broken, fmt::format("{}, and ${{keys...}} fetches only those of the main flow's keys. Take that "
                                          "test out of the query.",
                                          need));
  };
  refuse_if(lookup.join == Join::right || lookup.join == Join::full, "a right or full join needs every row");
  refuse_if(!lookup.source.store.empty(), "a store needs every row");
  refuse_if(lookup.nulls_match, "nulls_match needs the rows with a null key");
}

void check_range(const Subject& subject, const RangeSpec& range) {
  subject.refuse_if(range.at.empty(), "its range needs at, the value to look for");
  subject.refuse_if(range.from.empty() && range.to.empty(),
                    "its range needs from, until or through, or else next or nearest");
  subject.refuse_if(range.inclusive && range.to.empty(), "an inclusive range needs its end");
  const std::string_view end = range.inclusive ? "through" : "until";
  subject.refuse_if(range.as_of != AsOf::from && !range.to.empty(),
                    fmt::format("{0} looks for a point, which has no {1}. Remove {1}, or write from for {0}.",
                                to_string(range.as_of), end));
  if (range.within.empty()) return;
  subject.refuse_if(!range.to.empty(),
                    fmt::format("within limits an as-of range, which has no {}. Remove one of the two.", end));
  static_cast<void>(subject.setting("within", range.within).parsed_by(parse_tolerance));
}

void check_lookup(const Subject& subject, const LookupSpec& lookup) {
  if (lookup.join == Join::cross) {
    subject.refuse_if(!lookup.key.empty(), "a cross join has no key. Remove it, or set join to \"inner\".");
    subject.refuse_if(!lookup.prefix.empty(), "a cross join has no prefix. Remove it, or set join to \"inner\".");
    subject.refuse_if(lookup.match != Match::all, "a cross join takes every row, so match can only be \"all\"");
  } else {
    subject.refuse_if(lookup.key.empty() && lookup.prefix.empty() && !lookup.range && lookup.condition.empty(),
                      "it has no key, range or condition. To pair every row with every row, set join to \"cross\".");
  }
  Names key_columns;
  for (const auto& [column, expression] : lookup.key) {
    subject.refuse_if(!key_columns.insert(column).second, "its key names the column " + quote(column) + " twice");
  }
  subject.refuse_if(lookup.prefix.size() > 1, "prefix names one column; move the others to key or condition");
  for (const auto& [column, expression] : lookup.prefix) {
    subject.refuse_if(key_columns.contains(column), quote(column) + " is in both key and prefix; remove it from one");
  }
  if (lookup.range) check_range(subject, *lookup.range);
  subject.refuse_if(lookup.max_missed && !is_valid(*lookup.max_missed),
                    "max_missed is a whole number, or a share from 0% to 100%");
}

void check_table(const Subject& subject, const OutputSpec& output) {
  subject.refuse_if(!output.path.empty() || output.sink, "give a path or a database, not both");
  subject.refuse_if(output.table.empty(), "database needs a table");
  static_cast<void>(subject.setting("table", output.table).parsed_by(parse_table_name));
  subject.refuse_if(output.mode == WriteMode::none, R"(a table needs a mode: "append", "replace" or "upsert")");
  subject.refuse_if(output.mode == WriteMode::upsert && output.key.empty(),
                    "an upsert needs a key, the columns by which it finds a row");
  subject.refuse_if(output.mode != WriteMode::upsert && !output.key.empty(), R"(key is only for mode = "upsert")");
  subject.refuse_if(output.mode != WriteMode::replace && !output.replace_where.empty(),
                    R"(replace_where is only for mode = "replace")");
  subject.refuse_if(Names(output.key.begin(), output.key.end()).size() != output.key.size(),
                    "its key names a column twice");
  subject.refuse_if(output.compression != Codec::snappy, "a table has no compression");
}

void check_output(const Subject& subject, const OutputSpec& output) {
  const Dialect& dialect = output.dialect;
  const bool has_spelling = describes_file(output.format, dialect) || !dialect.nulls.empty() || !dialect.zone.empty() ||
                            dialect.decimal_mark != Dialect{}.decimal_mark;
  subject.refuse_if(output.database.empty() && (!output.table.empty() || output.mode == WriteMode::upsert ||
                                                !output.key.empty() || !output.replace_where.empty() || output.create),
                    R"(table, mode = "upsert", key, replace_where and create need a database)");
  subject.refuse_if(output.mode == WriteMode::append && (output.sink || !output.partition_by.empty()),
                    R"(mode = "append" is for one file or a table, not for partitions or a sink)");
  if (!output.database.empty()) {
    check_table(subject, output);
    subject.refuse_if(has_spelling, "a table has no format or dialect");
  } else if (output.sink) {
    subject.refuse_if(!output.path.empty(), "give a path or a sink, not both");
    subject.refuse_if(has_spelling, "a sink has no format or dialect");
  } else {
    subject.refuse_if(output.path.empty(), "it needs a path, or \"-\" for standard output");
    check_path(subject, output.path);
  }
  subject.refuse_if(!output.partition_by.empty() && (output.path.empty() || output.path == "-"),
                    "partition_by needs a folder as its path");
  subject.refuse_if(dialect.skip || !dialect.names.empty(), "only a source has skip and names");
  subject.refuse_if(dialect.footer != 0 || !dialect.widths.empty() || dialect.thousands_mark,
                    "only a source has footer, widths and thousands_mark");
  check_dialect(subject, dialect);
  for (const Fate fate : output.catches) {
    static_cast<void>(subject.setting("catch", std::string(to_string(fate))).as_word<Fate>());
  }
  subject.refuse_if(!output.distinct && !output.distinct_columns.empty(), "distinct_columns needs distinct");
  subject.refuse_if(output.min_rows > output.max_rows.value_or(UINT64_MAX), "min_rows is more than max_rows");
}

/// As no output may name an input or another's file.
void check_sinks(const Job& job) {
  std::set<const void*> used{dynamic_cast<const void*>(job.main.rows.get())};
  for (const LookupSpec& lookup : job.lookups) used.insert(dynamic_cast<const void*>(lookup.source.rows.get()));
  for (const OutputSpec& output : job.outputs) {
    Subject("output", output.name)
        .refuse_if(output.sink && !used.insert(dynamic_cast<const void*>(output.sink.get())).second,
                   "the job uses its sink already; give it one of its own");
  }
}

void check_standard_input(const Job& job) {
  auto readers = std::ranges::count(job.main.paths, "-");
  for (const LookupSpec& lookup : job.lookups) readers += std::ranges::count(lookup.source.paths, "-");
  if (readers > 1) throw JobError("standard input (\"-\") can be read only once; save it to a file first");
}

}  // namespace

void validate(const Job& job) {
  check_count(job.lookups.size(), "lookups");
  check_count(job.outputs.size(), "outputs");
  for (const auto& [name, param] : job.params) check_param(name, param);

  Names tables;
  const Subject main("main flow", job.main.name);
  claim_identifier(main, tables);
  check_source(main, job.main);
  refuse_keys(main, job.main);
  main.refuse_if(!job.main.store.empty() && !(job.main.paths.empty() && job.main.database.empty() && !job.main.rows),
                 "only a lookup is kept as a store");
  for (const LookupSpec& lookup : job.lookups) {
    const Subject subject("lookup", lookup.source.name);
    claim_identifier(subject, tables);
    check_source(subject, lookup.source);
    check_lookup(subject, lookup);
    check_keyed_query(subject, lookup);
  }
  check_standard_input(job);

  Names vars;
  for (const auto& [name, expression] : job.vars) claim_identifier({"var", name}, vars);

  if (job.outputs.empty()) throw JobError("the job has no [[output]]");
  Names outputs;
  for (const OutputSpec& output : job.outputs) {
    const Subject subject("output", output.name);
    claim_name(subject, outputs);
    check_output(subject, output);
  }
  check_sinks(job);
}

void check_local_path(std::string place, std::string path) {
  static_cast<void>(Setting{.place = std::move(place), .text = std::move(path)}.as_path());
}

void validate(const SourceSpec& source) {
  check_source({"source", source.name}, source);
  refuse_keys({"source", source.name}, source);
}

void validate(const MergeSpec& spec) {
  if (spec.dimension.paths.size() != 1 || spec.dimension.rows)
    throw JobError("give the dimension one path: a file, a store or a table's name");
  if (spec.changes.database.empty() && spec.changes.paths.empty() == !spec.changes.rows) {
    throw JobError("give the changes either `paths` or `rows`, or a `database` and a `query`");
  }
  if (!spec.dimension.store.empty() || !spec.changes.store.empty() || !spec.dimension.query.empty()) {
    throw JobError("a merge finds a store or a table by its `paths`; leave out `store`, and the dimension's `query`");
  }
  if (!spec.dimension.database.empty() && (!spec.output.empty() || spec.output_dialect)) {
    throw JobError("a table is updated in place; leave out -o and its dialect");
  }
  if (!spec.dimension.computed.empty() || !spec.changes.computed.empty()) {
    throw JobError("a merge has no `computed` columns; add them in a job first");
  }
  if (!spec.dimension.where.empty()) throw JobError("a merge keeps every row of the dimension; leave out its `where`");
  validate(spec.changes);
  const Subject dimension("source", spec.dimension.name);  // which may be a store, or not yet be there
  check_path(dimension, spec.dimension.paths.front());
  check_dialect(dimension, spec.dimension.dialect);
  const Subject output("output", "-o");
  if (!spec.output.empty()) check_path(output, spec.output);
  if (spec.output_dialect) check_dialect(output, *spec.output_dialect);
  if (!is_valid(spec.max_closed)) throw JobError("--max-closed is a whole number, or a share from 0% to 100%");
  if (spec.key.empty()) throw JobError("say which columns identify a key, with --key");
  if (!spec.delta.empty()) check_path(Subject("output", "--delta"), spec.delta);
  if (!spec.until.empty() && !spec.through.empty()) {
    throw JobError("give --until (exclusive) or --through (inclusive), not both");
  }
  if (spec.infer) {
    if (spec.inferred.empty()) throw JobError("--infer needs --inferred COLUMN, the flag that marks a stub");
    if (spec.snapshot || !spec.at_column.empty() || !spec.sequence.empty() || !spec.deleted.empty()) {
      throw JobError("--infer reads only keys; leave out --snapshot, --at-column, --sequence and --deleted");
    }
  } else if (spec.at.empty() == spec.at_column.empty() && !spec.snapshot) {
    throw JobError(
        "say when the changes took effect, with either --at TIME or --at-column COLUMN; only --snapshot takes both");
  }
  if (spec.snapshot && spec.at.empty()) {
    throw JobError("--snapshot needs --at, the time at which the keys that it lacks are closed");
  }
  if (spec.dimension.paths.front() == "-" && std::ranges::count(spec.changes.paths, "-") != 0) {
    throw JobError("only one of DIMENSION and CHANGES can be standard input");
  }
}

}  // namespace tenon
