#include <array>
#include <random>
#include <string>

#include "core/base/arena.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"
#include "tests/support/catch.hpp"

namespace tenon {
namespace {

std::string show(const std::optional<Value>& value, Kind kind) {
  if (!value) return "invalid";
  if (value->is_null()) return "null";
  std::array<char, kMaxFormattedBytes> text{};
  return {text.data(), format_value(text.data(), *value, kind)};
}

/// What `text` reads as, having checked that a batch reads it the same way whatever lies in its padding.
std::string reread(std::string_view text, const Type& type) {
  const std::string padded = std::string(text) + std::string(kPadding, '7');
  Value value = Value::of_text({padded.data(), text.size()});
  std::vector<uint32_t> invalid;
  parse_values({&value, 1}, type, invalid);
  std::string alone = show(parse_value(text, type), type.kind);
  if (const std::string batched = show(invalid.empty() ? std::optional(value) : std::nullopt, type.kind);
      batched != alone) {
    FAIL(text << " is " << alone << " alone but " << batched << " in a batch");
  }
  return alone;
}

using Readings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void check_readings(const Type& type, Readings readings, std::initializer_list<std::string_view> invalid = {}) {
  for (const auto& [text, expected] : readings) {
    INFO(text << " as " << to_string(type));
    CHECK(reread(text, type) == expected);
  }
  for (const std::string_view text : invalid) {
    INFO(text << " as " << to_string(type));
    CHECK(reread(text, type) == "invalid");
  }
}

}  // namespace

TEST_CASE("ints are read strictly") {
  check_readings(parse_type("int"),
                 {{"0", "0"},
                  {"-0", "0"},
                  {" +007\t", "7"},
                  {"12.00", "12"},
                  {"  ", "null"},
                  {"", "null"},
                  {"-9223372036854775808", "-9223372036854775808"},
                  {"9223372036854775807", "9223372036854775807"}},
                 {"9223372036854775808", "12.5", "1E3", "1,000", "1 000", "-", "--1", "+-1", ".", "0x10", "1a", "٣"});
}

TEST_CASE("decimals keep their places, up to 38 digits") {
  const std::string nines(38, '9');
  check_readings(parse_type("decimal"),
                 {{"0.10", "0.10"},
                  {"-.5", "-0.5"},
                  {"5.", "5"},
                  {"-0.00", "0.00"},
                  {"1.2E3", "1200"},
                  {"1.20e-2", "0.0120"},
                  {nines, nines},
                  {"-0." + nines, "-0." + nines},
                  {"1234567890123456789.01", "1234567890123456789.01"}},
                 {nines + "9", "0.0" + nines, "1e38", "1e", "e1", "1.2.3", "1,5", "NaN", "1e99999"});
  check_readings(parse_type("decimal(5, 2)"),
                 {{"999.99", "999.99"}, {"1.5", "1.50"}, {"-7", "-7.00"}, {"1.500", "1.50"}},
                 {"1000", "1000.00", "1.505"});
}

TEST_CASE("only the column's own decimal mark is read") {
  for (const Kind kind : {Kind::decimal, Kind::floating}) {
    const Type type{.kind = kind, .decimal_mark = ','};
    check_readings(type, {{"1,5", "1.5"}}, {"1.5", "1.234,5"});
    CHECK_THAT(explain_invalid("1.5", type), ContainsSubstring("decimal_mark"));
  }
}

TEST_CASE("floats, bools and addresses are read") {
  check_readings(parse_type("float"),
                 {{"+1.5e3", "1500"}, {"0.1", "0.1"}, {"1e-999", "0"}, {"-Infinity", "-inf"}, {"NaN", "nan"}},
                 {"1e999", "1.5x", "+", "+-1", "0x1p3"});
  check_readings(parse_type("bool"), {{"TRUE", "true"}, {"f", "false"}, {"Yes", "true"}, {"0", "false"}}, {"2", "tru"});
  check_readings(parse_type("ip"),
                 {{"192.0.2.255", "192.0.2.255"}, {"2001:DB8:0::1", "2001:db8::1"}, {"::ffff:192.0.2.1", "192.0.2.1"}},
                 {"192.0.2.256", "192.0.02.1", "192.0.2", "192.0.2.1.", "2001:::1"});
}

TEST_CASE("ISO dates and times are read strictly") {
  check_readings(parse_type("date"),
                 {{"0001-01-01", "0001-01-01"}, {" 2024-02-29", "2024-02-29"}, {"9999-12-31", "9999-12-31"}},
                 {"0000-01-01", "2023-02-29", "1900-02-29", "2024-13-01", "2024-04-31", "2024-01-01 00:00:01",
                  "2024-01-01 00:00:00.1"});
  check_readings(parse_type("timestamp"),
                 {{"2024-01-02T03:04:05", "2024-01-02 03:04:05"},
                  {"2024-01-02", "2024-01-02 00:00:00"},
                  {"2024-01-02 03:04", "2024-01-02 03:04:00"},
                  {"1969-12-31 23:59:59.999999999", "1969-12-31 23:59:59.999999999"},
                  {"2024-01-02 03:04:05.500", "2024-01-02 03:04:05.5"}},
                 {"2024-01-02 24:00:00", "2024-01-02 23:59:60", "2024-01-02 03:04:05Z", "2024-01-02 03:04:05.",
                  "2024-01-02 03:04:5", "2024-01-02 03:04:05.1234567891"});
  check_readings(parse_type("instant"),
                 {{"2024-11-03T01:30:00-04:00", "2024-11-03T05:30:00Z"},
                  {"2024-01-01 00:00:00.25+0530", "2023-12-31T18:30:00.25Z"},
                  {"2024-01-01 00:00+01", "2023-12-31T23:00:00Z"},
                  {"2024-01-01 00:00:00 UTC", "2024-01-01T00:00:00Z"},
                  {"9999-12-31T23:59:59-05:00", "9999-12-31T10:59:59-18:00"},
                  {"0001-01-01T00:00:00+01:00", "0001-01-01T17:00:00+18:00"}},
                 {"2024-01-01 00:00:00", "2024-01-01 00:00:00+19:00", "2024-01-01 00:00:00+1"});
}

TEST_CASE("a date that can mean only one thing needs no pattern") {
  for (const char* text :
       {"2026/01/15", "2026.1.15", "2026 01 15", "2026年1月15日", "2026-Jan-15", "15 Jan 2026", "15-JAN-2026",
        "15JAN2026", "15. January 2026", "Jan. 15th, 2026", "Thursday, January 15, 2026", "15.01.2026", "15. 1. 2026",
        "2026-01-15 00:00:00.000", "15.01.2026 0:00", "Jan 15 2026 12:00AM"}) {
    INFO(text);
    CHECK(reread(text, parse_type("date")) == "2026-01-15");
  }
  check_readings(
      parse_type("date"), {{"2 Sept 2026", "2026-09-02"}},
      {"01/02/2026", "15/01/2026", "15-01-2026", "15.01.26", "15-Jan-26", "01.15.2026", "20260115", "Jan 2026",
       "Fri, 15 Jan 2026", "15 Ja 2026", "31 Feb 2026", "-2026/01/15", "2026/01/15x", "2026/01/150"});
  check_readings(parse_type("timestamp"),
                 {{"15.01.2026 9:30", "2026-01-15 09:30:00"}, {"Jan 15, 2026, 12:05:01.5 pm", "2026-01-15 12:05:01.5"}},
                 {"15.01.2026 13:00 PM", "15.01.2026 9", "15.01.2026 24:00", "15.01.2026 9:30 CET"});
  check_readings(parse_type("instant"), {{"Thu, 15 Jan 2026 10:00:00 +0100", "2026-01-15T09:00:00Z"}});
}

TEST_CASE("thousands marks must divide a number into thousands") {
  check_readings({.kind = Kind::decimal, .decimal_mark = ',', .thousands_mark = '.'},
                 {{"1.234.567,50", "1234567.50"},
                  {"1.234", "1234"},
                  {"2,50-", "-2.50"},
                  {"\u22122,50", "-2.50"},
                  {"-1.000", "-1000"},
                  {"1234", "1234"}},
                 {"1.5", "1.23", "1234.567", "0.123", ".123", "1.234.", "1..234", "1,234.567", "-1-", "+1-", "1--"});
  check_readings({.kind = Kind::integer, .thousands_mark = ','}, {{"12,34,567", "1234567"}, {"1,000-", "-1000"}},
                 {"1,2,345"});
  check_readings({.kind = Kind::floating, .thousands_mark = ' '}, {{"1 234\u00a0567\u202f890.5", "1234567890.5"}});
  check_readings({.kind = Kind::integer, .thousands_mark = '\''}, {{"1'234\u2019567", "1234567"}});
}

TEST_CASE("a zone reads repeated and skipped times with the earlier offset") {
  check_readings({.kind = Kind::instant, .zone = find_zone("America/New_York")},
                 {{"2024-11-03 01:30:00", "2024-11-03T05:30:00Z"},
                  {"2024-03-10 02:30:00", "2024-03-10T07:30:00Z"},
                  {"2024-01-01T00:00:00Z", "2024-01-01T00:00:00Z"}});
  check_readings({.kind = Kind::instant, .zone = find_zone("-03:30")}, {{"2024-01-01", "2024-01-01T03:30:00Z"}});
  for (const char* name : {"localtime", "Mars/Olympus", "Europe/../UTC", "", "+25:00"})
    CHECK_THROWS_AS(find_zone(name), JobError);
}

TEST_CASE("patterns are read strictly") {
  check_readings(parse_type("date(M/d/yyyy)"), {{"1/8/2011", "2011-01-08"}, {"12/08/2011", "2011-12-08"}},
                 {"13/1/2011", "2/30/2011", "1/8/11", "1/8/2011x", "2011-01-08"});
  check_readings(parse_type("date(ddMMyy)"), {{"311268", "2068-12-31"}, {"010169", "1969-01-01"}}, {"1169"});
  check_readings(parse_type("date(dMMyyyy)"), {{"1022024", "2024-02-01"}, {"11022024", "2024-02-11"}});
  check_readings(parse_type("date(EEE, d MMMM yyyy)"), {{"thu, 29 FEBRUARY 2024", "2024-02-29"}},
                 {"Fri, 29 February 2024"});
  check_readings(parse_type("date(yyyy-DDD)"), {{"2024-366", "2024-12-31"}}, {"2023-366", "2023-000"});
  check_readings(parse_type("timestamp(dd-MMM-yyyy h:mm a)"),
                 {{"01-Jan-2024 12:05 AM", "2024-01-01 00:05:00"}, {"01-Jan-2024 12:05 pm", "2024-01-01 12:05:00"}},
                 {"01-Jan-2024 13:05 PM", "01-Jan-2024 0:05 AM"});
  check_readings(parse_type("instant(yyyyMMdd'T'HHmmss.SSSXXX)"),
                 {{"20240102T030405.060+01:00", "2024-01-02T02:04:05.06Z"}});
}

TEST_CASE("a wrong type says what is wrong with it") {
  for (const auto& [spelling, advice] : Readings{{"timestmap", "\"timestamp\"?"},
                                                 {"decimal(39,2)", "from 1 to 38"},
                                                 {"decimal(2,3)", "places"},
                                                 {"int(4)", "nothing in brackets"},
                                                 {"date(yyyy", "must end"},
                                                 {"date(yyyy-mm-dd)", "The month is M"},
                                                 {"date(YYYY-MM-dd)", "calendar year is y"},
                                                 {"date(yyyy-MM-DD)", "month is d"},
                                                 {"date(MM/dd)", "no year"},
                                                 {"date(yyyy-MM-dd HH)", "timestamp"},
                                                 {"timestamp(yyyy-MM-dd hh:mm)", "AM or PM"},
                                                 {"timestamp(yyyy-MM-ddTHH)", "'T'"},
                                                 {"timestamp(yyyy-MM-dd X)", "instant"},
                                                 {"date(yyyy')", "not closed"}}) {
    CHECK_THROWS_WITH(parse_type(spelling), ContainsSubstring(std::string(advice)));
  }
  for (const char* spelling : {"text", "decimal", "decimal(9,2)", "date(M/d/yyyy)", "ip"})
    CHECK(to_string(parse_type(spelling)) == spelling);
}

TEST_CASE("an invalid value is explained with its remedy") {
  const auto explain = [](std::string_view text, std::string_view type) {
    return explain_invalid(text, parse_type(type));
  };
  CHECK_THAT(explain("NA", "int"), ContainsSubstring("\"NA\" is not an int") && ContainsSubstring("`null`"));
  CHECK_THAT(explain("1.5", "int"), ContainsSubstring("make it decimal"));
  CHECK_THAT(explain("1,234.50", "decimal"), ContainsSubstring(R"(Set `thousands_mark = ","` for 1234.50.)"));
  CHECK_THAT(explain("1.234,5", "float"), ContainsSubstring(R"(`decimal_mark = ","` and `thousands_mark = "."`)"));
  CHECK_THAT(explain("1,234", "decimal"), ContainsSubstring(R"(for 1234, or `decimal_mark = ","` for 1.234)"));
  CHECK_THAT(explain("1.505", "decimal(5,2)"), ContainsSubstring("decimal(5,2). It has too many digits or places"));
  CHECK_THAT(explain("2024-02-30", "date"), ContainsSubstring("no such day"));
  CHECK_THAT(explain("2/1/2024", "date"), ContainsSubstring("date(d/M/yyyy) or date(M/d/yyyy)"));
  CHECK_THAT(explain("1/15/2024", "date"), ContainsSubstring(": date(M/d/yyyy)."));
  CHECK_THAT(explain("15-Jan-24", "date"), ContainsSubstring(": date(d-MMM-yy)."));
  CHECK_THAT(explain("15/01/2024 9:30", "date"), ContainsSubstring(": timestamp(d/M/yyyy H:mm)."));
  CHECK_THAT(explain("45306", "date"), ContainsSubstring("spreadsheet's day number"));
  CHECK_THAT(explain("($5.25)", "decimal"), ContainsSubstring("no unit, brackets or other signs"));
  CHECK_THAT(explain("2024-01-01 10:00:00", "date"), ContainsSubstring("make it timestamp"));
  CHECK_THAT(explain("2024-01-01 10:00:00", "instant"), ContainsSubstring("`zone`"));
}

TEST_CASE("untyped text is recognised only in forms that leave no doubt") {
  CHECK(recognise(" -5") == Kind::decimal);
  CHECK(recognise("192.0.2.1") == Kind::ip);
  CHECK(recognise("2024-01-01") == Kind::date);
  CHECK(recognise("2024-01-01 00:00:00") == Kind::timestamp);
  CHECK(recognise("2024-01-01T00:00:00Z") == Kind::instant);
  CHECK(recognise("2/1/2024") == Kind::text);
}

TEST_CASE("a batch lists its invalid values and leaves them null") {
  Arena arena;
  std::vector<Value> values;
  for (const char* text : {"1", "x", "", "4", "y"}) values.push_back(Value::of_text(arena.copy(text)));
  std::vector<uint32_t> invalid;
  parse_values(values, parse_type("int"), invalid);
  CHECK(invalid == std::vector<uint32_t>{1, 4});
  CHECK(values[1].is_null());
  CHECK(values[3].integer() == 4);
}

TEST_CASE("the fast paths agree with the general parser on random text") {
  constexpr std::string_view kBytes = "01234567890123456789012345678901234567890123456789..-/: \xb0";
  const std::array types{parse_type("int"), parse_type("decimal"), parse_type("decimal(6,2)")};
  std::mt19937 random(1);
  size_t valid = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text(1 + random() % 22, ' ');
    for (char& byte : text) byte = kBytes[random() % kBytes.size()];
    for (const Type& type : types) valid += reread(text, type) == "invalid" ? 0 : 1;
  }
  CHECK(valid > 5000);
}

}  // namespace tenon
