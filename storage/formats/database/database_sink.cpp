#include "storage/formats/database/database_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/formats/database/column_rule.hpp"
#include "storage/formats/database/row_spool.hpp"
#include "storage/formats/database/table_load.hpp"
#include "storage/formats/database/transactions.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// Appends a value in the text format of COPY, and then `end`.
void append_for_copy(Bytes& rows, std::optional<std::string_view> value, char end) {
  char* out = rows.room(2 * value.value_or("").size() + sizeof("\\N"));
  if (!value) out = std::ranges::copy(std::string_view("\\N"), out).out;
  for (const char byte : value.value_or("")) {
    if (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r') [[unlikely]] {
      *out++ = '\\';
      *out++ = byte == '\t' ? 't' : byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte;
    } else {
      *out++ = byte;
    }
  }
  *out++ = end;
  rows.end_at(out);
}

TableLoad plan_load(const OutputSpec& output, const Job& job, const Schema& schema, const WriteLimits& limits) {
  const Request request = limits.transactions->request("output " + output.name, output.database, job);
  std::optional<TableLoad> load;
  inspect(request, [&](Connection& connection) { load.emplace(connection, request, output, job, schema); });
  return std::move(load).value();  // NOLINT(bugprone-unchecked-optional-access): inspect calls the function
}

/// Spells and checks rows, and writes none.
class TableChecker : public Sink {
 public:
  TableChecker(TableLoad load, const Schema& schema) : request_(load.request()), load_(std::move(load)) {
    for (size_t column = 0; column < schema.size(); ++column) {
      const Type& type = schema.types[column];
      if (!rules_.emplace_back(type, load_.columns()[column], load_.table().product()).takes_type()) {
        throw JobError(fmt::format("{} cannot take {}. Convert the value in `columns`, or change the column's type.",
                                   describe(column), kind_noun(type.kind)));
      }
      is_key_.push_back(load_.is_key(column));
    }
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, work = std::make_shared<Rows>()](Parcel& rows) {
      work->width = rules_.size();
      work->text.swap(rows.text);
      work->find_cells();
      rows.text.clear();
      try {
        encode(*work, rows.text);
      } catch (const DataError&) {
        rows.text.clear();
        throw;
      }
      rows.rows = work->size();
    };
  }

  void write(const Parcel& /*encoded*/, Deferred& /*deferred*/) override {}
  [[nodiscard]] size_t memory_bytes() const override { return 0; }

 protected:
  const Request request_;
  const TableLoad load_;
  std::vector<ColumnRule> rules_;

 private:
  [[nodiscard]] std::string describe(size_t column) const {
    const TableColumn& own = load_.columns()[column];
    return fmt::format("{}: column {} of {}, of type {},", request_.name, quote(own.name), load_.table().sql(),
                       own.declared);
  }

  void encode(const Rows& rows, Bytes& out) const {
    Arena arena;
    for (size_t row = 0, count = rows.size(); row < count; ++row) {
      for (size_t column = 0; column < rows.width; ++column) {
        const std::optional<std::string_view> value = spell(rows, row, column, arena);
        if (!request_.address.odbc) {
          append_for_copy(out, value, column + 1 == rows.width ? '\n' : '\t');
        } else if (value) {
          append_value(out, *value);
        } else {
          append_size(out, kNullSize);
        }
      }
      arena.clear();
    }
  }

  std::optional<std::string_view> spell(const Rows& rows, size_t row, size_t column, Arena& arena) const {
    const std::string_view cell = rows.cell(row, column);
    try {
      const std::optional<std::string_view> value = rules_[column].spell(cell, arena);
      if (value || !is_key_[column]) return value;
      throw Misfit{
          "since it is in the `key`, and null finds no row. Give it a value, or leave the row out with `where`."};
    } catch (const Misfit& misfit) {
      throw DataError(fmt::format("{} cannot take {}, {}\nThe row is {}.", describe(column),
                                  cell.empty() ? "null" : quote(cell_text(cell, arena)), misfit.reason,
                                  quote(rows.row(row))));
    }
  }

  std::vector<bool> is_key_;
};

class TableSink final : public TableChecker {
 public:
  TableSink(TableLoad load, const Schema& schema, const WriteLimits& limits)
      : TableChecker(std::move(load), schema), transaction_(limits.transactions->of(request_)) {
    // In SQLite a query on another connection would block the writes. Once this one has begun, queries use it.
    if (load_.table().product() == Product::sqlite) transaction_.use([](Connection& /*connection*/) {});
    if (!transaction_.claim_stream()) waiting_.emplace(limits.transactions->scratch());
    streams_ = !waiting_;
    transaction_.unready.push_back(&load_);
  }
  TableSink(const TableSink&) = delete;
  TableSink& operator=(const TableSink&) = delete;
  ~TableSink() override { release(); }

  void write(const Parcel& encoded, Deferred& /*deferred*/) override {
    rows_ += encoded.rows;
    if (waiting_) return waiting_->append(encoded.text.view());
    transaction_.change([&](Connection& connection) { loader(connection).write(encoded.text.view()); });
  }

  void prepare() override {
    transaction_.change([&](Connection& connection) {
      for (Bytes page; waiting_ && waiting_->next(page);) {
        request_.check_stop();
        loader(connection).write(page.view());
      }
      loader(connection).finish();
      load_.end(connection, rows_, replaceable_before_);
    });
    release();
  }

  /// The library is counted once for each database.
  [[nodiscard]] size_t memory_bytes() const override {
    return streams_ ? module_for(request_).memory_bytes(request_.limits) : RowSpool::kMemoryBytes;
  }

 private:
  Loader& loader(Connection& connection) {
    if (loader_) return *loader_;
    // All deletes come before any load, so that none takes another output's rows. Children, listed last, go first.
    const bool is_first = !transaction_.unready.empty();
    for (auto& unready = transaction_.unready; !unready.empty(); unready.pop_back()) {
      unready.back()->make_ready(connection);
    }
    if (!is_first) replaceable_before_ = load_.count_replaceable(connection);
    std::vector<Binding> bindings(rules_.size());
    std::ranges::transform(rules_, bindings.begin(), &ColumnRule::binding);
    return *(loader_ = load_.begin(connection, std::move(bindings)));
  }

  void release() {
    std::erase(transaction_.unready, &load_);
    loader_.reset();
    waiting_.reset();
    if (std::exchange(streams_, false)) transaction_.release_stream();
  }

  Transaction& transaction_;
  uint64_t rows_ = 0;
  uint64_t replaceable_before_ = 0;  // those that earlier outputs added
  bool streams_ = false;
  std::optional<RowSpool> waiting_;
  std::unique_ptr<Loader> loader_;
};

}  // namespace

std::unique_ptr<Sink> open_database_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                         const WriteLimits& limits) {
  return open_database_sink(plan_load(output, job, schema, limits), schema, limits);
}

std::unique_ptr<Sink> open_database_sink(TableLoad load, const Schema& schema, const WriteLimits& limits) {
  return std::make_unique<TableSink>(std::move(load), schema, limits);
}

std::unique_ptr<Sink> open_dry_database_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                             const WriteLimits& limits) {
  TableLoad load = plan_load(output, job, schema, limits);
  static_cast<void>(limits.transactions->of(load.request()));  // it refuses a second address, and begins nothing
  return std::make_unique<TableChecker>(std::move(load), schema);
}

}  // namespace tenon
