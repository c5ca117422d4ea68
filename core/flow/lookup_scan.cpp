#include "core/flow/lookup_scan.hpp"

#include <fmt/format.h>

#include <optional>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/value/calendar.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/plain_time.hpp"
#include "core/value/time_pattern.hpp"
#include "core/value/zone.hpp"
#include "tenon/error.hpp"

namespace tenon {

Point inclusive_end(const Point& point, Kind kind, const Type& type, std::string_view text) {
  if (!is_time(kind)) return point.next();
  const std::optional<WrittenTime> written = read_adopted_time(text, type);
  const bool is_day = written && (!written->has_clock || (type.kind == Kind::date && is_midnight(*written)));
  if (!is_day) return point.next();
  const int64_t midnight = written->local + calendar::kSecondsPerDay;
  const bool zoned = kind == Kind::instant && !written->offset;
  const int64_t end = zoned ? type.zone->to_instant(midnight) : midnight - written->offset.value_or(0);
  return to_point(Value::of_time(end, 0), kind, false);
}

LookupScan::LookupScan(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits)
    : lookup_(lookup), scan_(mapping, lookup.source, limits), key_(lookup.spec, lookup.row_key), mapping_(mapping) {
  if (lookup.range && lookup.range->from) from_.emplace(*lookup.range->from);
  if (lookup.range && lookup.range->to) {
    to_.emplace(*lookup.range->to);
    to_type_ = mapping.slots[lookup.range->to->slot].type;
    two_digit_years_ =
        has_two_digit_year(to_type_) || (from_ && has_two_digit_year(mapping.slots[lookup.range->from->slot].type));
  }
  for (const OrderColumn& column : lookup.order) order_.emplace_back(column.operand);
}

Kind LookupScan::find_domain(const Chunk& chunk) {
  Kind domain = Kind::null;
  scan_.start(chunk, {});
  for (Batch* batch = nullptr; domain == Kind::null && (batch = scan_.next(true)) != nullptr;) {
    batch->select_live(rows_);
    for (size_t i = 0; i < rows_.size() && domain == Kind::null; ++i) domain = domain_of(*batch, rows_[i]);
  }
  return domain;
}

// A row whose bounds are not alike is malformed, and so decides nothing.
Kind LookupScan::domain_of(Batch& batch, uint32_t row) const {
  Kind domain = Kind::null;
  for (const std::optional<Operand>* bound : {&lookup_.range->from, &lookup_.range->to}) {
    const Value value = *bound ? batch.read((*bound)->slot)[row] : Value();
    if (value.is_null() || ascii::trim(value.text()).empty()) continue;
    const Kind kind = operand_kind(**bound, value.text());
    const bool zoned = (*bound)->source_type.zone && is_time(kind) && is_time(domain);
    if (kind == Kind::text || !(comparable(domain, kind) || zoned)) return Kind::null;
    if (domain != Kind::instant) domain = kind;
  }
  return domain;
}

void LookupScan::start(const Chunk& chunk, std::string_view file, Kind domain) {
  counts_ = {.rows = chunk.size() + chunk.sieved, .blank_lines = chunk.blank_lines};
  domain_ = domain;
  scan_.start(chunk, file);
}

bool LookupScan::next() {
  batch_ = scan_.next(true);
  counts_.excluded = scan_.excluded();
  if (batch_ == nullptr) return false;
  batch_->select_live(rows_);
  key_.read(*batch_, rows_, failures_);
  if (from_) from_->read_bound(*batch_, rows_, domain_, failures_);
  if (to_) to_->read_bound(*batch_, rows_, domain_, failures_);
  if (to_ && lookup_.range->through_text && is_time(to_->kind()))
    through_texts_ = batch_->read(*lookup_.range->through_text);
  if (two_digit_years_) check_centuries();
  if (lookup_.prefixed && !lookup_.row_key.back().as_network) check_prefixes();
  for (OperandReader& column : order_) column.read(*batch_, rows_, failures_);
  if (!failures_.empty()) {
    batch_->fail(failures_, Fate::malformed, kMainTable);
    batch_->select_live(rows_);
  }
  if (rows_.size() < batch_->size()) stop_at_bad_row();
  if (lookup_.packing) pack();
  return true;
}

void LookupScan::pack() {
  const Batch::Table& table = batch_->tables[kMainTable];
  kept_views_.clear();
  for (const ColumnRun& run : lookup_.kept) {
    for (uint32_t column = run.first; column < run.last; ++column) kept_views_.push_back(&table.columns->views[column]);
  }
  lookup_.packing->pack(kept_views_, table.indexes, packed_bytes_, packed_);
}

void LookupScan::check_centuries() {
  for (const uint32_t row : rows_) {
    const auto written = [&](const OperandReader& bound) {
      const size_t column = mapping_.slots[bound.operand().slot].column;
      const Batch::Table& table = batch_->tables[kMainTable];
      return table.text(column, table.indexes[row], batch_->arena);
    };
    const Record::Interval bounds = interval(row);
    const bool inverted = bounds.from > bounds.until;
    if (!inverted && (bounds.until == kHighestPoint || !may_mean_no_end(to_type_, written(*to_)))) continue;
    failures_.push_back(
        {row, fmt::format("{}. If such a day stands for no bound at all, add it to the lookup's `null`; "
                          "otherwise write the years in full",
                          explain_wrong_century(inverted ? written(*from_) : "", written(*to_), inverted))});
  }
}

void LookupScan::check_prefixes() {
  for (const uint32_t row : rows_) {
    const size_t bytes = key_.last_part_key(row, batch_->arena).size();
    if (bytes <= kLongestPrefix) continue;
    failures_.push_back({row, fmt::format("column {} has {} bytes, and a prefix has at most {}. Shorten it, or test it "
                                          "with starts_with() in a `condition` instead",
                                          quote(lookup_.row_key.back().label), bytes, kLongestPrefix)});
  }
}

void LookupScan::stop_at_bad_row() {
  for (uint32_t row = 0; row < batch_->size(); ++row) {
    const Fate fate = batch_->states[row].fate;
    if (fate == Fate::delivered) continue;
    if (fate == Fate::malformed && lookup_.spec.skip_malformed) {
      ++counts_.malformed;
      continue;
    }
    const std::string_view remedy =
        fate == Fate::malformed ? "\nTo count such rows and go on, set malformed = \"skip\" on the lookup." : "";
    throw DataError(fmt::format("{}: {}{}", batch_->place(row), batch_->message(row), remedy));
  }
}

size_t LookupScan::payload_bytes(uint32_t row) const {
  if (lookup_.packing) return packed_[row].size();
  const Batch::Table& table = batch_->tables[kMainTable];
  size_t size = 0;
  for (const ColumnRun& run : lookup_.kept)
    size += table.rows->cells(table.indexes[row], run.first, run.last).size() + 1;
  return size == 0 ? 0 : size - 1;
}

char* LookupScan::put_payload(char* out, uint32_t row) const {
  if (lookup_.packing) return copy_padded(out, packed_[row]);
  const Batch::Table& table = batch_->tables[kMainTable];
  for (const ColumnRun& run : lookup_.kept) {
    out = copy_padded(out, table.rows->cells(table.indexes[row], run.first, run.last));
    *out++ = ',';
  }
  return lookup_.kept.empty() ? out : out - 1;
}

Point LookupScan::end_of(uint32_t row) const {
  const Point point = to_->point(row);
  if (!lookup_.range->through_text) return point;
  return inclusive_end(point, to_->kind(), to_type_, is_time(to_->kind()) ? through_texts_[row].text() : "");
}

Record::Interval LookupScan::interval(uint32_t row) const {
  return {from_ && !from_->value(row).is_null() ? from_->point(row) : kLowestPoint,
          to_ && !to_->value(row).is_null() ? end_of(row) : kHighestPoint};
}

// No value's bytes are the start of another's, and null sorts last either way.
std::string_view LookupScan::rank(uint32_t row) {
  rank_.clear();
  for (size_t i = 0; i < order_.size(); ++i) {
    const Value& value = order_[i].value(row);
    const bool descending = lookup_.order[i].descending;
    rank_.push_back(static_cast<char>(value.is_null()));
    if (value.is_null()) continue;
    if (order_[i].kind() != Kind::text) {
      rank_.end_at(put_ordered_point(rank_.room(kOrderedPointBytes), order_[i].point(row), descending));
      continue;
    }
    const int flip = descending ? 0xff : 0;
    for (const char byte : value.text()) rank_.push_back(static_cast<char>((byte + 1) ^ flip));  // UTF-8 has no 0xff
    rank_.push_back(static_cast<char>(flip));
  }
  return rank_.view();
}

void LookupScan::write_records(Hasher hasher, const WantedKeys* wanted, Block& block) {
  const bool ranged = lookup_.range.has_value();
  const bool mirrored = lookup_.looks(AsOf::next);
  for (const uint32_t row : rows_) {
    Record::Interval bounds;
    if (ranged) {
      bounds = interval(row);
      if (bounds.from >= bounds.until) {
        ++counts_.empty_intervals;
        continue;
      }
      if (mirrored && bounds.from != kLowestPoint) bounds.from = mirror(bounds.from);
    }
    const std::optional<std::string_view> key = key_.key(row, batch_->arena);
    if (!key) continue;
    if (counts_.sample_keys.size() < kSampleKeys) counts_.sample_keys.push_back(key_.describe(row));
    if (wanted != nullptr && !wanted->may_have(short_hash(*key))) continue;

    const std::string_view order = order_.empty() ? std::string_view() : rank(row);
    const Record::Sizes sizes{static_cast<uint32_t>(key->size()), static_cast<uint32_t>(order.size() + kOrdinalBytes),
                              static_cast<uint32_t>(payload_bytes(row))};
    char* out = block.bytes.room(Record::kMaxHeadBytes + sizes.key + sizes.rank + sizes.payload + 2 * kMaxPointBytes);
    out = Record::put_head(out, sizes);
    if (!key->empty()) out = copy_padded(out, *key);
    if (!order.empty()) out = copy_padded(out, order);
    out = put_payload(put_ordinal(out, ordinal(row)), row);
    if (ranged) out = put_point(put_point(out, bounds.from), bounds.until);
    block.add(out, hasher(*key));
  }
}

}  // namespace tenon
