#include <nettle/nettle-meta.h>

#include <vector>

#include "core/expr/kernels/kernels.hpp"

namespace tenon::kernels {
namespace {

/// Gives the digest of the text's UTF-8 bytes, in lower-case hexadecimal.
template <const nettle_hash& kHash>
void to_digest(Call& call) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::vector<uint64_t> context(kHash.context_size / sizeof(uint64_t) + 1);
  std::vector<uint8_t> digest(kHash.digest_size);
  call.map_present<1>([&](const Value& value) {
    const std::string_view text = value.text();
    kHash.init(context.data());
    kHash.update(context.data(), text.size(), static_cast<const uint8_t*>(static_cast<const void*>(text.data())));
    kHash.digest(context.data(), digest.size(), digest.data());
    char* const start = call.arena().allocate(2 * digest.size());
    char* end = start;
    for (const uint8_t byte : digest) {
      *end++ = kHexDigits[byte >> 4];
      *end++ = kHexDigits[byte & 0xf];
    }
    return Value::of_text({start, end});
  });
}

}  // namespace

std::vector<Function> digest_functions() {
  return {
      {"md5", {kText}, Kind::text, to_digest<nettle_md5>},
      {"sha256", {kText}, Kind::text, to_digest<nettle_sha256>},
  };
}

}  // namespace tenon::kernels
