#include "storage/formats/database/address.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/base/ascii.hpp"
#include "core/job/placeholders.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr std::string_view kOdbcScheme = "odbc:";
constexpr char kGap = '\0';  // stands for a placeholder while the text around it is parsed

/// Fills each gap in `text` with the next of `values`.
std::string fill_gaps(std::string_view text, std::span<const std::string>& values) {
  std::string filled;
  for (const char byte : text) {
    filled += byte == kGap ? values.front() : std::string(1, byte);
    if (byte == kGap) values = values.subspan(1);
  }
  return filled;
}

bool is_password_key(std::string_view key) {
  return ascii::equal_ignoring_case(key, "pwd") || ascii::equal_ignoring_case(key, "password") || key == "sslpassword";
}

std::string percent_encode(std::string_view value) {
  std::string encoded;
  for (const char byte : value) {
    const bool plain = ascii::is_letter(byte) || ascii::is_digit(byte) || byte == '.' || byte == '-' || byte == '_';
    encoded += plain ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

Address read_uri(std::string_view pattern, std::vector<std::string> values) {
  std::ranges::transform(values, values.begin(), percent_encode);
  std::span<const std::string> left = values;
  Address address{.text = fill_gaps(pattern, left)};

  std::string_view rest = std::string_view{address.text}.substr(address.text.find("//") + 2);
  if (const size_t at = rest.find_first_of("@/"); at != std::string_view::npos && rest[at] == '@') {
    std::string_view login = take_until(rest, "@");
    take_until(login, ":");
    if (ascii::consume(login, ':')) address.passwords.emplace_back(login);
    rest.remove_prefix(1);
  }
  // libpq would take part of such a password for the host or the port, and name it in an error.
  if (take_until(rest, "?").find('@') != std::string_view::npos) {
    throw JobError("it has a stray @. In a password, write %40 for @ and %2F for /, or give it as ${env.NAME}.");
  }
  while (ascii::consume(rest, '?') || ascii::consume(rest, '&')) {
    std::string_view option = take_until(rest, "&");
    if (is_password_key(take_until(option, "=")) && ascii::consume(option, '=')) address.passwords.emplace_back(option);
  }
  return address;
}

/// Removes a value from the start of a connection string. In braces it may hold anything, with `}` doubled.
std::string take_odbc_value(std::string_view& text) {
  text = ascii::trim_start(text);
  if (!ascii::consume(text, '{')) return std::string(ascii::trim_end(take_until(text, ";")));
  for (std::string value;; value += '}') {
    value += take_until(text, "}");
    if (!ascii::consume(text, '}')) throw JobError("it has a { that is never closed.");
    if (!ascii::consume(text, '}')) return value;
  }
}

/// Braces are kept for where they are needed, since SQLite's driver takes them as part of the value.
std::string spell_odbc_value(std::string_view value) {
  if (value.find_first_of(";{}=") == std::string_view::npos && ascii::trim(value) == value) return std::string(value);
  std::string braced = "{";
  for (const char byte : value) braced.append(byte == '}' ? 2 : 1, byte);
  return braced + '}';
}

Address read_connection_string(std::string_view pattern, std::span<const std::string> values) {
  Address address{.odbc = true};
  while (!(pattern = ascii::trim_start(pattern)).empty()) {
    if (ascii::consume(pattern, ';')) continue;
    const std::string_view key = ascii::trim_end(take_until(pattern, "=;"));
    if (!ascii::consume(pattern, '=') || key.find(kGap) != std::string_view::npos) {
      throw JobError("it is not a list of KEY=VALUE; pairs. Put braces around a value that holds a semicolon.");
    }
    const std::string value = fill_gaps(take_odbc_value(pattern), values);
    address.text += fmt::format("{}={};", key, spell_odbc_value(value));
    if (is_password_key(key)) address.passwords.insert(address.passwords.end(), {spell_odbc_value(value), value});
  }
  return address;
}

}  // namespace

std::string Address::redact(std::string message) const {
  constexpr std::string_view kMask = "***";
  for (const std::string& password : passwords) {
    if (password.empty()) continue;
    for (size_t at = 0; (at = message.find(password, at)) != std::string::npos; at += kMask.size()) {
      message.replace(at, password.size(), kMask);
    }
  }
  return message;
}

Address read_address(std::string_view setting, const std::function<std::string(const std::string&)>& value_of) {
  const auto without_gaps = [](std::string text) {
    if (text.find(kGap) != std::string::npos) throw JobError("it cannot hold a NUL byte.");
    return text;
  };
  std::vector<std::string> values;
  std::string pattern = fill_placeholders(without_gaps(std::string(setting)), [&](const std::string& name) {
    values.push_back(without_gaps(value_of(name)));
    return std::string(1, kGap);
  });
  if (const size_t first = pattern.starts_with(kOdbcScheme) ? kOdbcScheme.size() : 0; pattern.find(kGap) == first) {
    pattern.replace(first, 1, values.front());
    values.erase(values.begin());
  }
  if (pattern.starts_with(kOdbcScheme)) return read_connection_string(pattern.substr(kOdbcScheme.size()), values);
  if (pattern.starts_with("postgresql://") || pattern.starts_with("postgres://")) return read_uri(pattern, values);
  throw JobError("it must begin with postgresql://, or with odbc: for MySQL and any other database.");
}

}  // namespace tenon
