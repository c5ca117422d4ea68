#include "core/job/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/names.hpp"
#include "core/base/secrets.hpp"

namespace tenon {
namespace {

using Shape = Setting::Shape;

JobError wrong_shape(const Setting& setting, std::string_view wanted) {
  const auto found = [&]() -> std::string {
    if (setting.shape == Shape::list) return "a list";
    if (setting.shape == Shape::table) return "a table";
    return setting.shape == Shape::text || setting.shape == Shape::argument ? quote_unless_secret(setting.text)
                                                                            : setting.text;
  };
  // TOML reads `a.b = "x"` as a table `a`.
  const bool may_be_dotted = setting.shape == Shape::table && !setting.items.empty();
  const std::string remedy = may_be_dotted ? fmt::format(". If {} is one name, put it in quotes.",
                                                         quote(setting.name + '.' + setting.items.front().name))
                                           : "";
  return setting.error(fmt::format("expected {}, not {}{}", wanted, found(), remedy));
}

bool can_be(const Setting& setting, Shape shape) { return setting.shape == shape || setting.shape == Shape::argument; }

}  // namespace

JobError Setting::error(std::string_view problem) const { return JobError(fmt::format("{}: {}", place, problem)); }

const std::string& Setting::as_text() const {
  if (!can_be(*this, Shape::text)) throw wrong_shape(*this, "text in quotes");
  return text;
}

const std::string& Setting::as_path() const {
  if (as_text().empty()) throw error("this is empty; name a file");
  if (text.find("://") != std::string::npos || text.starts_with("odbc:") || text.starts_with("jdbc:")) {
    throw error(
        "this is an address, and it must be a local path. A database's address goes in `database`, or in a flag "
        "that ends in -database. For anything else, use a mounted folder or a pipe.");
  }
  if (text.find('\0') != std::string::npos) throw error("a path cannot hold a NUL byte: " + quote(text));
  return text;
}

bool Setting::as_bool() const {
  if (!can_be(*this, Shape::boolean) || (text != "true" && text != "false")) throw wrong_shape(*this, "true or false");
  return text == "true";
}

uint64_t Setting::as_count() const {
  uint64_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, fault] = std::from_chars(text.data(), end, count);
  if (!can_be(*this, Shape::integer) || fault != std::errc{} || stop != end) {
    throw wrong_shape(*this, "a whole number, 0 or more");
  }
  return count;
}

std::span<const Setting> Setting::as_table() const {
  if (shape != Shape::table) throw wrong_shape(*this, "a table, such as { name = \"value\" }");
  return items;
}

std::span<const Setting> Setting::as_list() const {
  return shape == Shape::list ? std::span<const Setting>(items) : std::span<const Setting>(this, 1);
}

std::vector<std::string> Setting::as_texts() const {
  std::vector<std::string> texts;
  for (const Setting& item : as_list()) texts.push_back(item.as_text());
  return texts;
}

size_t Setting::as_choice(std::span<const std::string> choices) const {
  const auto found = std::ranges::find(choices, as_text());
  if (found == choices.end()) throw error(fmt::format("unknown value {}. {}", quote(text), suggest(text, choices)));
  return static_cast<size_t>(found - choices.begin());
}

const Setting* Section::find(std::string_view name) {
  known_.emplace_back(name);
  const auto found = std::ranges::find(entries_, name, &Setting::name);
  return found == entries_.end() ? nullptr : &*found;
}

void Section::refuse_unknown() const {
  for (const Setting& entry : entries_) {
    if (std::ranges::find(known_, entry.name) == known_.end()) {
      throw entry.error("unknown setting. " + suggest(entry.name, known_));
    }
  }
}

}  // namespace tenon
