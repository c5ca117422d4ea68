#include "tools/check/near_keys.hpp"

#include <bit>

#include "core/base/hash.hpp"
#include "core/base/unicode.hpp"
#include "core/join/record.hpp"
#include "core/value/parse.hpp"
#include "core/value/text_key.hpp"

namespace tenon {
namespace {

std::optional<Point> number_in(std::string_view text, const Type& type) {
  if (text.empty() || ascii::is_letter(text.front())) return std::nullopt;
  const std::optional<Value> value = parse_value(text, type);
  if (!value || value->is_null()) return std::nullopt;
  return to_point(*value, Kind::decimal, false);
}

}  // namespace

NearKeys::NearKeys(const BoundLookup& lookup) {
  const auto number = [](const Operand& side) { return spelt_like(Kind::decimal, side.source_type); };
  for (size_t part = 0; part < lookup.row_key.size(); ++part) {
    const Operand& row = lookup.row_key[part];
    parts_.push_back({row.kind == Kind::text && !row.as_network, number(row), number(lookup.probe_key[part])});
  }
}

std::string_view NearKeys::take_part(std::string_view& key) const {
  if (parts_.size() == 1) return key;
  const char* in = key.data();
  const std::string_view part = get_string(in);
  key = {in, key.data() + key.size()};
  return part;
}

uint64_t NearKeys::family(std::string_view key, uint64_t& text_only_parts) {
  arena_.clear();
  uint64_t hash = 0;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    std::string_view bytes = take_part(key);
    if (part.text) {
      const std::string_view written = ascii::trim(bytes);
      const std::string_view seen = as_seen(written, arena_);
      if (seen != written) text_only_parts |= part_bit(index);
      bytes = text_key(seen, Compare::ignore_case, arena_);
      std::optional<Point> number = number_in(bytes, part.row_number);
      if (!number && !same_marks(part.probe_number, part.row_number)) {
        number = number_in(bytes, part.probe_number);
      }
      if (number) {
        char* const start = arena_.allocate(kMaxPointBytes);
        bytes = {start, put_point(start, *number)};
      } else if (!bytes.empty()) {
        text_only_parts |= part_bit(index);
      }
    }
    hash = std::rotl(hash, 1) ^ Hasher {}(bytes);
  }
  return hash;
}

std::optional<NearKeys::Difference> NearKeys::compare(std::string_view probe_key, std::string_view row_key) {
  arena_.clear();
  bool spacing = false;
  bool letter_case = false;
  bool invisible = false;
  uint64_t numeric_parts = 0;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    const std::string_view probe = take_part(probe_key);
    const std::string_view row = take_part(row_key);
    if (probe == row) continue;
    if (!part.text) return std::nullopt;
    const auto equal = [&](Compare rule) {
      const std::string_view key = text_key(probe, rule, arena_);
      return !key.empty() && key == text_key(row, rule, arena_);
    };
    const auto looks = [&](std::string_view key) {
      return text_key(as_seen(key, arena_), Compare::ignore_case, arena_);
    };
    if (equal(Compare::standard)) {
      spacing = true;
    } else if (equal(Compare::ignore_case)) {
      letter_case = true;
    } else if (const auto number = number_in(probe, part.probe_number);
               number && number == number_in(row, part.row_number)) {
      numeric_parts |= part_bit(index);
    } else if (const std::string_view seen = looks(probe); !seen.empty() && seen == looks(row)) {
      invisible = true;
    } else {
      return std::nullopt;
    }
  }
  if (invisible) return Difference{FindingKind::near_invisible, 0};
  if (numeric_parts == 0) return Difference{letter_case ? FindingKind::near_case : FindingKind::near_spacing, 0};
  return Difference{spacing || letter_case ? FindingKind::near_case_and_number : FindingKind::near_number,
                    numeric_parts};
}

}  // namespace tenon
