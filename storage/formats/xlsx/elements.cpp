#include "storage/formats/xlsx/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <new>
#include <utility>

#include "core/base/ascii.hpp"
#include "storage/formats/xlsx/archive.hpp"

namespace tenon {
namespace {

constexpr size_t kXmlBlockBytes = 64 * kKiB;  // stays in cache between inflating and cutting
constexpr size_t kNone = std::string_view::npos;

/// Where the markup that begins with the `<` at `begin` ends, or kNone if that is past the text.
size_t end_of_markup(std::string_view text, size_t begin) {
  constexpr auto kSections = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}});
  for (const auto& [opening, closing] : kSections) {
    if (!text.substr(begin).starts_with(opening)) continue;
    const size_t end = text.find(closing, begin + opening.size());
    return end == kNone ? kNone : end + closing.size();
  }
  char quote = 0;
  for (size_t at = begin; at < text.size(); ++at) {
    const char byte = text[at];
    if (quote == 0 && byte == '>') return at + 1;
    if (quote == 0 ? byte == '"' || byte == '\'' : byte == quote) quote = quote == 0 ? byte : '\0';
  }
  return kNone;
}

/// The name that `text` begins with.
std::string_view leading_name(std::string_view text) {
  const auto ends_name = [](char byte) { return byte == '>' || byte == '/' || ascii::is_space(byte); };
  return {text.begin(), std::ranges::find_if(text, ends_name)};
}

/// Where the next closing tag of this name ends, or kNone.
size_t end_of_element(std::string_view text, size_t from, std::string_view name) {
  for (size_t at = text.find('<', from); at != kNone && at + 2 < text.size(); at = text.find('<', at)) {
    const char kind = text[at + 1];
    if (kind == '/' && text[at + 2] == name.front() && leading_name(text.substr(at + 2)) == name) {
      return end_of_markup(text, at);
    }
    at = kind == '!' || kind == '?' ? end_of_markup(text, at) : at + 1;
  }
  return kNone;
}

/// The UTF-16 unit that an `_xHHHH_` at the start of `text` stands for.
std::optional<uint32_t> consume_escape(std::string_view& text) {
  constexpr size_t kBytes = sizeof("_xHHHH_") - 1;
  if (text.size() < kBytes || !text.starts_with("_x") || text[kBytes - 1] != '_') return std::nullopt;
  uint32_t unit = 0;
  if (std::from_chars(&text[2], &text[kBytes - 1], unit, 16).ptr != &text[kBytes - 1]) return std::nullopt;
  text.remove_prefix(kBytes);
  return unit;
}

/// The character that one escape, or a pair of them, at the start of `text` stands for.
std::optional<uint32_t> consume_character(std::string_view& text) {
  constexpr uint32_t kHigh = 0xd800;
  constexpr uint32_t kLow = 0xdc00;
  constexpr uint32_t kHalves = 0x400;
  std::string_view rest = text;
  std::optional<uint32_t> code = consume_escape(rest);
  if (code && *code - kHigh < 2 * kHalves) {
    const std::optional<uint32_t> low = consume_escape(rest);
    if (*code >= kLow || !low || *low - kLow >= kHalves) return std::nullopt;
    code = 0x10000 + (*code - kHigh) * kHalves + (*low - kLow);
  }
  if (code) text = rest;
  return code;
}

}  // namespace

Elements::Elements(std::unique_ptr<Stream> xml, std::string place, std::string_view parent, std::string_view child,
                   size_t most_bytes)
    : place_(std::move(place)),
      xml_(open_text(std::move(xml), place_, "").text),
      parent_(parent),
      child_(child),
      most_bytes_(most_bytes) {}

std::span<char> Elements::next() {
  for (;;) {
    const std::optional<std::span<char>> element = next_in_buffer();
    if (element && element->size() <= most_bytes_) return *element;
    if (element || buffer_.size() - at_ > most_bytes_) {
      throw DataError(
          fmt::format("{}: a row or a text is too long for the memory cap, with over {} KiB of XML. Raise --memory.",
                      place_, most_bytes_ / kKiB));
    }
    if (refill()) continue;
    if (state_ == State::inside) throw damaged_workbook(place_, "its XML ends early");
    return {};
  }
}

std::optional<std::span<char>> Elements::next_in_buffer() {
  const std::string_view text = buffer_.view();
  // What follows the parent is read only for the checksum at its end.
  while (state_ != State::after && (at_ = text.find('<', at_)) != kNone) {
    const size_t end = end_of_markup(text, at_);
    if (end == kNone) return std::nullopt;
    const bool closes = text[at_ + 1] == '/';
    const bool is_empty = text[end - 2] == '/';
    const std::string_view name = leading_name(text.substr(at_ + (closes ? 2 : 1)));
    if (name == "!DOCTYPE") throw damaged_workbook(place_, "its XML has a DOCTYPE");
    if (state_ == State::inside && !closes && without_prefix(name) == child_) {
      const size_t last = is_empty ? end : end_of_element(text, end, name);
      if (last == kNone) return std::nullopt;
      const size_t begin = std::exchange(at_, last);
      return std::span(buffer_.data() + begin, last - begin);
    }
    if (without_prefix(name) == parent_) state_ = closes || is_empty ? State::after : State::inside;
    at_ = end;
  }
  at_ = text.size();
  return std::nullopt;
}

bool Elements::refill() {
  const size_t kept = buffer_.size() - at_;
  if (kept > 0) std::memmove(buffer_.data(), buffer_.data() + at_, kept);
  buffer_.resize(kept);
  at_ = 0;
  static_cast<void>(read_until(xml_, buffer_, 2 * kept + kXmlBlockBytes));
  return buffer_.size() > kept;
}

pugi::xml_node ElementParser::parse(std::span<char> xml) {
  constexpr unsigned kOptions =
      pugi::parse_cdata | pugi::parse_escapes | pugi::parse_eol | pugi::parse_ws_pcdata_single;
  const pugi::xml_parse_result result =
      document_.load_buffer_inplace(xml.data(), xml.size(), kOptions, pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  return result ? document_.first_child() : pugi::xml_node();
}

void for_each_element(Elements elements, const std::function<void(pugi::xml_node)>& visit) {
  ElementParser parser;
  for (std::span<char> xml = elements.next(); !xml.empty(); xml = elements.next()) {
    const pugi::xml_node element = parser.parse(xml);
    if (!element) throw damaged_workbook(elements.place(), "its XML is not well formed");
    visit(element);
  }
}

void append_text(pugi::xml_node element, Bytes& out) {
  for (pugi::xml_node piece = element.first_child(); piece; piece = piece.next_sibling()) out.append(piece.value());
}

void append_string(pugi::xml_node string, Bytes& out) {
  const size_t begin = out.size();
  for (const pugi::xml_node child : string) {
    const std::string_view name = without_prefix(child.name());
    if (name == "t") append_text(child, out);
    if (name != "r") continue;
    for (const pugi::xml_node in_run : child) {
      if (without_prefix(in_run.name()) == "t") append_text(in_run, out);
    }
  }
  unescape(out, begin);
}

void unescape(Bytes& text, size_t begin) {
  const size_t first = text.view().find("_x", begin);
  if (first == kNone) return;
  char* out = text.data() + first;
  for (std::string_view rest = text.view().substr(first); !rest.empty();) {
    if (const std::optional<uint32_t> code = consume_character(rest)) {
      const std::string bytes = pugi::as_utf8(std::wstring(1, static_cast<wchar_t>(*code)));
      out = std::ranges::copy(bytes, out).out;
    } else {
      *out++ = rest.front();
      rest.remove_prefix(1);
    }
  }
  text.end_at(out);
}

}  // namespace tenon
