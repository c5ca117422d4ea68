#include "core/base/secrets.hpp"

#include <re2/re2.h>

#include "core/base/names.hpp"

namespace tenon {

bool looks_secret(std::string_view name, std::string_view value) {
  static const RE2 kName("(?i)pass|pwd|secret|token|credential|salt|pepper|key$", RE2::Latin1);
  static const RE2 kValue("(?i)://|^odbc:|(pwd|password)\\s*=", RE2::Latin1);
  return RE2::PartialMatch(name, kName) || RE2::PartialMatch(value, kValue);
}

std::string quote_unless_secret(std::string_view text) {
  return looks_secret({}, text) ? "(an address, which is not shown)" : quote(text);
}

}  // namespace tenon
