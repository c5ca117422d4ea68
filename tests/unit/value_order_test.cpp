#include <random>
#include <string>

#include "core/value/decimal.hpp"
#include "core/value/parse.hpp"
#include "core/value/point.hpp"
#include "core/value/text_key.hpp"
#include "tests/support/catch.hpp"

namespace tenon {
namespace {

Point point(std::string_view text, Kind kind, bool as_float = false) {
  return to_point(parse_value(text, {.kind = kind}).value(), kind, as_float);
}

void check_ascending(Kind kind, std::initializer_list<std::string_view> texts) {
  Point previous = kLowestPoint;
  for (const std::string_view text : texts) {
    INFO(text);
    CHECK((previous.next() <= point(text, kind)));
    previous = point(text, kind);
  }
  CHECK((previous.next() < kHighestPoint));
}

Value random_decimal(std::mt19937_64& random) {
  const UInt128 bits = UInt128{random()} << 64 | random();
  const UInt128 digits = bits % decimal::power_of_ten(static_cast<int>(random() % 39));
  return decimal::make(random() % 2 == 0, digits, static_cast<int>(random() % 39)).value();
}

std::string key(std::string_view text, Compare compare) {
  Arena arena;
  return std::string(text_key(arena.copy(text), compare, arena));
}

}  // namespace

TEST_CASE("points ascend with their values") {
  const std::string nines(38, '9');
  check_ascending(Kind::decimal, {"-" + nines, "-1000000000000000000.5", "-1e18", "-999999999999999999.5", "-1",
                                  "-1e-38", "0", "1e-38", "0." + nines, "1", "999999999999999999.9", "1e18",
                                  "1000000000000000000.00000000000000001", "1e19", nines});
  check_ascending(Kind::floating, {"-inf", "-1e300", "-5e-324", "0", "5e-324", "1", "inf", "nan"});
  check_ascending(Kind::timestamp,
                  {"0001-01-01", "1969-12-31 23:59:59.999999999", "1970-01-01", "9999-12-31 23:59:59"});
  check_ascending(Kind::ip, {"::", "::1", "0.0.0.0", "9.0.0.0", "255.255.255.255", "::1:0:0:0",
                             "2001:db8::", "2001:db8::1", "ffff::"});
  check_ascending(Kind::boolean, {"false", "true"});
}

TEST_CASE("equal values share a point, whatever their types and places") {
  CHECK((point("-12", Kind::integer) == point("-12.000", Kind::decimal)));
  CHECK((point("9223372036854775807", Kind::integer) == point("9223372036854775807.0", Kind::decimal)));
  CHECK((point("0.1", Kind::decimal, true) == point("0.1", Kind::floating)));
  CHECK(
      (point("0.12345678901234567890123", Kind::decimal, true) == point("0.12345678901234567890123", Kind::floating)));
  CHECK((point("-0", Kind::floating) == point("0", Kind::floating)));
  CHECK((point("2024-01-01", Kind::date) == point("2024-01-01 00:00:00", Kind::timestamp)));
}

TEST_CASE("random decimals order as their points do, and survive division") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 5000; ++round) {
    const Value a = random_decimal(random);
    const Value b = random_decimal(random);
    REQUIRE((decimal::compare(a, b) == (to_point(a, Kind::decimal, false) <=> to_point(b, Kind::decimal, false))));
    if (b.digits() == 0) continue;
    std::optional<Value> rebuilt = decimal::divide_truncating(a, b);
    if (rebuilt) rebuilt = decimal::multiply(*rebuilt, b);
    if (rebuilt) rebuilt = decimal::add(*rebuilt, decimal::remainder(a, b));
    if (rebuilt) REQUIRE(std::is_eq(decimal::compare(*rebuilt, a)));
  }
}

TEST_CASE("text keys ignore what their comparison says to") {
  CHECK(key(" a b\t", Compare::standard) == "a b");
  CHECK(key(" a ", Compare::exact) == " a ");
  CHECK(key("a long name, Jose\u0301", Compare::standard) == "a long name, José");
  CHECK(key("\u212b\u1112\u1161", Compare::standard) == "\u00c5\ud558");
  CHECK(key("Éa", Compare::standard) == "Éa");
  CHECK(key(" @AZ[`az{ and MORE", Compare::ignore_case) == "@az[`az{ and more");
  CHECK(key("STRASSE E\u0301", Compare::ignore_case) == key("Straße é", Compare::ignore_case));
  CHECK(key("\xff\xfe", Compare::ignore_case) == "\xff\xfe");
}

TEST_CASE("text that is already composed is not copied") {
  Arena input;
  Arena output;
  for (const char* text : {"plain", "Zoë", "Москва", "東京"})
    CHECK(text_key(input.copy(text), Compare::standard, output) == text);
  CHECK(output.size() == 0);
}

}  // namespace tenon
