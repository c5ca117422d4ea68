#include "core/join/operands.hpp"

#include <fmt/format.h>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/join/network_key.hpp"
#include "core/join/record.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"

namespace tenon {

Kind operand_kind(const Operand& operand, std::string_view text) {
  const auto number = parse_value(text, spelt_like(Kind::decimal, operand.source_type));
  return number && !number->is_null() ? Kind::decimal : recognise(text);
}

OperandReader::OperandReader(const Operand& operand) : operand_(operand), kind_(operand.kind) {
  if (operand.expression) evaluator_.emplace(*operand.expression);
}

void OperandReader::read(Batch& batch, Selection rows, std::vector<Failure>& failures) {
  values_ = evaluator_ ? evaluator_->evaluate(batch, rows, batch.arena, failures) : batch.read(operand_.slot);
}

void OperandReader::read_bound(Batch& batch, Selection rows, Kind domain, std::vector<Failure>& failures) {
  read(batch, rows, failures);
  if (operand_.kind != Kind::text) return;

  const std::span<const Value> texts = values_;
  converted_.assign(texts.size(), Value());
  for (const uint32_t row : rows) converted_[row] = texts[row];
  kind_ = domain == Kind::null ? Kind::text : domain == Kind::date ? Kind::timestamp : domain;
  std::vector<uint32_t> invalid;
  if (domain != Kind::null) {
    parse_values(converted_, spelt_like(kind_, operand_.source_type), invalid);
  } else {
    // With no bound to meet, one point is as good as another.
    kind_ = Kind::integer;
    for (const uint32_t row : rows) {
      const std::string_view text = texts[row].is_null() ? "" : ascii::trim(texts[row].text());
      converted_[row] = text.empty() ? Value() : Value::of_int(0);
      if (!text.empty() && operand_kind(operand_, text) == Kind::text) invalid.push_back(row);
    }
  }
  for (const uint32_t row : invalid) {
    const std::string expected = domain == Kind::null ? "a number, an IP address or an ISO 8601 date or time"
                                                      : to_string(Type{.kind = kind_}) + " like the range's bounds";
    const bool has_offset = kind_ == Kind::timestamp && recognise(texts[row].text()) == Kind::instant;
    const std::string_view remedy =
        has_offset
            ? "It has an offset and they have none. Make it instant in `types`, and give the lookup its `zone`"
            : "Give the range's columns their types in `types`, with a pattern such as date(M/d/yyyy) if they need one";
    failures.push_back({row, fmt::format("{} holds {}, which does not read as {}. {}", quote(operand_.label),
                                         quote(texts[row].text()), expected, remedy)});
  }
  values_ = converted_;
}

void OperandReader::points(Selection rows, std::span<Point> points) const {
  for (size_t i = 0; i < rows.size(); ++i) points[i] = point(rows[i]);
}

std::string OperandReader::describe(uint32_t row) const { return show_value(values_[row], kind_); }

KeyReader::KeyReader(const LookupSpec& spec, std::span<const Operand> parts)
    : compare_(spec.compare), nulls_match_(spec.nulls_match || parts.empty()), parts_(parts.begin(), parts.end()) {}

void KeyReader::read(Batch& batch, Selection rows, std::vector<Failure>& failures) {
  for (OperandReader& part : parts_) part.read(batch, rows, failures);
}

void KeyReader::keys(std::vector<uint32_t>& rows, Arena& arena, std::vector<std::string_view>& keys) {
  if (parts_.empty()) {
    keys.assign(rows.size(), {});
    return;
  }
  keys.resize(rows.size());
  size_t count = 0;
  const auto each = [&](auto key_of) {
    for (const uint32_t row : rows) {
      const std::string_view key = key_of(row);
      keys[count] = key;
      rows[count] = row;
      count += static_cast<size_t>(!key.empty() || nulls_match_);
    }
  };
  if (const OperandReader& only = parts_.front();
      parts_.size() == 1 && only.kind() != Kind::text && !only.operand().as_network) {
    each([&only, out = arena.allocate(rows.size() * kMaxPointBytes)](uint32_t row) mutable {
      char* const start = out;
      if (!only.value(row).is_null()) out = put_point(out, only.point(row));
      return std::string_view(start, out);
    });
  } else {
    each([&](uint32_t row) { return bytes_of(row, arena); });
  }
  keys.resize(count);
  rows.resize(count);
}

std::string_view KeyReader::network_key(const Value& value, Kind kind, Arena& arena) {
  const std::optional<Network> network = kind == Kind::ip ? Network::of_one(value.ip()) : parse_network(value.text());
  return network ? NetworkKey(*network).put(arena.allocate(NetworkKey::kMaxBytes), network->length)
                 : std::string_view();
}

std::string_view KeyReader::point_key(const Point& point, Arena& arena) {
  char* const start = arena.allocate(kMaxPointBytes);
  return {start, put_point(start, point)};
}

std::string_view KeyReader::composite_key(uint32_t row, Arena& arena) {
  if (parts_.empty()) return {};
  part_keys_.clear();
  size_t size = 0;
  for (const OperandReader& part : parts_) {
    const std::string_view key = part_keys_.emplace_back(part_key(part, row, arena));
    if (key.empty() && !nulls_match_) return {};
    size += kMaxVarintBytes + key.size();
  }
  char* const start = arena.allocate(size);
  char* end = start;
  for (const std::string_view key : part_keys_) end = put_string(end, key);
  return {start, end};
}

std::string KeyReader::describe(uint32_t row) const {
  std::string text;
  for (const OperandReader& part : parts_) text += (text.empty() ? "" : ", ") + part.describe(row);
  return parts_.size() > 1 ? fmt::format("({})", text) : text;
}

}  // namespace tenon
