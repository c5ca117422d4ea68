#include <fstream>
#include <iterator>
#include <string>

#include "core/expr/function.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/unit/expression_table.hpp"

namespace tenon::test {

TEST_CASE("a sized decimal is rounded, and fails where it does not fit") {
  check_results({
      {"decimal(13 / 3, 5, 2)", "4.33"},
      {"decimal(7, 3, 2)", "7.00"},
      {R"(decimal("-0.125", 2, 2))", "-0.13"},
      {"decimal(float(1) / 8, 4, 1)", "0.1"},
      {"decimal(9.995, 3, 2)", "!"},
      {R"(decimal("x", 3, 2))", "!"},
  });
}

// The vectors of RFC 1321 and FIPS 180.
TEST_CASE("digests are the standard ones") {
  check_results({
      {R"(md5("abc"))", "900150983cd24fb0d6963f7d28e17f72"},
      {R"(md5(repeat("1234567890", 8)))", "57edf4a22be3c955ac49da2e2107b67a"},
      {R"(sha256("abc"))", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
      {R"(md5("") == null)", "true"},
  });
}

TEST_CASE("arithmetic is exact, or fails") {
  check_results({
      {"0.1 + 0.20", "0.30"},
      {"1.5 * -0.20", "-0.300"},
      {"9223372036854775807 + 1", "!"},
      {"-9223372036854775807 - 2", "!"},
      {"4294967296 * 4294967296", "!"},
      {"9223372036854775807 + 1.0", "9223372036854775808.0"},
      {"9e37 + 9e37", "!"},
      {"1e19 * 1e19", "!"},
      {"1e-20 * 1e-20", "!"},
      {"1 / 4", "0.25"},
      {"100 / 10.00", "10"},
      {"-2 / 3", "-0.6666666667"},
      {"1 / 2e10", "0.0000000001"},
      {"0.99999999999 / 1", "1"},
      {"1e37 / 0.5", "20000000000000000000000000000000000000"},
      {"1e37 / 3e36", "3.3333333333"},
      {"1e37 / 3", "!"},
      {"1 / 0.0", "!"},
      {"div(-7, 2)", "-3"},
      {"div(7.5, 0.2)", "37"},
      {"div(-9223372036854775807 - 1, -1)", "!"},
      {"(-9223372036854775807 - 1) % -1", "0"},
      {"-7 % 3", "-1"},
      {"7.5 % 2", "1.5"},
      {"1 % 0", "!"},
      {"abs(-9223372036854775807 - 1)", "!"},
      {"abs(-1.50) + sign(-0.1)", "0.50"},
      {"float(1) / 8 + float(7) % 4 + div(float(7), 2)", "6.125"},
      {"float(1) / 0", "!"},
      {R"(float("1e308") * 10)", "!"},
      {"pow(2, 10) + sqrt(4) + exp(0) + ln(1) + log10(100)", "1029"},
      {"sqrt(-1)", "!"},
      {"ln(0)", "!"},
  });
}

TEST_CASE("rounding gives exactly the places asked for") {
  check_results({
      {"round(2.5)", "3"},
      {"round(-2.345, 2)", "-2.35"},
      {"round(1.5, 3)", "1.500"},
      {"round(1250, -2)", "1300"},
      {"round(7, 2)", "7"},
      {"round(7.5, -99)", "0"},
      {"round(1.5, 99)", "!"},
      {"round(9223372036854775807, -1)", "!"},
      {R"(round(float("2.675"), 2))", "2.68"},
      {"floor(-1.01)", "-2"},
      {"ceil(1.001, 2)", "1.01"},
      {"ceil(-0.5)", "0"},
      {"truncate(-1.99, 1)", "-1.9"},
  });
}

TEST_CASE("conversions are strict") {
  check_results({
      {R"(int(" 012 "))", "12"},
      {R"(int("1.5"))", "!"},
      {R"(int(-1.9) + int(true) + int(float("2.5")))", "2"},
      {"int(1e19)", "!"},
      {R"(decimal("1.50"))", "1.50"},
      {R"(decimal(float("0.1")))", "0.1"},
      {R"(decimal(float("inf")))", "!"},
      {R"(bool("Y"))", "true"},
      {R"(ip("2001:0db8::0001"))", "2001:db8::1"},
      {"text(1.50) + text(true) + text(null)", "1.50true"},
      {R"(date("31/01/2024", "dd/MM/yyyy"))", "2024-01-31"},
      {R"(date("2024-02-30"))", "!"},
      {R"(date(timestamp("2024-02-29 23:59:59")))", "2024-02-29"},
      {R"(date("2024-02-29 23:59:59"))", "!"},  // as a column with that text would
      {"date(2024, 2, 29)", "2024-02-29"},
      {"date(2023, 2, 29)", "!"},
      {R"(timestamp(date("2024-01-31")))", "2024-01-31 00:00:00"},
      {R"(timestamp("1/2/24 3:04 PM", "M/d/yy h:mm a"))", "2024-01-02 15:04:00"},
      {R"(instant("2024-01-01 10:00 +0100", "yyyy-MM-dd HH:mm Z"))", "2024-01-01T09:00:00Z"},
      {R"(is_int("12") && is_decimal("1.5") && is_date("2024-01-01") && is_timestamp("2024 03", "yyyy HH"))", "true"},
      {R"(is_int("1.5") || is_decimal("") || is_date("30/2/2024", "d/M/yyyy"))", "false"},
      {R"(format(-1234567.895, "#,##0.00"))", "-1,234,567.90"},
      {R"(format(42, "00000"))", "00042"},
      {R"(text(0.5, "0.0##") + " " + text(0.5, "#.##") + " " + text(-0.001, "#.##"))", "0.5 .5 0"},
  });
}

TEST_CASE("a time that is read back from its text is the same for a constant as for a column") {
  ExpressionTable table;
  table.column("t", "timestamp", {"2024-01-02 10:00:00"}).column("d", "date", {"2024-01-02"});
  check_results(table, {{"date(text(t))", "!"},
                        {R"(date(text(timestamp("2024-01-02 10:00:00"))))", "!"},
                        {R"(date(text(timestamp("2024-01-02 00:00:00.5"))))", "!"},
                        {R"(date(text(instant("2024-01-02T23:00:00-05:00"))))", "!"},
                        {R"(date(text(t, "yyyy-MM-dd HH:mm")))", "!"},
                        {R"(date(text(timestamp("2024-01-02 10:00:00"), "yyyy-MM-dd HH:mm")))", "!"},
                        {"date(text(d))", "2024-01-02"},
                        {"date(text(date(2024, 1, 2)))", "2024-01-02"},
                        {"timestamp(text(d))", "2024-01-02 00:00:00"},
                        {"timestamp(text(date(2024, 1, 2)))", "2024-01-02 00:00:00"}});
}

TEST_CASE("text functions count characters") {
  check_results({
      {R"(upper("ɐa") + lower("Σ AΣ ΣA"))", "ⱯAσ aς σa"},
      {R"(upper("az{`@ and straße ÿ"))", "AZ{`@ AND STRASSE Ÿ"},
      {R"(lower("ÀB ΟΔΟΣ"))", "àb οδος"},
      {R"(upper("ﬁn ﬄ ŉ և ᾳ ᾈ ẞ İ ǅ"))", "FIN FFL ʼN ԵՒ ΑΙ ἈΙ ẞ İ Ǆ"},
      {R"(upper("\u0390"))", "\u0399\u0308\u0301"},
      {R"(lower("İẞ Α.Σ. ΑΣ'Α Α\u0301Σ"))", "i\u0307ß α.ς. ασ'α α\u0301ς"},
      {R"(remove_accents("Crème brûlée"))", "Creme brulee"},
      {R"(trim(" \ta b\n") + trim_left(" c ") + trim_right(" d ") + ".")", "a bc  d."},
      {R"(trim("  "))", "null"},
      {R"(length("naïve 東京 😀"))", "10"},
      {"length(null)", "0"},
      {R"(substring("héllo wörld", 1, 8))", "éllo wö"},
      {R"(substring("hello", 3))", "lo"},
      {R"(substring("hello", -1, 99))", "hello"},
      {R"(substring("hello", 3, 2))", "null"},
      {R"(left("éàü", 2) + right("éàü", 2) + left("ab", 9) + right("ab", -1))", "éààüab"},
      {R"(pad_left("7", 3, "0") + pad_right("é", 3) + ".")", "007é  ."},
      {R"(pad_left("x", 6, "éà"))", "éàéàéx"},
      {R"(pad_left("long", 2))", "long"},
      {R"(pad_left(null, 2, "0"))", "null"},
      {R"(repeat("ab", 3))", "ababab"},
  });
}

TEST_CASE("text is searched and split") {
  check_results({
      {R"(contains("a rather long haystack", "haystack") && contains("a", ""))", "true"},
      {R"(contains(left("abcd", 3), "cd") || contains("axc", "abc") || contains(null, "a"))", "false"},
      {R"(starts_with("abc", "ab") && ends_with("abc", "bc") && !ends_with("c", "bc"))", "true"},
      {R"(equals_ignore_case("Émile", "éMILE") && equals_ignore_case("a", "A") && !equals_ignore_case("a ", "a"))",
       "true"},
      {R"(index_of("ééxéx", "x"))", "2"},
      {R"(last_index_of("ééxéx", "x"))", "4"},
      {R"(index_of("abc", "z"))", "-1"},
      {R"(count_of("aaaaa", "aa"))", "2"},
      {R"(replace("a.b.c.", ".", "--"))", "a--b--c--"},
      {R"(replace("a.b", ".", "") + replace("c", "", "x"))", "abc"},
      {R"(split_part("a::b::c", "::", 2) + split_part("a,b,c", ",", -1) + split_part("a", ",", 1))", "bca"},
      {R"(split_part("a,b", ",", 3) + split_part("a,b", ",", -3))", "null"},
      {R"(split_part("a,b", ",", 0))", "!"},
      {R"(matches("ab12", "[a-z]+\d+") && !matches("ab12", "\d+") && regex_contains("ab12", "\d+"))", "true"},
      {R"(matches(null, "a*"))", "true"},
      {R"x(regex_extract("ab12", "\d+") + regex_extract("k=v", "(.)=(.)", 2) + regex_extract("k", "x"))x", "12v"},
      {R"(regex_extract("a", "a", 1))", "!"},
      {R"x(regex_replace("a=1, b=2", "(\w)=(\d)", "$2\\$$1"))x", "1$a, 2$b"},
      {R"(regex_replace("éb", "x*", "-"))", "-é-b-"},
      {R"(regex_replace("aébc", "\B", "-"))", "aéb-c"},
      {R"(regex_replace("éa", "\C", "-"))", "é-"},
      {R"x(regex_extract("éab", "(\C)\C", 1))x", "a"},
      {R"(regex_replace("aaa", "^a", ""))", "aa"},
      {R"(regex_replace("a", "a", "$1"))", "!"},
  });
}

TEST_CASE("a lone class of characters matches as it does in a group") {
  ExpressionTable table;
  table.column("s", "", {"ab 12  é3", "é", "12éé34", "  ", "a]b-c", "xé東y"});
  for (const std::string regex : {"[^0-9]", "[^0-9]+", "\\s+", "\\W", "[a-zé]+", "[\\]-]", "[a][b]", "[\\p{L}]+"}) {
    INFO(regex);
    CHECK(table.run("regex_replace(s, '" + regex + "', '<$0>')") ==
          table.run("regex_replace(s, '(" + regex + ")', '<$0>')"));
  }
}

TEST_CASE("no function makes text without bound") {
  check_results({
      {R"(length(repeat("x", 1000000)))", "1000000"},
      {R"(repeat("xy", 9223372036854775807))", "!"},
      {R"(pad_left("x", 9223372036854775807, "é"))", "!"},
      {R"(replace(repeat("x", 2000), "x", repeat("y", 2000)))", "!"},
      {R"(regex_replace(repeat("x", 2000), ".+", repeat("$0", 2000)))", "!"},
      {R"(repeat("x", 900000) + repeat("x", 900000) + repeat("x", 900000))", "!"},
  });
}

TEST_CASE("patterns, regular expressions and zones may come from columns") {
  ExpressionTable table;
  table.column("s", "", {"1/2/2024", "1/2/2024", "1/2/2024"})
      .column("pattern", "", {"d/M/yyyy", "nonsense", "M/d/yyyy"})
      .column("regex", "", {"1.*", "(", "2.*"})
      .column("zone", "", {"Asia/Tokyo", "Nowhere", ""});
  check_results(table, {
                           {"date(s, pattern)", "2024-02-01|!|2024-01-02"},
                           {"matches(s, regex)", "true|!|false"},
                           {"hour(to_local(now(), zone))", "21|!|null"},
                       });
}

TEST_CASE("times are taken apart and formatted") {
  ExpressionTable table;
  table.column("t", "timestamp", {"2024-12-30 15:04:05.06", "1969-01-05 00:59:59"});
  check_results(
      table,
      {
          {R"(year(t) + " " + quarter(t) + " " + month(t) + " " + day(t))", "2024 4 12 30|1969 1 1 5"},
          {R"(hour(t) + " " + minute(t) + " " + second(t) + " " + nanosecond(t))", "15 4 5 60000000|0 59 59 0"},
          {R"(week_year(t) + " " + week(t) + " " + day_of_week(t) + " " + day_of_year(t))", "2025 1 1 365|1969 1 7 5"},
          {R"(start_of_year(t) + " " + start_of_quarter(t))", "2024-01-01 2024-10-01|1969-01-01 1969-01-01"},
          {R"(start_of_month(t) + " " + end_of_month(t))", "2024-12-01 2024-12-31|1969-01-01 1969-01-31"},
          {"start_of_week(t)", "2024-12-30|1968-12-30"},
          {R"(format(t, "EEE d MMMM ''yy, h:mm a"))", "Mon 30 December '24, 3:04 PM|Sun 5 January '69, 12:59 AM"},
          {R"(format(t, "yyyyMMdd'T'HHmmss.SSS"))", "20241230T150405.060|19690105T005959.000"},
          {R"(format(t, "YYYY-'W'ww 'Q'Q DDD k K"))", "2025-W01 Q4 365 15 3|1969-W01 Q1 005 24 0"},
          {R"(format(now(), "HH:mmXXX Z"))", "12:00Z +0000|12:00Z +0000"},
          {"from_epoch_millis(epoch_millis(t))", "2024-12-30T15:04:05.06Z|1969-01-05T00:59:59Z"},
      });
}

TEST_CASE("times are moved and subtracted") {
  check_results({
      {R"(add_days("2024-02-28", 2))", "2024-03-01"},
      {R"(add_months("2024-01-31 10:00:00", 1))", "2024-02-29 10:00:00"},
      {R"(add_years("2024-02-29", -1))", "2023-02-28"},
      {R"(add_hours("2024-01-01", -1).add_minutes(1).add_seconds(1))", "2023-12-31 23:01:01"},
      {R"(add_days("9999-12-31", 1))", "!"},
      {R"(add_years("2024-01-01", 9223372036854775807))", "!"},
      {R"(add_seconds("2024-01-01", 9223372036854775807))", "!"},
      {R"(days_between("2024-01-01", "2024-03-01"))", "60"},
      {R"(days_between("2024-01-02", "2024-01-01 00:00:01"))", "0"},
      {R"(seconds_between("2024-01-01 00:00:00.9", "2024-01-01 00:00:02.1"))", "1"},
      {R"(hours_between("2024-01-02", "2024-01-01") + minutes_between("2024-01-01", "2024-01-02"))", "1416"},
      {R"(months_between("2024-01-31", "2024-02-29"))", "0"},
      {R"(months_between("2024-03-15", "2024-01-16"))", "-1"},
      {R"(years_between("2000-06-15", date(now())))", "24"},
      {R"(to_local(now(), "Europe/Paris"))", "2024-06-15 14:00:00"},
      {R"(to_instant("2024-01-15 12:00:00", "America/New_York"))", "2024-01-15T17:00:00Z"},
      {R"(epoch_seconds("1970-01-02"))", "86400"},
      {"from_epoch_millis(-1)", "1969-12-31T23:59:59.999Z"},
      {"from_epoch_seconds(9223372036854775807)", "!"},
  });
}

TEST_CASE("every function takes null in every position") {
  ExpressionTable table;
  for (const Function& function : all_functions()) {
    if (function.name.front() < 'a' || function.name == "||" || function.name == "in") continue;
    std::string arguments;
    // The size of a decimal is part of its type, and so cannot be null.
    const char* const later = function.name == "decimal" ? ", 1" : ", null";
    for (size_t i = 0; i < function.parameters.size(); ++i) arguments += i == 0 ? "null" : later;
    INFO(function.name);
    CHECK(table.run(std::string(function.name) + "(" + arguments + ")") != "!");
  }
}

TEST_CASE("the reference lists every function and operator") {
  std::ifstream file(source_folder() / "docs/reference/expressions.md");
  std::string page(std::istreambuf_iterator<char>(file), {});
  std::erase(page, '\\');  // a table escapes the bars of ||
  for (const Function& function : all_functions()) {
    const std::string start = "`" + std::string(function.name);
    INFO(function.name);
    CHECK((page.find(start + "(") != std::string::npos || page.find(start + "`") != std::string::npos));
  }
}

}  // namespace tenon::test
