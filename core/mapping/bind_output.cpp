#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/names.hpp"
#include "core/mapping/binder.hpp"
#include "tenon/arrow.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// Builds an output with one piece for each column; `bind_job` later merges the copied ones into runs.
class OutputBinder {
 public:
  OutputBinder(Binder& binder, const OutputSpec& spec)
      : binder_(binder), visible_{.last = binder.last_table(), .vars = true, .reject = true} {
    output_.spec = spec;
  }

  BoundOutput bind() && {
    const OutputSpec& spec = output_.spec;
    output_.where = binder_.compile_test(spec.where, visible_, place("where"));
    visible_.seq = true;
    visible_.output = static_cast<uint32_t>(binder_.mapping().outputs.size());
    for (const std::string& text : spec.columns) {
      const ColumnEntry entry = parse_column_entry(text, place("columns"));
      if (is_builtin_column(entry.name)) listed_builtins_.insert(entry.name);
    }
    for (const std::string& entry : spec.columns) add_entry(entry);
    if (spec.columns.empty() && spec.catches.empty()) add_joined_columns();
    if (spec.columns.empty() && !spec.catches.empty()) add_reject_columns();
    if (spec.distinct) bind_distinct();
    return std::move(output_);
  }

 private:
  [[nodiscard]] std::string place(std::string_view setting) const {
    return fmt::format("output {}, {}", quote(output_.spec.name), setting);
  }

  void add(const std::string& name, const Type& type, const Piece& piece) {
    if (!taken_.insert(name).second) {
      throw JobError(fmt::format("{}: two columns are named {}; rename one with `as`", place("columns"), quote(name)));
    }
    output_.schema.names.push_back(name);
    output_.schema.types.push_back(type);
    output_.pieces.push_back(piece);
  }

  void add_copy(Column column, const std::string& name) {
    BoundSource& source = binder_.source(column.table);
    source.used[column.index] = true;
    const Type& type = source.schema.types[column.index];
    // A malformed row keeps the value that is not of its type, and only a column of text can hold that.
    const bool as_text = column.table == kMainTable && output_.takes(Fate::malformed) && !type.stored;
    add(name, as_text ? Type{} : type, {{column.table, column.index, column.index + 1}});
  }

  void add_computed(const std::string& text, const std::string& name) {
    ComputedColumn column{binder_.compile(text, visible_, place("columns"))};
    for (const Slot slot : column.expression.slots()) {
      if (binder_.mapping().slots[slot].what != SlotInfo::What::seq) continue;
      column.uses_seq = output_.uses_seq = true;
      output_.seq = slot;
    }
    const Type& type = column.expression.type();
    add(name,
        {.kind = type.kind == Kind::null ? Kind::text : type.kind, .precision = type.precision, .scale = type.scale},
        {{}, static_cast<uint32_t>(output_.computed.size())});
    output_.computed.push_back(std::move(column));
  }

  template <typename Test>
  void add_table(TableId table, Test wanted) {
    binder_.source(table).taken_whole = true;
    const std::vector<std::string>& names = binder_.source(table).schema.names;
    for (uint32_t index = 0; index < names.size(); ++index) {
      if (wanted(names[index])) add_copy({table, index}, names[index]);
    }
  }

  void add_entry(const std::string& text) {
    const ColumnEntry entry = parse_column_entry(text, place("columns"));
    if (!entry.star_table.empty()) {
      add_table(binder_.find_table(entry.star_table, visible_, place("columns")),
                [&](const std::string& name) { return !listed_builtins_.contains(name); });
    } else if (const auto column = binder_.plain_column(entry.source, visible_, place("columns"))) {
      const std::string& own_name = binder_.source(column->table).schema.names[column->index];
      add_copy(*column, entry.renamed ? entry.name : own_name);
    } else if (!entry.name.empty()) {
      add_computed(entry.source, entry.name);
    } else {
      throw JobError(fmt::format("{}: {} needs a name; end it with `as NAME`", place("columns"), quote(text)));
    }
  }

  void add_joined_columns() {
    add_table(kMainTable, [](const auto&) { return true; });
    for (const BoundLookup& lookup : binder_.mapping().lookups) {
      binder_.source(lookup.table).taken_whole = true;
      const std::vector<std::string>& names = lookup.source.schema.names;
      const std::span<const Operand> key(lookup.row_key.data(), lookup.spec.key.size());  // without the prefix
      for (uint32_t index = 0; index < names.size(); ++index) {
        const bool is_key = std::ranges::count(key, names[index], &Operand::label) != 0;
        if (is_key && !lookup.has_tail()) continue;
        std::string name = names[index];
        while (taken_.contains(name)) name = fmt::format("{}_{}", lookup.source.name, name);
        add_copy({lookup.table, index}, name);
      }
    }
  }

  void add_reject_columns() {
    std::vector<std::string> added{"_line", "_lookup", "_reason"};
    if (output_.takes(Fate::malformed) || output_.takes(Fate::error)) added.insert(added.end(), {"_message", "_raw"});
    // Computed columns are left out, so that the same job can read the rejects.
    BoundSource& main = binder_.source(kMainTable);
    main.taken_whole = true;
    for (uint32_t index = 0; index < main.own_columns(); ++index) {
      const std::string& name = main.schema.names[index];
      if (std::ranges::count(added, name) == 0) add_copy({kMainTable, index}, name);
    }
    for (const std::string& name : added) add_computed(name, name);
  }

  void bind_distinct() {
    const auto numbered = [&](const Piece& piece) {
      return piece.computed && output_.computed[*piece.computed].uses_seq;
    };
    const auto add_to_key = [&](size_t column) {
      output_.distinct_key.push_back(output_.pieces[column]);
      // In a column with a type `""` is null, and an output without quotes spells the two alike.
      const RowSink* const sink = output_.spec.sink.get();
      const bool quotes =
          sink != nullptr ? dynamic_cast<const ArrowSink*>(sink) != nullptr : output_.spec.dialect.quote.has_value();
      output_.tells_empty_text.push_back(quotes && output_.schema.types[column].kind == Kind::text);
    };
    for (size_t column = 0; column < output_.pieces.size() && output_.spec.distinct_columns.empty(); ++column) {
      if (!numbered(output_.pieces[column])) add_to_key(column);
    }
    for (const std::string& name : output_.spec.distinct_columns) {
      const auto index = find_name(name, output_.schema.names);
      if (!index) {
        throw JobError(fmt::format("{}: the output has no column {}. {}", place("distinct"), quote(name),
                                   suggest(name, output_.schema.names)));
      }
      if (numbered(output_.pieces[*index])) {
        throw JobError(fmt::format("{}: {} uses _seq, which numbers the rows that distinct keeps; leave it out",
                                   place("distinct"), quote(name)));
      }
      add_to_key(*index);
    }
  }

  Binder& binder_;
  Visibility visible_;
  BoundOutput output_;
  std::set<std::string> taken_;
  std::set<std::string> listed_builtins_;  ///< `table.*` leaves these out, so that a job can read its own rejects.
};

}  // namespace

BoundOutput bind_output(Binder& binder, const OutputSpec& spec) { return OutputBinder(binder, spec).bind(); }

}  // namespace tenon
