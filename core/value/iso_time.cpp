#include "core/value/iso_time.hpp"

#include "core/value/decimal.hpp"

namespace tenon {
namespace {

constexpr size_t kIsoMinuteBytes = sizeof("yyyy-MM-dd HH:mm") - 1;

/// Removes a date and a time, with any fraction, from the start of `text`.
std::optional<WrittenTime> consume_timestamp(std::string_view& text) {
  if (text.size() < kIsoMinuteBytes) return std::nullopt;
  if (text.size() < kIsoTimestampBytes || text[kIsoMinuteBytes] != ':') {
    std::array<char, kIsoTimestampBytes> whole{};
    std::ranges::copy(std::string_view(":00"), whole.data() + text.copy(whole.data(), kIsoMinuteBytes));
    text.remove_prefix(kIsoMinuteBytes);
    const int64_t minute = read_iso_timestamp(whole.data());
    return minute != kNoTime ? std::optional(WrittenTime{minute, 0, true}) : std::nullopt;
  }
  const int64_t second = read_iso_timestamp(text.data());
  if (second == kNoTime) return std::nullopt;
  text.remove_prefix(kIsoTimestampBytes);
  if (!ascii::consume(text, '.') && !ascii::consume(text, ',')) return WrittenTime{second, 0, true};
  const std::string_view fraction = ascii::consume_digits(text, calendar::kNanoDigits);
  if (fraction.empty()) return std::nullopt;
  return WrittenTime{second, fraction_to_nanos(fraction), true};
}

}  // namespace

int consume_pair(std::string_view& text) {
  const std::string_view digits = ascii::consume_digits(text, 2);
  return digits.size() == 2 ? ascii::to_int(digits) : 99;
}

std::optional<WrittenTime> read_iso_time(std::string_view text) {
  if (text.size() == kIsoDateBytes) {
    const int64_t midnight = read_iso_date(text.data());
    return midnight != kNoTime ? std::optional(WrittenTime{midnight}) : std::nullopt;
  }
  std::optional<WrittenTime> time = consume_timestamp(text);
  if (!time || text.empty()) return time;
  ascii::consume(text, ' ');
  time->offset = consume_offset(text);
  return time->offset && text.empty() ? time : std::nullopt;
}

std::optional<int> consume_offset(std::string_view& text) {
  if (ascii::consume(text, 'Z')) return 0;
  const bool named = text.starts_with("UTC") || text.starts_with("GMT");
  if (named) text.remove_prefix(3);
  const bool behind = ascii::consume(text, '-');
  if (!behind && !ascii::consume(text, '+')) return named ? std::optional(0) : std::nullopt;
  calendar::Clock clock{consume_pair(text)};
  if (ascii::consume(text, ':')) {
    clock.minute = consume_pair(text);
    if (ascii::consume(text, ':')) clock.second = consume_pair(text);
  } else if (!text.empty() && ascii::is_digit(text.front())) {
    clock.minute = consume_pair(text);
  }
  const int64_t seconds = calendar::to_seconds(clock);
  if (!calendar::is_valid(clock) || seconds > calendar::kMaxOffset) return std::nullopt;
  return static_cast<int>(behind ? -seconds : seconds);
}

uint32_t fraction_to_nanos(std::string_view digits) {
  const auto unit =
      static_cast<uint32_t>(decimal::power_of_ten(calendar::kNanoDigits - static_cast<int>(digits.size())));
  return static_cast<uint32_t>(ascii::to_int(digits)) * unit;
}

}  // namespace tenon
