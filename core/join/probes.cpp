#include "core/join/probes.hpp"

#include <fmt/format.h>

#include "core/join/record.hpp"

namespace tenon {
namespace {

bool is_text(const Mapping& mapping, Slot slot) { return mapping.slots[slot].type.kind == Kind::text; }

std::string_view text_of(const Value& value) { return value.is_null() ? std::string_view() : value.text(); }

// A value that is not text is its two words and its places, of which a small one needs few bytes.
constexpr size_t kMaxValueBytes = 1 + 2 * kMaxVarintBytes;
constexpr uint8_t kNullPlaces = 0xff;

char* put_value(char* out, const Value& value) {
  out = put_fixed(out, value.is_null() ? kNullPlaces : value.places());
  return put_varint(put_varint(out, static_cast<uint64_t>(value.ip())), static_cast<uint64_t>(value.ip() >> 64));
}

Value get_value(const char*& in) {
  const auto places = get_fixed<uint8_t>(in);
  const uint64_t low = get_varint(in);
  const UInt128 high = get_varint(in);
  return places == kNullPlaces ? Value() : Value::of_decimal(static_cast<Int128>((high << 64) | low), places);
}

}  // namespace

void Probes::clear(const BoundLookup& lookup) {
  keys.clear();
  ats.clear();
  context.resize(lookup.context.size());
  for (std::vector<Value>& values : context) values.clear();
}

ProbeReader::ProbeReader(const BoundLookup& lookup, Kind domain)
    : lookup_(lookup), domain_(domain), key_(lookup.spec, lookup.probe_key) {
  if (lookup.range) at_.emplace(lookup.range->at);
}

void ProbeReader::read(Batch& batch) {
  batch.select_live(rows_);
  key_.read(batch, rows_, failures_);
  if (at_) at_->read_bound(batch, rows_, domain_, failures_);
  if (!failures_.empty()) {
    batch.fail(failures_, Fate::error, lookup_.table);
    batch.select_live(rows_);
  }

  probes_.clear(lookup_);
  probes_.keys.resize(rows_.size());
  size_t count = 0;
  for (const uint32_t row : rows_) {
    const std::optional<std::string_view> key = key_.key(row, batch.arena);
    if (!key || (at_ && at_->value(row).is_null())) continue;
    probes_.keys[count] = *key;
    rows_[count++] = row;
  }
  probes_.keys.resize(count);
  rows_.resize(count);

  if (at_) {
    probes_.ats.resize(count);
    for (size_t i = 0; i < count; ++i) probes_.ats[i] = at_->point(rows_[i]);
  }
  for (size_t i = 0; i < lookup_.context.size(); ++i) {
    const std::span<const Value> values = batch.read(lookup_.context[i]);
    for (const uint32_t row : rows_) probes_.context[i].push_back(values[row]);
  }
}

std::string ProbeReader::describe(uint32_t row) const {
  if (lookup_.probe_key.empty()) return at_ ? at_->describe(row) : "this row";
  const std::string key = fmt::format("the key {}", key_.describe(row));
  return at_ ? fmt::format("{} at {}", key, at_->describe(row)) : key;
}

char* put_probe_head(char* out, Position position, std::string_view key) {
  return put_string(put_varint(put_varint(out, position.chunk), position.row), key);
}

std::string_view get_probe_head(const char*& in, Position& position) {
  position.chunk = static_cast<uint32_t>(get_varint(in));
  position.row = get_varint(in);
  return get_string(in);
}

void write_probe(const Mapping& mapping, const BoundLookup& lookup, const Probes& probes, size_t probe,
                 Position position, Hasher hasher, Block& block) {
  const std::string_view key = probes.keys[probe];
  size_t size = kMaxProbeHeadBytes + key.size() + kMaxPointBytes;
  for (size_t i = 0; i < lookup.context.size(); ++i) {
    size += kMaxValueBytes + (is_text(mapping, lookup.context[i]) ? text_of(probes.context[i][probe]).size() : 0);
  }
  char* out = put_probe_head(block.bytes.room(size), position, key);
  if (lookup.range) out = put_point(out, probes.ats[probe]);
  for (size_t i = 0; i < lookup.context.size(); ++i) {
    const Value& value = probes.context[i][probe];
    out = is_text(mapping, lookup.context[i]) ? put_string(out, text_of(value)) : put_value(out, value);
  }
  block.add(out, hasher(key));
}

Position read_probe(const Mapping& mapping, const BoundLookup& lookup, const char*& in, Probes& probes) {
  Position position;
  probes.keys.push_back(get_probe_head(in, position));
  if (lookup.range) probes.ats.push_back(get_point(in));
  for (size_t i = 0; i < lookup.context.size(); ++i) {
    probes.context[i].push_back(is_text(mapping, lookup.context[i]) ? Value::of_text(get_string(in)) : get_value(in));
  }
  return position;
}

}  // namespace tenon
