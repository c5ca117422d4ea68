#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/expr/expression.hpp"
#include "core/rows/table_rows.hpp"
#include "core/value/tolerance.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// The main flow is table 0 of a joined row, and lookup N is table N + 1. A source that is read alone is table 0.
using TableId = uint32_t;
inline constexpr TableId kMainTable = 0;

/// What an expression's Slot stands for.
struct SlotInfo {
  enum class What : uint8_t { column, var, miss, row, line, file, seq, lookup, reason, message, raw };

  What what = What::column;
  TableId table = kMainTable;
  uint32_t column = 0;  ///< In the table's rows; for a lookup, among the columns that it keeps.
  Type type;
  bool adopted = false;  ///< An untyped column, read with the type of the key or range that it meets.
};

/// A column of a range in which one word, such as `infinity`, is no bound at all. It then reads as null.
struct OpenBound {
  uint32_t column = 0;
  std::string_view word;
};

/// A column that a source's `computed` adds after those that are read.
struct AddedColumn {
  Expression expression;
  Slot slot = 0;  ///< By which later ones read it.
};

/// How the rows of a source are checked and filtered.
struct BoundSource {
  std::string name;
  Schema schema;
  std::vector<bool> used;
  std::vector<bool> evaluated;  ///< The used columns that are more than copied.
  std::vector<Slot> typed;      ///< Checked on every row.
  std::vector<Slot> adopted;    ///< Checked on the rows that pass `where`.
  std::optional<Expression> where;
  /// Of a lookup, the columns with a two-digit year that its `where` or `condition` reads. Any may hold an open end.
  std::vector<Slot> possible_ends{};
  std::vector<OpenBound> open_bounds{};
  std::vector<AddedColumn> computed{};  ///< The last columns of `schema`.

  /// How many columns come before the computed ones.
  [[nodiscard]] size_t own_columns() const { return schema.size() - computed.size(); }
  /// Of a flag for each column, those that its reader knows.
  [[nodiscard]] std::vector<bool> own_part(std::vector<bool> flags) const {
    flags.resize(own_columns());
    return flags;
  }
  bool taken_whole = false;  ///< Whether an output takes its columns without naming them, as `table.*` does.
};

/// One side of a key, or one part of a range: a slot, or else an expression.
struct Operand {
  std::string label;  ///< For messages.
  Slot slot = 0;
  std::optional<Expression> expression{};
  Kind kind = Kind::text;
  bool as_float = false;    ///< Whether it meets a float.
  Type source_type{};       ///< As its source has it. Text in a range is read with this decimal mark and zone.
  bool as_network = false;  ///< Whether it is a cidr, or meets one.
};

struct BoundRange {
  Operand at;
  std::optional<Operand> from;
  std::optional<Operand> to;
  std::optional<Slot> through_text{};  ///< For an inclusive end, its text: a date there covers the whole day.
  /// The kind that the untyped parts of the range are read as. `Kind::null` where the lookup's first bound decides.
  Kind domain = Kind::null;
  AsOf as_of = AsOf::from;  ///< Under `next`, records and probes have their points mirrored.
  std::optional<Tolerance> within{};
};

struct OrderColumn {
  Operand operand;
  bool descending = false;
};

/// Adjacent columns of one table.
struct ColumnRun {
  TableId table = kMainTable;
  uint32_t first = 0;
  uint32_t last = 0;  ///< One past the end.
};

struct BoundLookup {
  LookupSpec spec;
  TableId table = 0;
  BoundSource source;
  std::vector<Operand> row_key;    ///< Over a row of the source.
  std::vector<Operand> probe_key;  ///< Over the main row and earlier lookups.
  std::optional<BoundRange> range;
  std::vector<OrderColumn> order;
  std::optional<Expression> condition;
  std::vector<Slot> context;         ///< What the condition reads from other tables.
  std::vector<TableId> needs;        ///< The earlier lookups that a probe reads.
  std::vector<ColumnRun> kept;       ///< The source's columns that travel with a candidate: its payload.
  uint32_t width = 1;                ///< The cells of a payload.
  bool fused = false;                ///< Whether a payload is only ever copied whole, and so counts as one cell.
  std::optional<Packing> packing{};  ///< For a source of typed columns. Any other has payloads of canonical text.
  bool has_stand_ins = false;        ///< Only in the rules of a ConditionPlan, which says what those are.
  bool prefixed = false;             ///< Whether the last part of the key is its `prefix`.

  [[nodiscard]] bool as_of() const { return range && !range->to; }
  [[nodiscard]] bool looks(AsOf way) const { return range && range->as_of == way; }
  /// Whether every candidate of a probe is needed, and not just the best.
  [[nodiscard]] bool needs_all() const {
    return spec.match == Match::all || spec.match == Match::once || (prefixed && has_tail());
  }
  /// Whether any two probes have either the same candidates or none in common.
  [[nodiscard]] bool has_fixed_candidates() const { return !condition && (!range || as_of()); }
  /// Whether every row of a probe's key is a candidate.
  [[nodiscard]] bool matches_by_key_alone() const { return !condition && !range; }
  [[nodiscard]] bool rejects_misses() const { return spec.join != Join::left && spec.join != Join::full; }
  [[nodiscard]] bool has_tail() const { return spec.join == Join::right || spec.join == Join::full; }
};

struct BoundVar {
  std::string name;
  Slot slot = 0;
  Expression expression;
};

/// Part of an output row: a run of copied cells, or one computed column.
struct Piece {
  ColumnRun run;
  std::optional<uint32_t> computed{};  ///< Its index in `BoundOutput::computed`.
};

struct ComputedColumn {
  Expression expression;
  bool uses_seq = false;
};

struct BoundOutput {
  OutputSpec spec;
  Schema schema;
  std::optional<Expression> where;
  std::vector<ComputedColumn> computed;
  std::vector<Piece> pieces;
  std::vector<Piece> distinct_key;
  std::vector<bool> tells_empty_text;  ///< For each column of that key, whether `""` differs from null there.
  Slot seq = 0;
  bool uses_seq = false;

  [[nodiscard]] bool takes(Fate fate) const;
};

/// A job bound to the columns of its sources, with every name resolved and every expression typed. Immutable.
struct Mapping {
  std::vector<SlotInfo> slots;
  BoundSource main;
  std::vector<BoundLookup> lookups;
  std::vector<BoundVar> vars;  ///< Each after those that it reads.
  std::vector<BoundOutput> outputs;
  std::vector<std::string> warnings;
  bool uses_now = false;  ///< Whether some expression calls `now()`.

  [[nodiscard]] bool catches(Fate fate) const;
  [[nodiscard]] bool has_distinct() const;
  /// Whether an output gets every main row once and no other row, in any run that succeeds.
  [[nodiscard]] bool gives_every_row(const BoundOutput& output) const;
  [[nodiscard]] bool reads(SlotInfo::What what) const;
  /// Roughly the working memory that one row of a batch takes, apart from its text.
  [[nodiscard]] size_t bytes_per_row() const;
  /// The least room that one worker's expressions need for what they keep from batch to batch.
  [[nodiscard]] size_t state_bytes() const;
};

/// Throws JobError if the lookup has a `within` that cannot measure values of `domain`, where that is known.
void check_within(const BoundLookup& lookup, Kind domain);

/// Whether the engine supplies a column of this name, such as `_line` or `_reason`.
[[nodiscard]] bool is_builtin_column(std::string_view name);

/// `schemas` holds the main flow's and then each lookup's. `typed` says whether some output will take typed columns.
/// Throws JobError.
[[nodiscard]] Mapping bind_job(const Job& job, std::span<const Schema> schemas, Value now, bool typed = false);

}  // namespace tenon
