#include "tools/check/entry.hpp"

#include <algorithm>

namespace tenon {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

/// Like `put_ordered_point`, but with only the bytes that `minor` needs, which is usually none.
char* put_start(char* out, const Point& point) {
  out = put_fixed(out, __builtin_bswap64(static_cast<uint64_t>(point.major) ^ kSignBit));
  uint8_t size = 0;
  for (UInt128 rest = point.minor(); rest != 0; rest >>= 8) ++size;
  out = put_fixed(out, size);
  while (size > 0) *out++ = static_cast<char>(point.minor() >> 8 * --size);
  return out;
}

Point get_start(const char*& in) {
  Point point{static_cast<int64_t>(__builtin_bswap64(get_fixed<uint64_t>(in)) ^ kSignBit), 0};
  for (auto size = get_fixed<uint8_t>(in); size > 0; --size)
    point = {point.major, point.minor() << 8 | get_fixed<uint8_t>(in)};
  return point;
}

char* put_bytes(char* out, std::string_view bytes) { return std::ranges::copy(bytes, out).out; }

}  // namespace

// The bytes of `tie` sort as entries do within a family.
void EntryBlock::add(uint64_t family, const AuditEntry& entry) {
  constexpr size_t kFixedBytes = 4 * kMaxVarintBytes + 2 * kMaxPointBytes + 2 + kOrdinalBytes + sizeof entry.digest;
  char* const tie = buffer_.room(kFixedBytes + entry.key.size() + entry.rank.size() + entry.text.size());
  char* out = put_fixed(put_varint(tie, entry.table), entry.section());
  out = put_bytes(put_varint(out, entry.key.size()), entry.key);
  out = put_fixed(put_start(out, entry.interval.from), entry.is);
  char* const payload = put_bytes(put_ordinal(put_bytes(out, entry.rank), entry.ordinal), entry.text);
  out = put_fixed(put_point(put_varint(payload, entry.rank.size()), entry.interval.until), entry.digest);
  out = put_varint(out, entry.last_day);
  Sorter::write(block_, family, {tie, payload}, {payload, payload}, {payload, out});
}

AuditEntry unpack(const Sorter::Item& packed) {
  AuditEntry entry;
  const char* in = packed.payload.data();
  const size_t rank_bytes = get_varint(in);
  entry.interval.until = get_point(in);
  entry.digest = get_fixed<uint64_t>(in);
  entry.last_day = static_cast<uint32_t>(get_varint(in));

  in = packed.tie.data();
  entry.table = static_cast<uint32_t>(get_varint(in));
  in += sizeof(AuditEntry::Is);
  entry.key = get_string(in);
  entry.interval.from = get_start(in);
  entry.is = get_fixed<AuditEntry::Is>(in);
  entry.rank = {in, rank_bytes};
  entry.ordinal = ordinal_of({in, rank_bytes + kOrdinalBytes});
  entry.text = {in + rank_bytes + kOrdinalBytes, packed.tie.data() + packed.tie.size()};
  return entry;
}

}  // namespace tenon
