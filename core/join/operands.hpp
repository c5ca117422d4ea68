#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/join/batch.hpp"
#include "core/value/point.hpp"
#include "core/value/text_key.hpp"

namespace tenon {

/// What the text of an untyped part of a range looks like; `Kind::text` for nothing that a range can hold.
[[nodiscard]] Kind operand_kind(const Operand& operand, std::string_view text);

/// Reads one operand for a batch at a time. What it holds lasts as long as the batch.
class OperandReader {
 public:
  explicit OperandReader(const Operand& operand);

  void read(Batch& batch, Selection rows, std::vector<Failure>& failures);
  /// Reads part of a range. Text is then read as `domain`, or as whatever it looks like if that is `Kind::null`.
  void read_bound(Batch& batch, Selection rows, Kind domain, std::vector<Failure>& failures);

  [[nodiscard]] const Operand& operand() const { return operand_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const Value& value(uint32_t row) const { return values_[row]; }
  [[nodiscard]] Point point(uint32_t row) const { return to_point(values_[row], kind_, operand_.as_float); }
  /// Sets `points[i]` for `rows[i]`.
  void points(Selection rows, std::span<Point> points) const;
  /// The value as a message shows it.
  [[nodiscard]] std::string describe(uint32_t row) const;

 private:
  const Operand& operand_;
  std::optional<Evaluator> evaluator_;
  Kind kind_;
  std::span<const Value> values_;
  std::vector<Value> converted_;
};

/// Turns one side of a lookup's key into bytes that are equal exactly where the keys match.
class KeyReader {
 public:
  KeyReader(const LookupSpec& spec, std::span<const Operand> parts);

  void read(Batch& batch, Selection rows, std::vector<Failure>& failures);

  /// Padded bytes that last as long as `arena` and the batch, or nothing for a null key that matches no other.
  [[nodiscard]] std::optional<std::string_view> key(uint32_t row, Arena& arena) {
    const std::string_view key = bytes_of(row, arena);
    return key.empty() && !nulls_match_ ? std::nullopt : std::optional(key);
  }
  /// Removes the rows that have no `key`, and sets `keys` to those of the rest.
  void keys(std::vector<uint32_t>& rows, Arena& arena, std::vector<std::string_view>& keys);
  [[nodiscard]] std::string describe(uint32_t row) const;
  [[nodiscard]] const OperandReader& first_part() const { return parts_.front(); }
  [[nodiscard]] std::string_view last_part_key(uint32_t row, Arena& arena) const {
    return part_key(parts_.back(), row, arena);
  }

 private:
  [[nodiscard]] std::string_view bytes_of(uint32_t row, Arena& arena) {
    return parts_.size() == 1 ? part_key(parts_.front(), row, arena) : composite_key(row, arena);
  }
  [[nodiscard]] std::string_view part_key(const OperandReader& part, uint32_t row, Arena& arena) const {
    const Value& value = part.value(row);
    if (value.is_null()) return {};
    if (part.operand().as_network) return network_key(value, part.kind(), arena);
    return part.kind() == Kind::text ? text_key(value.text(), compare_, arena) : point_key(part.point(row), arena);
  }
  [[nodiscard]] static std::string_view network_key(const Value& value, Kind kind, Arena& arena);
  [[nodiscard]] static std::string_view point_key(const Point& point, Arena& arena);
  [[nodiscard]] std::string_view composite_key(uint32_t row, Arena& arena);

  Compare compare_;
  bool nulls_match_;
  std::vector<OperandReader> parts_;
  std::vector<std::string_view> part_keys_;
};

}  // namespace tenon
