#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/mapping/mapping.hpp"

namespace tenon {

/// Which names an expression may use, by where it stands in the job.
struct Visibility {
  TableId first = kMainTable;  ///< Tables `first` to `last`.
  TableId last = kMainTable;
  bool alone = false;      ///< A source's own `where`: its rows are table 0, and whole.
  bool last_open = false;  ///< A condition: the last table has no `_miss` yet.
  bool vars = false;
  bool reject = false;  ///< `_lookup`, `_reason`, `_message` and `_raw`.
  bool seq = false;
  uint32_t output = 0;  ///< Whose `_seq` that is.
};

/// A column of a table, by its index in the source.
struct Column {
  TableId table = kMainTable;
  uint32_t index = 0;
};

/// Resolves names to slots while a Mapping is built, and notes which columns are used.
class Binder {
 public:
  Binder(const Job& job, Mapping& mapping, Value now) : job_(job), mapping_(mapping), now_(now) {}

  [[nodiscard]] Mapping& mapping() { return mapping_; }
  [[nodiscard]] BoundSource& source(TableId table);
  [[nodiscard]] TableId last_table() const { return static_cast<TableId>(job_.lookups.size()); }

  [[nodiscard]] Expression compile(std::string_view text, const Visibility& visible, std::string_view place);
  /// Compiles a `where` or a `condition`, which may be absent.
  [[nodiscard]] std::optional<Expression> compile_test(std::string_view text, const Visibility& visible,
                                                       std::string_view place);

  /// Both throw JobError for an unknown name. Its message starts with `place`, unless that is empty.
  [[nodiscard]] TableId find_table(std::string_view name, const Visibility& visible, std::string_view place);
  [[nodiscard]] Column find_column(TableId table, std::string_view name, std::string_view place);
  /// The column that a plain reference names, without making the reference a use of it.
  [[nodiscard]] std::optional<Column> plain_column(std::string_view text, const Visibility& visible,
                                                   std::string_view place);

  /// A slot that reads `column`, of the joined row or of its source `alone`, with its own type or an `adopted` one.
  [[nodiscard]] Slot column_slot(Column column, bool alone, const std::optional<Type>& adopted = {});
  [[nodiscard]] Slot slot(const SlotInfo& info);

  /// Compiles the var, after those that it reads, and returns its slot.
  Slot bind_var(size_t index);

 private:
  class Names;

  /// What a slot stands for, and then all of its type that bears on how it is read.
  using SlotKey =
      std::tuple<SlotInfo::What, TableId, uint32_t, bool, std::string, bool, char, char, const Zone*, uint32_t>;

  const Job& job_;
  Mapping& mapping_;
  Value now_;
  std::map<SlotKey, Slot> slots_;
  std::vector<size_t> open_vars_;  // those being compiled, outermost first
};

void bind_lookup(Binder& binder, BoundLookup& lookup);
[[nodiscard]] BoundOutput bind_output(Binder& binder, const OutputSpec& spec);

}  // namespace tenon
