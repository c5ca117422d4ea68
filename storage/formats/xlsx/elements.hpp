#pragma once

#include <pugixml.hpp>

#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "storage/source/stream.hpp"

// The XML of a workbook may be of any size, but is all long lists of small elements. So those are cut out of the stream
// one by one, and each is parsed by itself, on any thread. Names are matched without their prefixes.

namespace tenon {

/// The elements of one name inside the first element of another.
class Elements {
 public:
  /// Messages name `place`. An element may have `most_bytes`.
  Elements(std::unique_ptr<Stream> xml, std::string place, std::string_view parent, std::string_view child,
           size_t most_bytes);

  /// The text of the next, which lasts until the next call; empty at the end. Throws DataError.
  [[nodiscard]] std::span<char> next();
  /// Whether the parent has been met.
  [[nodiscard]] bool found_parent() const { return state_ != State::before; }
  [[nodiscard]] const std::string& place() const { return place_; }

 private:
  enum class State : uint8_t { before, inside, after };

  /// Nothing, where it needs more text.
  [[nodiscard]] std::optional<std::span<char>> next_in_buffer();
  /// Returns false at the end of the stream.
  bool refill();

  std::string place_;
  Lookahead xml_;
  std::string_view parent_;
  std::string_view child_;
  size_t most_bytes_;
  State state_ = State::before;
  Bytes buffer_;
  size_t at_ = 0;
};

/// Parses elements, one at a time.
class ElementParser {
 public:
  /// Overwrites `xml`. The node lasts until the next call, and is null where the text is not well formed.
  [[nodiscard]] pugi::xml_node parse(std::span<char> xml);

 private:
  pugi::xml_document document_;
};

/// Calls `visit` for each that is left. Throws DataError.
void for_each_element(Elements elements, const std::function<void(pugi::xml_node)>& visit);

[[nodiscard]] inline std::string_view without_prefix(std::string_view name) { return name.substr(name.rfind(':') + 1); }

/// Appends the text inside an element that has no others.
void append_text(pugi::xml_node element, Bytes& out);

/// Appends the text of a workbook's string, without the formats of its runs or its phonetic guides.
void append_string(pugi::xml_node string, Bytes& out);

/// Replaces each `_xHHHH_` from `begin` on, which is how a workbook spells the characters that XML cannot hold.
void unescape(Bytes& text, size_t begin);

}  // namespace tenon
