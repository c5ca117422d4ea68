#include "storage/formats/database/cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/secrets.hpp"
#include "core/job/placeholders.hpp"
#include "core/value/decimal.hpp"
#include "storage/file/job_text.hpp"
#include "storage/file/module.hpp"
#include "storage/formats/database/connection.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Classes of SQLSTATE: too many rows in a subquery, a value that is wrong or cannot be computed, and a row that is
// refused by a constraint, a view's check, or a trigger in MySQL or PostgreSQL.
constexpr std::array<std::string_view, 6> kDataFaults = {"21", "22", "23", "44", "45", "P0"};
// Wrong params, an unsupported feature, a write, a refused login, no such database or schema, wrong SQL, no such
// driver.
constexpr std::array<std::string_view, 8> kJobFaults = {"07", "0A", "25", "28", "3D", "3F", "42", "IM"};

}  // namespace

const DatabaseModule& module_for(const Request& request) {
  return load_module<DatabaseModule>(request.address.odbc ? "odbc" : "postgres", request.name);
}

Request make_request(std::string name, std::string_view owner, std::string_view database, const Job& job,
                     const ReadLimits& limits) {
  const auto value_of = [&](const std::string& param) { return placeholder_value(param, job, process_environment); };
  try {
    return {.name = std::move(name), .address = read_address(database, value_of), .limits = limits};
  } catch (const JobError& error) {
    throw JobError(fmt::format("the `database` of {}: {}", owner, error.what()));
  }
}

void Request::set_sql(std::string_view text, const Job& job, std::string_view place) {
  std::vector<Param> values;
  const auto leave_gap = [&](const std::string& placeholder) {
    const auto param = job.params.find(placeholder);
    values.push_back(param != job.params.end() ? param->second
                                               : Param{placeholder_value(placeholder, job, process_environment)});
    if (values.back().text.find(kGap) != std::string::npos) throw JobError("a param cannot hold a NUL byte.");
    // A server quotes the values that it refuses.
    const bool is_secret = !placeholder.starts_with(kKeysPrefix) && looks_secret(placeholder, values.back().text);
    if (is_secret) address.passwords.push_back(values.back().text);
    return std::string(1, kGap);
  };
  try {
    if (text.find(kGap) != std::string_view::npos) throw JobError("it cannot hold a NUL byte.");
    const std::string gapped = fill_placeholders(text, leave_gap);
    *this = with(gapped, std::move(values));
  } catch (const JobError& error) {
    throw JobError(fmt::format("{}: {}", place, error.what()));
  }
}

Request Request::with(std::string_view gapped, std::vector<Param> values) const {
  Request request{.name = name, .address = address, .pieces = {""}, .params = std::move(values), .limits = limits};
  for (const char byte : gapped) {
    if (byte == kGap) {
      request.pieces.emplace_back();
    } else {
      request.pieces.back() += byte;
    }
  }
  return request;
}

std::string Request::sql(const std::function<std::string(size_t)>& marker) const {
  std::string text = pieces.front();
  for (size_t param = 0; param < params.size(); ++param) text += marker(param) + pieces[param + 1];
  return text;
}

void Request::fail(std::string_view sqlstate, std::string_view message) const {
  check_stop();
  const std::string text = fmt::format("{}: {}", name, address.redact(std::string(ascii::trim(message))));
  const auto is_class = [&](std::string_view prefix) { return sqlstate.starts_with(prefix); };
  if (std::ranges::any_of(kDataFaults, is_class)) throw DataError(text);
  if (std::ranges::any_of(kJobFaults, is_class)) throw JobError(text);
  throw SystemError(text);
}

void Request::check_stop() const {
  if (limits.stop.stop_requested()) throw Cancelled();
}

void Request::check_markers(size_t found) const {
  if (found == params.size()) return;
  throw JobError(
      fmt::format("{} has {} ${{...}}, but the database finds a place for {}. Write each as a whole value, outside "
                  "quotes and comments, as in: where day = ${{day}}",
                  name, params.size(), found));
}

void Request::check_row_bytes(size_t bytes) const {
  if (bytes <= limits.row_bytes) return;
  throw DataError(fmt::format(
      "{}: a row is longer than the {} bytes that the memory cap allows. Select less of it, or raise --memory.", name,
      limits.row_bytes));
}

void Request::check_same_columns(const std::vector<ResultColumn>& now, const std::vector<ResultColumn>& before) const {
  const auto same = [](const ResultColumn& a, const ResultColumn& b) {
    return a.name == b.name && to_string(a.type) == to_string(b.type) && a.encoding == b.encoding;
  };
  if (std::ranges::equal(now, before, same)) return;
  throw SystemError(fmt::format("the columns of {} changed during the run. Run it again.", name));
}

std::jthread cancel_on_stop(const Request& request, std::function<void()> cancel) {
  return std::jthread([stop = request.limits.stop, cancel = std::move(cancel)](const std::stop_token& ending) {
    constexpr std::chrono::milliseconds kPause{100};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    for (bool last = false; !last;) {
      last = pause.wait_for(lock, ending, kPause, [&] { return ending.stop_requested(); });
      if (stop.stop_requested()) cancel();
    }
  });
}

Type decimal_type(int64_t precision, int64_t scale) {
  if (precision < 1 || precision > decimal::kMaxDigits || scale < 0 || scale > precision) return {Kind::decimal};
  return {.kind = Kind::decimal, .precision = static_cast<uint8_t>(precision), .scale = static_cast<uint8_t>(scale)};
}

}  // namespace tenon
