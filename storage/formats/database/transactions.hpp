#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "storage/formats/database/connection.hpp"

namespace tenon {

class ScratchSpace;
class TableLoad;

/// All that is written to one database, on one connection, which is made when it is first used. Any thread may call it.
class Transaction {
 public:
  explicit Transaction(Request request) : request_(std::move(request)) {}

  /// Calls `work` with the connection, which is its alone until it returns.
  void use(const std::function<void(Connection&)>& work);
  /// The same, for work that changes rows.
  void change(const std::function<void(Connection&)>& work);
  [[nodiscard]] bool has_begun();

  /// Makes the caller the one output that sends its rows as they come, unless another is. The rest must wait for it.
  [[nodiscard]] bool claim_stream() { return !streaming_.exchange(true); }
  void release_stream() { streaming_ = false; }

  /// The loads whose tables have yet to be made ready, in the job's order. Outputs join and leave it between passes.
  std::vector<const TableLoad*> unready;

 private:
  friend class Transactions;

  const Request request_;  ///< Names the first output or step that asked for it.
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
  std::atomic<bool> streaming_ = false;
  std::atomic<bool> has_changes_ = false;  ///< Whether it may hold anything that a commit would show.
};

/// One transaction for each database address that is written to. Those that are not committed are rolled back when
/// this is destroyed, which must be after the sinks and readers that were given it.
///
/// Addresses are the same if they are spelt alike once their placeholders are filled in. Two that lead to one database
/// cannot share a transaction, since they may log in differently, so the second is refused.
class Transactions {
 public:
  /// Once `stop` is requested, whatever they are running is cancelled.
  explicit Transactions(ScratchSpace& scratch, std::stop_token stop = {})
      : scratch_(&scratch), stop_(std::move(stop)) {}

  /// Where rows wait while a connection is busy. Each step has its own.
  [[nodiscard]] ScratchSpace& scratch() const { return *scratch_; }
  void set_scratch(ScratchSpace& scratch) { scratch_ = &scratch; }

  /// Runs the statements of `sql` in order. `database` and `sql` are as a job gives them, and the params of `job` are
  /// bound as values. Messages begin with `name`. Throws JobError for a statement that would end the transaction.
  void execute(std::string_view name, std::string_view database, std::string_view sql, const Job& job);

  /// Commits each in turn, once all have shown that they are alive and have no deferred constraint that fails.
  /// Returns whether there was any.
  bool commit();

  /// Says that all will be rolled back. From then on, `refuse_if_rehearsing` throws.
  void forbid_commits() { rehearsing_ = true; }
  /// For SQL that a database would commit by itself. Throws JobError.
  void refuse_if_rehearsing(std::string_view name, std::string_view sql) const;

  /// A request, as yet with no SQL, for tenon's own statements on behalf of `name`. Throws JobError.
  [[nodiscard]] Request request(std::string_view name, std::string_view database, const Job& job);
  /// The one for the address of `request`. Throws JobError if another address has one in the same database.
  [[nodiscard]] Transaction& of(const Request& request);
  /// The same, but null unless it has begun.
  [[nodiscard]] Transaction* begun(const Address& address);
  /// Throws JobError if `query` would miss what has been written to its database, by having another address for it.
  void check_visible_to(const Request& query);

 private:
  [[nodiscard]] ReadLimits own_limits();
  [[nodiscard]] Transaction* find(const Address& address);
  void refuse_if_same_database(const Request& request, Transaction& other);

  ScratchSpace* scratch_;
  std::stop_token stop_;
  bool rehearsing_ = false;
  std::mutex mutex_;
  std::deque<Transaction> transactions_;
  std::map<std::string, std::vector<std::string>> identities_;  ///< By the text of each address that has been compared.
};

/// Calls `work` with a connection that sees what `request.limits.transactions` has written: its own to the database if
/// it has begun one, and otherwise a new one that only reads.
void inspect(const Request& request, const std::function<void(Connection&)>& work);

/// Prepares a query, so that it sees whatever `request.limits.transactions` has written to its database.
///
/// If that has begun a transaction there, the query runs in it, and `execute` takes all its rows into scratch to free
/// the connection. Otherwise it streams them on a read-only connection of its own. `request` must outlive the cursor.
[[nodiscard]] std::unique_ptr<Cursor> open_cursor(const Request& request);

}  // namespace tenon
