#include "core/join/payloads.hpp"

#include <string>

namespace tenon {

void set_payloads(Rows& rows, std::span<const std::string_view> payloads, const BoundLookup& lookup) {
  size_t size = payloads.size();
  for (const std::string_view payload : payloads) size += payload.size();
  rows.width = lookup.fused ? 1 : lookup.width;
  rows.text.resize(size);
  rows.starts.resize(payloads.size() * rows.width + 1);

  char* const text = rows.text.data();
  char* end = text;
  uint32_t* start = rows.starts.data();
  for (const std::string_view payload : payloads) {
    end = copy_padded(end, payload);
    *end++ = '\n';
    *++start = static_cast<uint32_t>(end - text);
  }
  if (rows.width > 1) rows.find_cells();
}

Bytes null_payload(const BoundLookup& lookup) {
  Bytes commas;
  commas.append(std::string(lookup.width - 1, ','));
  return commas;
}

}  // namespace tenon
