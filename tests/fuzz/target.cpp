#include "tests/fuzz/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/base/arena.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "core/value/point.hpp"

namespace tenon::fuzz {
namespace {

std::string_view current_input;

}  // namespace

void broken(const char* file, int line, const char* condition) {
  fmt::print(stderr, "{}:{}: this does not hold: {}\nfor the input {:?}\n", file, line, condition, current_input);
  std::abort();
}

uint8_t Input::byte() {
  if (rest_.empty()) return 0;
  const auto first = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return first;
}

uint64_t Input::number() {
  uint64_t value = 0;
  for (size_t left = byte() % (sizeof value + 1); left > 0; --left) value = value << 8 | byte();
  return value;
}

std::string_view Input::until(char end) {
  const std::string_view text = rest_.substr(0, rest_.find(end));
  rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
  return text;
}

std::string checked_text(const Value& value, Kind kind) {
  if (value.is_null()) return {};
  if (kind == Kind::text) {
    // Reading the padding lets AddressSanitizer see that it is there.
    return std::string(value.text().data(), value.text().size() + kPadding).substr(0, value.text().size());
  }
  std::array<char, kMaxFormattedBytes + kPadding> buffer{};
  const std::string_view text(buffer.data(), format_value(buffer.data(), value, kind));
  HOLDS(text.size() <= kMaxFormattedBytes);
  const std::optional<Value> back = parse_value(text, {.kind = kind});
  HOLDS(back && !back->is_null() && back->places() == value.places());
  HOLDS(to_point(*back, kind, false) == to_point(value, kind, false));
  return std::string(text);
}

}  // namespace tenon::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  tenon::fuzz::current_input = {bytes, size};
  tenon::fuzz::try_input(tenon::fuzz::Input({bytes, size}));
  return 0;
}
