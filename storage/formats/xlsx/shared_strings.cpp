#include "storage/formats/xlsx/shared_strings.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "storage/formats/xlsx/archive.hpp"

namespace tenon {
namespace {

constexpr size_t kSpoolWriteBytes = 64 * kKiB;  // enough that the call costs little beside the copy
constexpr size_t kSpoolReadBytes = 2 * kKiB;    // copying these costs about as much as the call does

}  // namespace

void Spool::append(std::string_view piece) {
  if (size() == head_.size() && size() + piece.size() <= resident_bytes_) return head_.append(piece);
  tail_.append(piece);
  if (tail_.size() >= kSpoolWriteBytes) flush();
}

void Spool::flush() {
  if (tail_.empty()) return;
  if (!file_) file_ = File::temporary(scratch_folder(temp_));
  file_->write_at(written_, tail_.view());
  written_ += tail_.size();
  tail_.clear();
}

std::string_view Spool::read(uint64_t offset, size_t size, Window& window) const {
  if (offset + size <= head_.size() || !file_) return head_.view().substr(offset, size);
  offset -= head_.size();
  if (offset < window.offset || offset + size > window.offset + window.bytes.size()) {
    window.offset = offset;
    window.bytes.resize(std::max(size, kSpoolReadBytes));
    window.bytes.resize(file_->read_at(offset, {window.bytes.data(), window.bytes.size()}));
    if (window.bytes.size() < size) throw SystemError(file_->name() + " has lost some of what was written to it");
  }
  return window.bytes.view().substr(offset - window.offset, size);
}

// A buffer that grows by doubling may take twice its size, and a place is about half as large as a usual text.
SharedStrings::SharedStrings(std::optional<Elements> items, size_t memory_bytes, std::string_view temp)
    : items_(std::move(items)), places_(memory_bytes / 6, temp), texts_(memory_bytes / 3, temp) {}

void SharedStrings::load_through(uint64_t number) {
  ElementParser parser;
  Bytes text;
  while (items_ && count_ <= number) {
    const std::span<char> xml = items_->next();
    if (xml.empty()) {
      items_.reset();
      break;
    }
    const pugi::xml_node item = parser.parse(xml);
    if (!item) throw damaged_workbook(items_->place(), "the XML of its texts is not well formed");
    text.clear();
    append_string(item, text);
    const Cursor::Place place{.offset = texts_.size(), .size = text.size()};
    places_.append({reinterpret_cast<const char*>(&place), sizeof place});
    texts_.append(text.view());
    longest_ = std::max(longest_, text.size());
    ++count_;
  }
  places_.flush();
  texts_.flush();
}

std::optional<SharedStrings::Cursor::Place> SharedStrings::Cursor::locate(uint64_t number) {
  if (number >= strings_.count_ && strings_.items_) strings_.load_through(number);
  if (number >= strings_.count_) return std::nullopt;
  Place place{};
  std::memcpy(&place, strings_.places_.read(number * sizeof place, sizeof place, places_).data(), sizeof place);
  return place;
}

std::optional<std::string_view> SharedStrings::Cursor::text(uint64_t number) {
  const std::optional<Place> place = locate(number);
  if (!place) return std::nullopt;
  return place->size == 0 ? std::string_view() : strings_.texts_.read(place->offset, place->size, texts_);
}

}  // namespace tenon
