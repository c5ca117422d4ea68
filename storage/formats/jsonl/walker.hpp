#pragma once

#include <simdjson.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/base/ascii.hpp"
#include "core/rows/nested.hpp"

namespace tenon {

/// Deeper than any real record, and shallow enough for the stack of any thread.
inline constexpr int kMaxJsonDepth = 100;

enum class JsonShape : uint8_t { null, empty_object, string, number, other };

/// Whether `text` is a number as JSON spells one, however many digits it has.
[[nodiscard]] inline bool is_json_number(std::string_view text) {
  ascii::consume(text, '-');
  if (!ascii::consume(text, '0') && ascii::consume_digits(text).empty()) return false;
  if (ascii::consume(text, '.') && ascii::consume_digits(text).empty()) return false;
  if (!ascii::consume(text, 'e') && !ascii::consume(text, 'E')) return text.empty();
  if (!ascii::consume(text, '+')) ascii::consume(text, '-');
  return !ascii::consume_digits(text).empty() && text.empty();
}

/// Finds the shape of a value that is not a string, an array or an object, and removes the spaces after it.
/// simdjson checks such a value only if it converts it, which would lose digits.
[[nodiscard]] inline bool classify_json(std::string_view& token, JsonShape& shape) {
  while (token.ends_with(' ') || token.ends_with('\t') || token.ends_with('\r')) token.remove_suffix(1);
  shape = is_json_number(token) ? JsonShape::number : JsonShape::other;
  if (token == "null") shape = JsonShape::null;
  return shape != JsonShape::other || token == "true" || token == "false";
}

/// How much of padded text comes before its first quote, backslash or control character.
[[nodiscard]] inline size_t json_plain_size(std::string_view text) {
  for (size_t at = 0; at < text.size(); at += ascii::kWordBytes) {
    const ascii::Word word = ascii::load(text.data() + at);
    const ascii::Word marks = ascii::mark_zero(word ^ ascii::repeat('"')) |
                              ascii::mark_zero(word ^ ascii::repeat('\\')) |
                              ascii::mark_zero(word & ascii::repeat(0xe0));
    if (marks != 0) return std::min(at + static_cast<size_t>(std::countr_zero(marks)) / 8, text.size());
  }
  return text.size();
}

/// Checks all of a line of JSON, and tells a visitor of each field of its object. A visitor has these:
///
/// - `take(name, text, shape)`. The field of a nested object has a dotted name. A string comes without its quotes and
///   escapes, and any other value as JSON with no spaces. `text` is padded, and lasts until the next line.
/// - `keeps_whole(name)`, which says whether that object is one value, as an array always is.
class JsonWalker {
 public:
  using Fault = simdjson::error_code;

  /// `line` must be padded, and followed by its line end. After a fault, the visitor has seen only some fields.
  template <typename Visitor>
  [[nodiscard]] Fault walk(std::string_view line, Visitor& visitor) {
    static_assert(kPadding >= simdjson::SIMDJSON_PADDING);
    arena_.clear();
    prefix_.clear();
    simdjson::ondemand::document document;
    if (const Fault fault = parser_.iterate(line.data(), line.size(), line.size() + kPadding).get(document)) {
      if (fault == simdjson::MEMALLOC) throw std::bad_alloc();
      return fault;
    }
    simdjson::ondemand::object object;
    if (const Fault fault = document.get_object().get(object)) return fault;
    if (const Fault fault = walk_object(object, visitor, 1)) return fault;
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

 private:
  using JsonValue = simdjson::ondemand::value;

  // NOLINTBEGIN(misc-no-recursion): kMaxJsonDepth bounds it
  template <typename Visitor>
  [[nodiscard]] Fault walk_object(simdjson::ondemand::object& object, Visitor& visitor, int depth) {
    const size_t prefix_size = prefix_.size();
    for (auto field : object) {
      std::string_view name;
      JsonValue value;
      if (const Fault fault = field.unescaped_key().get(name)) return fault;
      if (const Fault fault = field.value().get(value)) return fault;
      if (depth > 1) {
        prefix_.resize(prefix_size);
        name = prefix_.append(name);
      }
      if (const Fault fault = walk_value(name, value, visitor, depth)) return fault;
    }
    return simdjson::SUCCESS;
  }

  template <typename Visitor>
  [[nodiscard, gnu::always_inline]] inline Fault walk_value(std::string_view name, JsonValue& value, Visitor& visitor,
                                                            int depth) {
    std::string_view text = value.raw_json_token();
    JsonShape shape = JsonShape::other;
    if (text.starts_with('"')) {
      shape = JsonShape::string;
      if (const Fault fault = value.get_string().get(text)) return fault;
    } else if (text.starts_with('{') && !visitor.keeps_whole(name)) {
      return walk_nested(name, value, visitor, depth + 1);
    } else if (text.starts_with('{') || text.starts_with('[')) {
      json_.clear();
      if (const Fault fault = rewrite(value, depth + 1)) return fault;
      text = arena_.copy(json_);
    } else if (!classify_json(text, shape)) {
      return simdjson::NUMBER_ERROR;
    }
    visitor.take(name, text, shape);
    return simdjson::SUCCESS;
  }

  template <typename Visitor>
  [[nodiscard, gnu::noinline]] Fault walk_nested(std::string_view name, JsonValue& value, Visitor& visitor, int depth) {
    if (depth > kMaxJsonDepth) return simdjson::DEPTH_ERROR;
    simdjson::ondemand::object object;
    bool empty = false;
    if (const Fault fault = value.get_object().get(object)) return fault;
    if (const Fault fault = object.is_empty().get(empty)) return fault;
    if (empty) visitor.take(name, arena_.copy("{}"), JsonShape::empty_object);
    if (depth == 2) prefix_ = name;  // a deeper name is there already
    prefix_ += '.';
    return walk_object(object, visitor, depth);
  }

  /// Appends a value to `json_`, in the one spelling that tenon gives nested values.
  [[nodiscard]] Fault rewrite(JsonValue& value, int depth);
  [[nodiscard]] Fault rewrite_array(JsonValue& value, int depth);
  [[nodiscard]] Fault rewrite_object(JsonValue& value, int depth);
  // NOLINTEND(misc-no-recursion)

  simdjson::ondemand::parser parser_;
  std::string prefix_;  ///< The dotted name of the nested field that is being read.
  std::string json_;
  Arena arena_;
};

/// The cause and the remedy for a fault of `JsonWalker::walk`.
[[nodiscard]] std::string explain_json_fault(JsonWalker::Fault fault, std::string_view line);

}  // namespace tenon
