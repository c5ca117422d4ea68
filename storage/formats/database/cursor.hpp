#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/value/type.hpp"
#include "storage/formats/database/address.hpp"
#include "storage/source/reader.hpp"
#include "tenon/job.hpp"

namespace tenon {

struct ResultColumn;

/// A query or another statement, and whom to ask.
struct Request {
  static constexpr char kGap = '\0';  ///< Stands for a param in SQL.

  std::string name;  ///< What messages call it.
  Address address;
  std::vector<std::string> pieces{};  ///< The SQL before, between and after `params`.
  std::vector<Param> params{};
  ReadLimits limits;
  bool varies = false;  ///< Whether a cursor from `open_cursor` runs it many times, each with other SQL and params.

  /// Takes SQL as a job gives it, with a param for each `${...}`. Throws JobError, which begins with `place`.
  void set_sql(std::string_view text, const Job& job, std::string_view place);
  /// A request like this one for other SQL, which has a `kGap` for each of `values`.
  [[nodiscard]] Request with(std::string_view gapped, std::vector<Param> values = {}) const;

  /// The query, with `marker(i)` in the place of each param.
  [[nodiscard]] std::string sql(const std::function<std::string(size_t)>& marker) const;

  /// Throws a driver's message, without passwords, as the kind of error that its SQLSTATE implies.
  /// Once the run is to stop, it throws Cancelled instead.
  [[noreturn]] void fail(std::string_view sqlstate, std::string_view message) const;
  /// Throws Cancelled if the run is to stop.
  void check_stop() const;
  /// Throws JobError unless the driver found a marker for every param.
  void check_markers(size_t found) const;
  /// Throws DataError if a row of so many bytes is too long.
  void check_row_bytes(size_t bytes) const;
  /// Throws SystemError unless the query has the columns that it had before.
  void check_same_columns(const std::vector<ResultColumn>& now, const std::vector<ResultColumn>& before) const;
};

/// A request, as yet with no SQL, to the `database` of the source, output or step that messages call `owner`.
/// Throws JobError.
[[nodiscard]] Request make_request(std::string name, std::string_view owner, std::string_view database, const Job& job,
                                   const ReadLimits& limits);

/// Starts a thread that calls `cancel` once the run is to stop. It does so again and again, and as it ends, since a
/// server ignores a request that comes before the query. `cancel` must not throw.
[[nodiscard]] std::jthread cancel_on_stop(const Request& request, std::function<void()> cancel);

/// SQLSTATEs for faults that a driver reports without one.
inline constexpr std::string_view kWrongQuery = "42000";
inline constexpr std::string_view kRefusedRow = "23000";
inline constexpr std::string_view kNoConnection = "08000";

/// How a column's values are encoded in a fetched row.
enum class ValueEncoding : uint8_t { utf8, utf16, binary };

struct ResultColumn {
  std::string name;
  Type type;  ///< An instant with no offset is in UTC.
  ValueEncoding encoding = ValueEncoding::utf8;
};

/// `decimal(precision,scale)` where tenon has that type, and otherwise plain `decimal`.
[[nodiscard]] Type decimal_type(int64_t precision, int64_t scale);

/// In a fetched row, each value is its size and then its bytes.
using ValueSize = uint32_t;
inline constexpr ValueSize kNullSize = std::numeric_limits<ValueSize>::max();

inline void append_size(Bytes& row, ValueSize size) { row.append({reinterpret_cast<const char*>(&size), sizeof size}); }
inline void append_value(Bytes& row, std::string_view value) {
  append_size(row, static_cast<ValueSize>(value.size()));
  row.append(value);
}

/// Removes the next value from `fetched`.
inline std::optional<std::string_view> take_value(std::string_view& fetched) {
  ValueSize size = 0;
  std::memcpy(&size, fetched.data(), sizeof size);
  fetched.remove_prefix(sizeof size);
  if (size == kNullSize) return std::nullopt;
  const std::string_view value = fetched.substr(0, size);
  fetched.remove_prefix(size);
  return value;
}

/// A prepared query. One thread at a time; every failure goes through `Request::fail`.
class Cursor {
 public:
  virtual ~Cursor() = default;

  [[nodiscard]] virtual const std::vector<ResultColumn>& columns() const = 0;
  virtual void execute() = 0;
  /// Appends the next row to `rows`. Returns false only once the server has confirmed that there are no more.
  virtual bool fetch(Bytes& rows) = 0;
};

}  // namespace tenon
