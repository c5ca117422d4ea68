#include "tools/text/wording.hpp"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/names.hpp"
#include "core/base/unicode.hpp"
#include "core/job/words.hpp"

namespace tenon {

std::string printable(std::string_view text) {
  std::string safe;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    safe += next.code == '\n' ? "\n" : show_character(text.substr(0, next.bytes));
  }
  return safe;
}

std::string show_count(uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", show_count(count / 1000), count % 1000);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", show_count(count), noun, count == 1 ? "" : "s");
}

std::string show_bytes(uint64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / kMiB;
  if (bytes < kMiB) return fmt::format("{} KiB", (bytes + kKiB - 1) / kKiB);
  return mebibytes < kKiB ? fmt::format("{:.0f} MiB", mebibytes) : fmt::format("{:.1f} GiB", mebibytes / kKiB);
}

std::string show_seconds(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 10) return fmt::format("{:.2f} s", seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

Pairs lookup_rules(const LookupSpec& lookup) {
  std::vector<std::string> key;
  for (const auto& [column, expression] : lookup.key) key.push_back(fmt::format("{} = {}", column, expression));
  if (!key.empty() && lookup.compare != Compare::standard)
    key.push_back(fmt::format("compare {}", to_string(lookup.compare)));
  if (!key.empty() && lookup.nulls_match) key.emplace_back("nulls match");

  std::string range;
  if (lookup.range) {
    const auto& [at, from, to, inclusive, as_of, within] = *lookup.range;
    range = from.empty() ? at : fmt::format("{} <= {}", from, at);
    range += to.empty() ? ", the latest" : fmt::format(" {} {}", inclusive ? "<=" : "<", to);
    if (as_of == AsOf::next) range = fmt::format("{} >= {}, the earliest", from, at);
    if (as_of == AsOf::nearest) range = fmt::format("the {} nearest to {}", from, at);
    if (!within.empty()) range += ", within " + within;
  }
  std::string prefix;
  for (const auto& [column, expression] : lookup.prefix)
    prefix = fmt::format("{} of {}, the longest", column, expression);
  std::vector<std::string> computed;
  for (const auto& [name, expression] : lookup.source.computed)
    computed.push_back(fmt::format("{} = {}", name, expression));
  Pairs rules{{"computed", listed(computed)},
              {"where", lookup.source.where},
              {"key", listed(key)},
              {"prefix", prefix},
              {"range", range},
              {"condition", lookup.condition},
              {"order_by", listed(lookup.order_by)}};
  std::erase_if(rules, [](const auto& rule) { return rule.second.empty(); });
  return rules;
}

std::string join_and_match(const LookupSpec& lookup) {
  return fmt::format("{} join, match {}", to_string(lookup.join), to_string(lookup.match));
}

std::string_view meaning_of(Miss miss) {
  switch (miss) {
    case Miss::none:
      break;
    case Miss::null_key:
      return "the key, or the place in the range, is null";
    case Miss::no_key:
      return "no row in the lookup has the key";
    case Miss::before_first:
      return "no interval has started yet";
    case Miss::gap:
      return "it falls between two intervals";
    case Miss::after_last:
      return "every interval has ended";
    case Miss::too_far:
      return "the closest row is further away than within allows";
    case Miss::used_up:
      return "earlier probes have taken every candidate";
    case Miss::condition:
      return "no row passes the condition";
  }
  return {};
}

}  // namespace tenon
