#include "storage/formats/database/transactions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/names.hpp"
#include "storage/formats/database/row_spool.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "storage/formats/database/table.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// tenon's own queries have short results, so they are given no more than the least cap would give.
constexpr size_t kOwnRowBytes = 256 * kKiB;
constexpr size_t kOwnMemoryCap = 32 * kMiB;

Transaction* begun_for(const Request& request) {
  Transactions* const transactions = request.limits.transactions;
  return transactions != nullptr ? transactions->begun(request.address) : nullptr;
}

bool has_word(const SqlStatement& statement, std::string_view word) {
  return std::ranges::find(statement.first_words, word) != statement.first_words.end();
}

bool begins_with_any(const SqlStatement& statement, std::initializer_list<std::string_view> words) {
  return !statement.first_words.empty() && std::ranges::find(words, statement.first_words.front()) != words.end();
}

bool controls_transaction(const SqlStatement& statement) {
  return begins_with_any(statement, {"begin", "start", "commit", "end", "abort", "xa"}) ||
         (begins_with_any(statement, {"rollback"}) && !has_word(statement, "to")) ||
         (begins_with_any(statement, {"prepare"}) && has_word(statement, "transaction")) ||
         (begins_with_any(statement, {"set"}) && has_word(statement, "autocommit"));
}

/// Whether MySQL and MariaDB may commit all that came before it. They do at DDL, which a procedure or a prepared
/// statement can hide, so only statements that never commit are listed.
bool may_commit(const SqlStatement& statement) {
  if (begins_with_any(statement, {"create", "drop"})) return !has_word(statement, "temporary");
  if (begins_with_any(statement, {"set"})) return has_word(statement, "password") || has_word(statement, "statement");
  return !begins_with_any(
      statement, {"select", "with", "values", "table", "insert", "update", "delete", "replace", "merge", "load", "do",
                  "show", "explain", "use", "savepoint", "release", "rollback"});
}

/// What the server says of itself and of the database, which is the same by any address. Empty where it is unknown.
std::vector<std::string> identity_of(Connection& connection, const Request& request) {
  const auto answer = [&](std::string_view sql) { return ask(connection, request.with(sql)).at(0); };
  switch (connection.product()) {
    case Product::postgresql:
      return answer("SELECT extract(epoch FROM pg_postmaster_start_time())::text AS up, current_database()::text");
    case Product::mysql:
      return answer("SELECT @@hostname AS h, @@port AS p, @@server_id AS s, @@datadir AS d, DATABASE() AS n");
    case Product::sqlite:
      return answer("SELECT file FROM pragma_database_list WHERE name = 'main'");
    case Product::other:
      break;
  }
  return {};
}

class OwnCursor final : public Cursor {
 public:
  explicit OwnCursor(const Request& request)
      : request_(request),
        connection_(module_for(request).connect(request, Access::read)),
        cursor_(connection_->prepare(request)) {}

  [[nodiscard]] const std::vector<ResultColumn>& columns() const override { return cursor_->columns(); }

  void execute() override {
    if (request_.varies) {
      const std::vector<ResultColumn> before = std::exchange(cursor_, nullptr)->columns();
      cursor_ = connection_->prepare(request_);
      request_.check_same_columns(cursor_->columns(), before);
    }
    cursor_->execute();
  }

  bool fetch(Bytes& rows) override { return cursor_->fetch(rows); }

 private:
  const Request& request_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Cursor> cursor_;
};

/// Leaves nothing on the connection between calls, since any other query or output may use it then.
class SpooledCursor final : public Cursor {
 public:
  SpooledCursor(const Request& request, Transaction& transaction) : request_(request), transaction_(transaction) {
    transaction.use([&](Connection& connection) { columns_ = connection.prepare(request)->columns(); });
  }

  [[nodiscard]] const std::vector<ResultColumn>& columns() const override { return columns_; }

  void execute() override {
    spool_ = std::make_unique<RowSpool>(request_.limits.transactions->scratch());
    transaction_.use([&](Connection& connection) {
      const std::unique_ptr<Cursor> cursor = connection.prepare(request_);
      request_.check_same_columns(cursor->columns(), columns_);
      cursor->execute();
      for (Bytes row; cursor->fetch(row); row.clear()) {
        request_.check_stop();
        spool_->append(row.view());
      }
    });
  }

  bool fetch(Bytes& rows) override {
    if (left_.empty()) {
      if (!spool_->next(page_)) return false;
      left_ = page_.view();
    }
    const std::string_view from_row = left_;
    for (size_t column = 0; column < columns_.size(); ++column) take_value(left_);
    rows.append(from_row.substr(0, from_row.size() - left_.size()));
    return true;
  }

 private:
  const Request& request_;
  Transaction& transaction_;
  std::vector<ResultColumn> columns_;
  std::unique_ptr<RowSpool> spool_;
  Bytes page_;
  std::string_view left_;
};

}  // namespace

void Transaction::use(const std::function<void(Connection&)>& work) {
  const std::lock_guard lock(mutex_);
  if (!connection_) connection_ = module_for(request_).connect(request_, Access::write);
  work(*connection_);
}

void Transaction::change(const std::function<void(Connection&)>& work) {
  has_changes_ = true;
  use(work);
}

bool Transaction::has_begun() {
  const std::lock_guard lock(mutex_);
  return connection_ != nullptr;
}

void Transactions::execute(std::string_view name, std::string_view database, std::string_view sql, const Job& job) {
  Request script = request(name, database, job);
  script.set_sql(sql, job, fmt::format("the `sql` of {}", name));
  const std::string gapped = script.sql([](size_t /*param*/) { return std::string(1, Request::kGap); });
  Transaction& transaction = of(script);
  transaction.use([&](Connection& connection) {
    std::span<const Param> params = script.params;
    std::vector<Request> requests;
    for (const SqlStatement& statement : split_statements(gapped, connection.product())) {
      const bool commits = connection.product() == Product::mysql && may_commit(statement);
      if (controls_transaction(statement)) {
        throw JobError(
            fmt::format("{}: tenon begins and ends the transaction itself. Remove {}.", name, quote(statement.text)));
      }
      if (commits || (connection.product() == Product::other && may_commit(statement))) {
        refuse_if_rehearsing(name, statement.text);
      }
      if (commits && transaction.has_changes_) {
        throw JobError(fmt::format(
            "{}: this database may commit all that has been written so far when it runs {}. Put that before anything "
            "else that writes there, or after the job. For TRUNCATE, use DELETE, and for CALL, the procedure's "
            "statements.",
            name, quote(statement.text)));
      }
      if (!commits && !begins_with_any(statement, {"set"})) transaction.has_changes_ = true;
      const auto count = static_cast<size_t>(std::ranges::count(statement.text, Request::kGap));
      requests.push_back(script.with(statement.text, {params.begin(), params.begin() + static_cast<ptrdiff_t>(count)}));
      params = params.subspan(count);
    }
    script.check_markers(script.params.size() - params.size());  // those that are left lie in comments
    for (const Request& request : requests) connection.run(request);
  });
}

void Transactions::refuse_if_rehearsing(std::string_view name, std::string_view sql) const {
  if (!rehearsing_) return;
  throw JobError(
      fmt::format("{}: this database may commit {} at once, and check and explain must change nothing. Do that "
                  "apart from the steps, or check their job files one by one.",
                  name, quote(sql)));
}

bool Transactions::commit() {
  const std::lock_guard lock(mutex_);
  for (Transaction& transaction : transactions_) {
    if (!transaction.connection_) continue;
    const Product product = transaction.connection_->product();
    if (product == Product::other) continue;
    const char* const trial = product == Product::postgresql ? "SET CONSTRAINTS ALL IMMEDIATE" : "SELECT 1";
    transaction.connection_->run(transaction.request_.with(trial));
  }
  std::string committed;
  for (Transaction& transaction : transactions_) {
    if (!transaction.connection_) continue;
    try {
      transaction.connection_->commit();
    } catch (const Error& error) {
      // A server that refuses the rows has answered. After any other fault, nobody knows what it did.
      const bool refused = dynamic_cast<const DataError*>(&error) != nullptr;
      if (refused && committed.empty()) throw;
      throw SystemError(fmt::format(
          "{}\n{}{}", error.what(),
          refused ? "Nothing was committed there."
                  : "That was during COMMIT, so the database has either all of the rows or none. Look before you "
                    "repeat an append.",
          committed));
    }
    committed += fmt::format(" The database of {} has committed.", transaction.request_.name);
  }
  for (Transaction& transaction : transactions_) {
    transaction.connection_.reset();
    transaction.has_changes_ = false;
  }
  return !committed.empty();
}

Request Transactions::request(std::string_view name, std::string_view database, const Job& job) {
  return make_request(std::string(name), name, database, job, own_limits());
}

ReadLimits Transactions::own_limits() {
  return {.row_bytes = kOwnRowBytes, .memory_cap = kOwnMemoryCap, .stop = stop_, .transactions = this};
}

Transaction& Transactions::of(const Request& request) {
  const std::lock_guard lock(mutex_);
  if (Transaction* const known = find(request.address)) return *known;
  for (Transaction& other : transactions_) refuse_if_same_database(request, other);
  return transactions_.emplace_back(Request{.name = request.name, .address = request.address, .limits = own_limits()});
}

Transaction* Transactions::begun(const Address& address) {
  const std::lock_guard lock(mutex_);
  Transaction* const known = find(address);
  return known != nullptr && known->has_begun() ? known : nullptr;
}

void Transactions::check_visible_to(const Request& query) {
  const std::lock_guard lock(mutex_);
  if (find(query.address) != nullptr) return;
  for (Transaction& other : transactions_) {
    if (other.has_changes_) refuse_if_same_database(query, other);
  }
}

void Transactions::refuse_if_same_database(const Request& request, Transaction& other) {
  // A transaction that has begun is asked itself, since in SQLite it may be keeping all others out.
  const auto identity = [&](const Request& asker, Transaction* begun) -> const std::vector<std::string>& {
    if (const auto known = identities_.find(asker.address.text); known != identities_.end()) return known->second;
    const auto learn = [&](Connection& connection) {
      identities_[asker.address.text] = identity_of(connection, asker);
    };
    begun != nullptr ? begun->use(learn) : learn(*module_for(asker).connect(asker, Access::read));
    return identities_.at(asker.address.text);
  };
  const std::vector<std::string>& theirs = identity(other.request_, other.has_begun() ? &other : nullptr);
  if (theirs.empty() || theirs != identity(request, nullptr)) return;
  throw JobError(
      fmt::format("{} has another address for the database that {} writes to, so it would not see those rows, and "
                  "could wait for their locks for ever. Give both the same `database`.",
                  request.name, other.request_.name));
}

Transaction* Transactions::find(const Address& address) {
  const auto found = std::ranges::find_if(
      transactions_, [&](const Transaction& it) { return it.request_.address.text == address.text; });
  return found != transactions_.end() ? &*found : nullptr;
}

void inspect(const Request& request, const std::function<void(Connection&)>& work) {
  if (Transaction* const begun = begun_for(request)) return begun->use(work);
  work(*module_for(request).connect(request, Access::read));
}

std::unique_ptr<Cursor> open_cursor(const Request& request) {
  if (Transaction* const begun = begun_for(request)) return std::make_unique<SpooledCursor>(request, *begun);
  return std::make_unique<OwnCursor>(request);
}

}  // namespace tenon
