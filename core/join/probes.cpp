#include "core/join/probes.hpp"

#include <fmt/format.h>

#include <algorithm>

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

void Probes::resize(const BoundLookup& lookup, size_t count) {
  keys.resize(count);
  ats.resize(lookup.range ? count : 0);
  context.resize(lookup.context.size());
  for (std::vector<Value>& values : context) values.resize(count);
}

ProbeReader::ProbeReader(const BoundLookup& lookup, Kind domain)
    : lookup_(lookup), domain_(domain), key_(lookup.spec, lookup.probe_key) {
  if (lookup.range) at_.emplace(lookup.range->at);
}

void ProbeReader::read_operands(Batch& batch) {
  batch.select_live(rows_);
  failures_.clear();
  key_.read(batch, rows_, failures_);
  if (at_) at_->read_bound(batch, rows_, domain_, failures_);
  if (!failures_.empty()) {
    batch.fail(failures_, Fate::error, lookup_.table);
    batch.select_live(rows_);
  }
}

void ProbeReader::read(Batch& batch) {
  read_operands(batch);
  if (at_) std::erase_if(rows_, [&](uint32_t row) { return at_->value(row).is_null(); });
  key_.keys(rows_, batch.arena, probes_.keys);
  const size_t count = rows_.size();
  probes_.resize(lookup_, count);
  if (at_) at_->points(rows_, probes_.ats);
  if (lookup_.looks(AsOf::next)) std::ranges::transform(probes_.ats, probes_.ats.begin(), mirror);
  for (size_t i = 0; i < lookup_.context.size(); ++i) {
    const std::span<const Value> values = batch.read(lookup_.context[i]);
    for (size_t probe = 0; probe < count; ++probe) probes_.context[i][probe] = values[rows_[probe]];
  }
}

std::string ProbeReader::describe(uint32_t row) const {
  if (lookup_.probe_key.empty()) return at_ ? at_->describe(row) : "this row";
  const std::string key = fmt::format("the key {}", key_.describe(row));
  return at_ ? fmt::format("{} at {}", key, at_->describe(row)) : key;
}

size_t most_probe_bytes(const Mapping& mapping, const BoundLookup& lookup, const Probes& probes, size_t probe) {
  size_t size = kMaxProbeHeadBytes + probes.keys[probe].size() + kMaxPointBytes;
  for (size_t i = 0; i < lookup.context.size(); ++i) {
    size += kMaxValueBytes + (is_text(mapping, lookup.context[i]) ? text_of(probes.context[i][probe]).size() : 0);
  }
  return size;
}

void write_probes(const Mapping& mapping, const BoundLookup& lookup, const Probes& probes, Selection rows,
                  Position first, Hasher hasher, Block& block) {
  const bool ranged = lookup.range.has_value();
  for (size_t probe = 0; probe < probes.size(); ++probe) {
    const std::string_view key = probes.keys[probe];
    const size_t size = most_probe_bytes(mapping, lookup, probes, probe);
    char* out = put_probe_head(block.bytes.room(size), {first.chunk, first.row + rows[probe]}, key);
    if (ranged) out = put_point(out, probes.ats[probe]);
    for (size_t i = 0; i < lookup.context.size(); ++i) {
      const Value& value = probes.context[i][probe];
      out = is_text(mapping, lookup.context[i]) ? put_string(out, text_of(value)) : put_value(out, value);
    }
    block.add(out, hasher(key));
  }
}

void read_probes(const Mapping& mapping, const BoundLookup& lookup, std::string_view& page, Probes& probes,
                 std::span<Position> positions) {
  probes.resize(lookup, positions.size());
  const bool ranged = lookup.range.has_value();
  const char* in = page.data();
  const char* const end = in + page.size();
  size_t count = 0;
  for (; count < positions.size() && in != end; ++count) {
    probes.keys[count] = get_probe_head(in, positions[count]);
    if (ranged) probes.ats[count] = get_point(in);
    for (size_t i = 0; i < lookup.context.size(); ++i) {
      probes.context[i][count] = is_text(mapping, lookup.context[i]) ? Value::of_text(get_string(in)) : get_value(in);
    }
  }
  probes.resize(lookup, count);
  page = {in, end};
}

std::string_view skip_probe(const Mapping& mapping, const BoundLookup& lookup, const char*& in, Point& at) {
  Position position;
  const std::string_view key = get_probe_head(in, position);
  if (lookup.range) at = get_point(in);
  for (const Slot slot : lookup.context) {
    static_cast<void>(is_text(mapping, slot) ? Value::of_text(get_string(in)) : get_value(in));
  }
  return key;
}

}  // namespace tenon
