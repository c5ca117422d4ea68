#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon {

class RowSink;    // tenon/rows.hpp
class RowSource;  // tenon/rows.hpp
class Store;      // opaque: see tenon/snapshot.hpp

/// Settings whose order in the job matters.
using Pairs = std::vector<std::pair<std::string, std::string>>;

enum class Format : uint8_t { by_extension, csv, parquet, jsonl, xlsx };
/// How the pages of a Parquet output are compressed.
enum class Codec : uint8_t { snappy, zstd, gzip, none };
enum class Join : uint8_t { left, inner, right, full, cross };
enum class Match : uint8_t { one, first, last, all, once };
enum class Plan : uint8_t { automatic, memory, partitioned, direct };

/// What an output does with the rows that its table or file already has. A table needs a mode. A file is replaced,
/// unless it is text and the mode is `append`.
enum class WriteMode : uint8_t { none, append, replace, upsert };

/// Which rows an as-of range takes: the latest at or before `at`, the earliest at or after it, or the closest.
enum class AsOf : uint8_t { from, next, nearest };

/// How text keys compare. `standard` ignores surrounding spaces and Unicode composition; `ignore_case` adds case.
enum class Compare : uint8_t { standard, exact, ignore_case };

/// What became of a row. The last five are the kinds of reject that an output can catch.
enum class Fate : uint8_t { delivered, excluded, unmatched, filtered, ambiguous, malformed, error };

/// How delimited text is spelt. An absent setting is decided by the file, or for an output by its extension.
struct Dialect {
  std::optional<char> delimiter;
  std::optional<char> quote = '"';  ///< Absent where quoting is off.
  std::optional<size_t> skip;
  bool header = true;
  std::vector<std::string> names;
  std::vector<std::string> nulls;  ///< An output writes the first.
  std::string encoding;
  char decimal_mark = '.';
  std::string zone;
  std::string line_end = "\n";  ///< Outputs only.
  /// Whether the job gives `quote`. If not, a quoted field of tab-separated text may not span what look like rows.
  bool quote_is_set = false;
  std::string long_delimiter{};  ///< Instead of `delimiter`: one of several bytes, such as `::`.
  std::optional<char> escape{};
  size_t footer = 0;                     ///< Sources only, as are the next two.
  std::vector<size_t> widths{};          ///< Instead of a delimiter: the characters in each column.
  std::optional<char> thousands_mark{};  ///< A space stands for no-break spaces too.
  /// Whether the job gives `decimal_mark`. Only then does an output change a copied decimal comma to a point.
  bool decimal_mark_is_set = false;
  std::string sheet{};  ///< Which sheet of a workbook is read. Empty for the only one that has data.
};

/// The main flow, or the rows of a lookup.
struct SourceSpec {
  std::string name;
  std::vector<std::string> paths;  ///< As the job names them, with params filled in.
  Format format = Format::by_extension;
  std::string database;  ///< With `${...}` still in place, so that it can be shown.
  std::string query;     ///< Likewise, so that params can be bound.
  std::string store;
  Pairs types;  ///< Column, and the spelling of its type.
  std::string where;
  Dialect dialect;
  std::shared_ptr<const RowSource> rows;    ///< Instead of `paths`: rows that the program gives.
  std::shared_ptr<const Store> open_store;  ///< What `store` held when a Snapshot was taken, to be read instead.
  bool null_missing_columns = false;  ///< Whether it has every column of any of its files, null where one lacks it.
  bool optional = false;              ///< Whether a glob or folder among `paths` may have no file.
  Pairs computed{};                   ///< Further columns: name, and an expression over the source's row.
};

struct RangeSpec {
  std::string at;           ///< An expression.
  std::string from;         ///< A lookup column; empty where every interval is open below.
  std::string to;           ///< The `until` or `through` column; empty for an as-of lookup.
  bool inclusive = false;   ///< Whether `to` was given as `through`.
  AsOf as_of = AsOf::from;  ///< Without `to`: the setting that named the column in `from`.
  std::string within{};     ///< Without `to`: the greatest distance, such as `5s` or `0.5`. Empty for no limit.
};

struct MissLimit {
  double amount = 0;
  bool percent = false;
};

struct LookupSpec {
  SourceSpec source;
  Pairs key;  ///< Lookup column, and the expression that it must equal.
  std::optional<RangeSpec> range;
  std::string condition;
  std::vector<std::string> order_by;
  Join join = Join::left;
  Match match = Match::one;  ///< `all` in a cross join.
  Compare compare = Compare::standard;
  bool nulls_match = false;
  bool skip_malformed = false;
  std::optional<MissLimit> max_missed;
  Plan plan = Plan::automatic;
  Pairs prefix{};  ///< At most one: a lookup column, and the expression that it must be a prefix of.
};

struct OutputSpec {
  std::string name;
  std::string path;
  Format format = Format::by_extension;
  Dialect dialect;
  std::vector<std::string> columns;  ///< Empty for the default columns.
  std::string where;
  std::vector<Fate> catches;  ///< Empty for a normal output.
  bool distinct = false;
  std::vector<std::string> distinct_columns;  ///< Empty where the whole row counts.
  std::optional<uint64_t> max_rows;
  std::shared_ptr<RowSink> sink;            ///< Instead of `path`: what takes the rows in the program.
  std::vector<std::string> partition_by{};  ///< Columns. With any, `path` is a folder of Hive partitions.
  Codec compression = Codec::snappy;
  uint64_t min_rows = 0;
  std::string database{};  ///< Instead of `path`. As a source's, with `${...}` still in place.
  std::string table{};     ///< As SQL names it, with params filled in.
  WriteMode mode = WriteMode::none;
  std::vector<std::string> key{};  ///< The columns by which an upsert finds a row.
  std::string replace_where{};     ///< SQL that narrows a replace, with `${...}` still in place.
  bool create = false;             ///< Whether a missing table is made.
};

struct Param {
  std::string text;
  std::string type = "text";  ///< The spelling of the type that the job's own value had.
};

using Params = std::map<std::string, Param, std::less<>>;

/// A job, setting for setting as its file gives it. It is a plain value: no source has been opened.
struct Job {
  std::filesystem::path folder;  ///< Relative paths start here.
  Params params;
  SourceSpec main;
  std::vector<LookupSpec> lookups;
  Pairs vars;  ///< Name, and expression.
  std::vector<OutputSpec> outputs;
  std::string file{};  ///< What it was read from, for the ledger.
};

/// The word that a job or a ledger uses.
[[nodiscard]] std::string_view to_string(Fate fate);
[[nodiscard]] std::string_view to_string(Plan plan);

}  // namespace tenon
