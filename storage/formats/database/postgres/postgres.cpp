#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <new>
#include <utility>

#include "core/base/names.hpp"
#include "storage/formats/database/connection.hpp"

namespace tenon {
namespace {

constexpr size_t kLibraryBytes = 7 * kMiB;  // libpq with OpenSSL and Kerberos, after a login
constexpr size_t kMostCancelMessageBytes = 256;

// What libpq is given of a COPY at a time. It moves the rest of its buffer after each partial send.
constexpr size_t kCopyPieceBytes = 64 * kKiB;

constexpr std::string_view kBeginReading = "BEGIN READ ONLY;";
// A writer that has waited its turn must see what the one before it wrote. It may be idle while lookups are read.
constexpr std::string_view kBeginWriting =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0;";
// Local to the transaction, so they hold behind a pooler too. DateStyle keeps its order for reading literals.
constexpr std::string_view kSettings =
    "SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC; SET LOCAL IntervalStyle = iso_8601;"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex";

// Built-in types have fixed numbers. A domain is reported as its base type.
constexpr Oid kNumeric = 1700;
constexpr Oid kMoney = 790;
constexpr Oid kInet = 869;
constexpr std::array<std::pair<Oid, Kind>, 10> kKinds{{
    {16, Kind::boolean},      // bool
    {20, Kind::integer},      // int8
    {21, Kind::integer},      // int2
    {23, Kind::integer},      // int4
    {26, Kind::integer},      // oid
    {700, Kind::floating},    // float4
    {701, Kind::floating},    // float8
    {1082, Kind::date},       // date
    {1114, Kind::timestamp},  // timestamp
    {1184, Kind::instant},    // timestamptz
}};

Type type_of(Oid oid, int modifier) {
  constexpr int kModifierBias = 4;
  constexpr int kScales = 1 << 16;
  if (oid == kNumeric) return decimal_type((modifier - kModifierBias) / kScales, (modifier - kModifierBias) % kScales);
  if (oid == kInet) return {.kind = Kind::ip, .masked = true};
  const auto* const known = std::ranges::find(kKinds, oid, &std::pair<Oid, Kind>::first);
  return {known != kKinds.end() ? known->second : Kind::text};
}

struct Release {
  void operator()(PGconn* connection) const { PQfinish(connection); }
  void operator()(PGcancel* cancel) const { PQfreeCancel(cancel); }
  void operator()(PGresult* result) const { PQclear(result); }
  void operator()(PQconninfoOption* options) const { PQconninfoFree(options); }
};
template <typename T>
using Owned = std::unique_ptr<T, Release>;

[[noreturn]] void fail(const Request& request, const PGconn* link, const PGresult* result, std::string_view note = {}) {
  constexpr std::string_view kUntypedParam = "42P18";
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  std::string message = state != nullptr ? PQresultErrorMessage(result) : PQerrorMessage(link);
  if (state != nullptr && state == kUntypedParam) {
    note = "Write each ${...} outside quotes and comments, with a cast such as ${day}::date where it needs one.";
  }
  request.fail(state != nullptr ? state : kNoConnection, message.append(note));
}

Owned<PGresult> expect(const Request& request, const PGconn* link, PGresult* returned,
                       ExecStatusType status = PGRES_COMMAND_OK) {
  Owned<PGresult> result(returned);
  if (PQresultStatus(returned) != status) fail(request, link, returned);
  return result;
}

/// Streams in libpq's single-row mode: its chunked mode counts rows, and so puts no bound on bytes.
class PostgresCursor final : public Cursor {
 public:
  PostgresCursor(const Request& request, PGconn* link) : request_(request), link_(link) {
    const std::string sql = request.sql([](size_t param) { return fmt::format("${}", param + 1); });
    expect(request, link, PQprepare(link, "", sql.c_str(), 0, nullptr));
    describe(*expect(request, link, PQdescribePrepared(link, "")));
  }

  [[nodiscard]] const std::vector<ResultColumn>& columns() const override { return columns_; }

  void execute() override {
    std::vector<const char*> values(request_.params.size());
    std::ranges::transform(request_.params, values.begin(), [](const Param& param) { return param.text.c_str(); });
    const auto count = static_cast<int>(values.size());
    if (PQsendQueryPrepared(link_, "", count, values.data(), nullptr, nullptr, 0) == 0 ||
        PQsetSingleRowMode(link_) == 0) {
      fail(request_, link_, nullptr);
    }
  }

  bool fetch(Bytes& rows) override {
    const Owned<PGresult> row(PQgetResult(link_));
    const ExecStatusType status = PQresultStatus(row.get());
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) return false;
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
      request_.fail(kWrongQuery, "COPY cannot use STDIN or STDOUT here. Use a query, or an output with a `table`.");
    }
    if (status != PGRES_SINGLE_TUPLE) fail(request_, link_, row.get());
    size_t bytes = 0;
    for (int column = 0; column < std::ssize(columns_); ++column) {
      const auto size = static_cast<size_t>(PQgetlength(row.get(), 0, column));
      bytes += size;
      if (bytes > request_.limits.row_bytes) request_.check_row_bytes(bytes);
      if (size == 0 && PQgetisnull(row.get(), 0, column) != 0) {
        append_size(rows, kNullSize);
      } else {
        append_value(rows, {PQgetvalue(row.get(), 0, column), size});
      }
    }
    return true;
  }

 private:
  void describe(const PGresult& result) {
    request_.check_markers(static_cast<size_t>(PQnparams(&result)));
    for (int column = 0; column < PQnfields(&result); ++column) {
      const Oid oid = PQftype(&result, column);
      columns_.push_back({PQfname(&result, column), type_of(oid, PQfmod(&result, column))});
      if (oid != kMoney) continue;
      request_.fail(kWrongQuery, fmt::format("column {} is money, which the server spells in its own locale. Cast it "
                                             "with ::numeric.",
                                             quote(columns_.back().name)));
    }
  }

  const Request& request_;
  PGconn* link_;
  std::vector<ResultColumn> columns_;
};

/// Sends all its rows in one COPY, unless something else needs the connection and calls `finish` first.
class CopyLoader final : public Loader {
 public:
  /// `current` is the loader whose COPY the connection is in, if any.
  CopyLoader(const Request& request, PGconn* link, const LoadTarget& target, Loader*& current)
      : request_(request), link_(link), sql_(fmt::format("COPY {} FROM STDIN", target.sql)), current_(current) {}
  CopyLoader(const CopyLoader&) = delete;
  CopyLoader& operator=(const CopyLoader&) = delete;
  ~CopyLoader() override {
    if (current_ == this) current_ = nullptr;  // libpq fails the COPY, and so the transaction, at its next command
  }

  void write(std::string_view rows) override {
    if (current_ != this) {
      if (current_ != nullptr) current_->finish();
      expect(request_, link_, PQexec(link_, sql_.c_str()), PGRES_COPY_IN);
      current_ = this;
    }
    for (size_t at = 0; at < rows.size(); at += kCopyPieceBytes) {
      const std::string_view piece = rows.substr(at, kCopyPieceBytes);
      if (PQputCopyData(link_, piece.data(), static_cast<int>(piece.size())) != 1) fail(request_, link_, nullptr);
    }
  }

  void finish() override {
    if (current_ != this) return;
    current_ = nullptr;
    if (PQputCopyEnd(link_, nullptr) != 1) fail(request_, link_, nullptr);
    const Owned<PGresult> result(PQgetResult(link_));
    if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) {
      fail(request_, link_, result.get(),
           rows_before_ == 0 ? "COPY's line N is row N of the output."
                             : fmt::format("COPY's line N is row N + {} of the output.", rows_before_));
    }
    const std::string_view count = PQcmdTuples(result.get());
    uint64_t rows = 0;
    std::from_chars(count.data(), count.data() + count.size(), rows);
    rows_before_ += rows;
  }

 private:
  const Request& request_;
  PGconn* link_;
  std::string sql_;
  Loader*& current_;
  uint64_t rows_before_ = 0;
};

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(Request request, Access access) : request_(std::move(request)) {
    connect();
    command(fmt::format("{}{}", access == Access::read ? kBeginReading : kBeginWriting, kSettings));
  }

  [[nodiscard]] Product product() const override { return Product::postgresql; }

  [[nodiscard]] std::unique_ptr<Cursor> prepare(const Request& request) override {
    request.check_stop();
    if (copying_ != nullptr) copying_->finish();
    return std::make_unique<PostgresCursor>(request, connection_.get());
  }

  void run(const Request& request) override {
    const std::unique_ptr<Cursor> cursor = prepare(request);
    cursor->execute();
    for (Bytes row; cursor->fetch(row);) row.clear();
  }

  [[nodiscard]] std::unique_ptr<Loader> load(const Request& request, const LoadTarget& target) override {
    return std::make_unique<CopyLoader>(request, connection_.get(), target, copying_);
  }

  void commit() override {
    canceller_ = {};
    request_.limits.stop = {};
    command("COMMIT");
  }

 private:
  void connect() {
    const char* const uri = request_.address.text.c_str();
    // libpq's own message would quote the URI.
    if (!Owned<PQconninfoOption>(PQconninfoParse(uri, nullptr))) {
      request_.fail(kWrongQuery,
                    "libpq cannot read its `database`. Check it against "
                    "postgresql://USER:${env.PASSWORD}@HOST:PORT/NAME?OPTION=VALUE, and write %25 for a % sign.");
    }
    // The URI overrides the settings before it. The first two turn a silent peer into an error.
    const std::array<const char*, 6> keys{"connect_timeout", "keepalives_idle", "fallback_application_name",
                                          "dbname",          "client_encoding", nullptr};
    const std::array<const char*, 6> values{"30", "60", "tenon", uri, "UTF8", nullptr};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (!connection_) throw std::bad_alloc();
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail(request_, connection_.get(), nullptr);
    PQsetNoticeProcessor(
        connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    cancel_.reset(PQgetCancel(connection_.get()));
    canceller_ = cancel_on_stop(request_, [this] {
      std::array<char, kMostCancelMessageBytes> unread{};
      PQcancel(cancel_.get(), unread.data(), unread.size());
    });
  }

  void command(const std::string& sql) { expect(request_, connection_.get(), PQexec(connection_.get(), sql.c_str())); }

  Request request_;
  Owned<PGconn> connection_;
  Owned<PGcancel> cancel_;
  std::jthread canceller_;
  Loader* copying_ = nullptr;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const DatabaseModule tenon_module{
    .connect = [](const Request& request, Access access) -> std::unique_ptr<Connection> {
      return std::make_unique<PostgresConnection>(request, access);
    },
    // A row is in the socket's buffer, which grows by doubling, and in its result.
    .memory_bytes = [](const ReadLimits& limits) { return kLibraryBytes + 3 * limits.row_bytes; }};

}  // namespace tenon
