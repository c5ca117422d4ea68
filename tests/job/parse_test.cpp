#include "core/job/job.hpp"
#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

constexpr const char* kMain = "[main]\npath = 'm.csv'\n";
constexpr const char* kOutput = "[[output]]\nname = 'o'\npath = 'o.csv'\n";

/// A job with `lines` from line 6, which is in its lookup.
std::string with_lookup(const std::string& lines) {
  return kMain + ("[[lookup]]\nname = 'l'\npath = 'l.csv'\n" + lines + "\n") + kOutput;
}

/// A job with `lines` from line 6, which is in its output.
std::string with_output(const std::string& lines) { return kMain + (kOutput + lines); }

std::string refusal(const std::string& text, const JobContext& context = {}) {
  try {
    static_cast<void>(parse_job(text, context));
  } catch (const JobError& error) {
    return error.what();
  }
  return "(accepted)";
}

TEST_CASE("a near miss of a param that would keep its default is refused", "[job]") {
  const std::string job =
      "params = { run_date = 1, day1 = 1 } # not rundate\n" + with_output("where = 'params.day2 > 0'");
  for (const char* slip : {"rundate", "run_dat", "RUN_DATE", "params.run_date"}) {
    CHECK_THAT(refusal(job, {.params = {{slip, "2"}}}), ContainsSubstring(R"(Did you mean "run_date"?)"));
  }
  CHECK_THAT(refusal(job, {.params = {{"day", "2"}}}), ContainsSubstring(R"(Did you mean "day1"?)"));
  CHECK(refusal(job, {.params = {{"day2", "2"}}}) == "(accepted)");
  CHECK(refusal(job, {.params = {{"run_dates", "2"}, {"run_date", "2"}}}) == "(accepted)");
}

TEST_CASE("a job that is nested too deeply is refused", "[job]") {
  const auto many = [](std::string_view piece) {
    std::string text;
    for (int i = 0; i < 30'000; ++i) text += piece;
    return text;
  };
  for (const std::string& line :
       {many("a.") + "a = 1", many("'a' . \"#\".") + "a = 1", "[" + many("a.") + "a]", "[[" + many("a.") + "a]]",
        "a = { b = '''x'''', " + many("a.") + "a = 1 }", "a = " + many("{ a = "), "a = " + many("[")}) {
    CHECK_THAT(refusal("# it's\n" + line), ContainsSubstring("job.toml:2: this is more than 16 levels deep"));
  }
  for (const char* fence : {"'", "\"", "'''", R"(""")"}) {
    CHECK(refusal(with_output("where = " + (fence + many("[.")) + fence + " # " + many("{."))) == "(accepted)");
  }
}

constexpr const char* kEverySetting = R"toml([params]
day = 2027-01-02
exact = true
limit = 7
rate = 1.50
region = 'say "north"'

[main]
name = "o"
path = ["a.csv", "costs-$${x}.csv"]
format = "csv"
delimiter = "\t"
quote = "'"
skip = 2
header = false
names = ["a", "b c"]
null = ['\N', "NA"]
encoding = "latin1"
decimal_mark = ","
zone = "UTC"
types = { z = "int", "b c" = "date(M/d/yyyy)" }
where = "o.a != \"it's\"\n\u0001"

[[lookup]]
name = "p"
path = "p.csv"
store = "kept"
quote = false
malformed = "skip"
key = { z = "o.z", a = "o.a" }
compare = "ignore_case"
nulls_match = true
range = { at = "o.t", from = "lo", through = "hi" }
condition = "p.a > 1"
order_by = ["a desc"]
join = "full"
match = "last"
max_missed = "2.5%"
plan = "partitioned"

[[lookup]]
name = "q"
database = "postgresql://reader:${env.PASSWORD}@localhost/shop"
query = "select * from q where day = ${day}"
join = "cross"
max_missed = 100

[vars]
z = "a + 1"
a = "2"

[[output]]
name = "rest"
path = "-"
line_end = "\r\n"
catch = ["unmatched", "error"]
where = "z > 2"
columns = ["o.*", "z as y"]
distinct = ["y"]
min_rows = 1
max_rows = 5
)toml";

TEST_CASE("a job with every setting prints as it was written", "[job]") {
  CHECK(to_toml(parse_job(kEverySetting, {})) == kEverySetting);
}

TEST_CASE("settings reach the job, in the order written", "[job]") {
  const Job job = parse_job(kEverySetting, {.file = "jobs/daily.toml"});
  CHECK(job.folder == "jobs");
  CHECK(job.main.paths[1] == "costs-${x}.csv");
  CHECK(job.lookups[0].key == Pairs{{"z", "o.z"}, {"a", "o.a"}});
  CHECK(job.lookups[0].range->inclusive);
  CHECK(job.lookups[0].max_missed->percent);
  CHECK(job.lookups[1].match == Match::all);
  CHECK(job.vars == Pairs{{"z", "a + 1"}, {"a", "2"}});
  CHECK(job.outputs[0].catches == std::vector{Fate::unmatched, Fate::error});
  CHECK(parse_job(with_lookup("condition = 'true'\nmatch = 'unique'"), {}).lookups[0].match == Match::last);
}

TEST_CASE("a decimal param keeps its digits and places", "[job]") {
  const Job job = parse_job("params = { '\u00e9' = 1, p = 12_345_678_901_234_567_890.10 }\n" + with_output(""), {});
  CHECK(job.params.at("p").text == "12345678901234567890.10");
  CHECK(job.params.at("p").type == "decimal");
}

TEST_CASE("params and the environment fill in paths", "[job]") {
  const std::string text =
      "params = { n = 1 }\n[main]\npath = '${env.DATA}/${n}-${extra}.csv'\n" + std::string(kOutput);
  JobContext context{.params = {{"n", "2"}, {"extra", "${n}"}}};
  CHECK_THAT(refusal(text, context), ContainsSubstring("job.toml:3: path: the environment variable \"DATA\""));

  context.environment = [](const std::string& name) { return "from-" + name; };
  const Job job = parse_job(text, context);
  CHECK(job.main.paths[0] == "from-DATA/2-${n}.csv");
  CHECK(job.params.at("n").type == "int");

  context.params = {{"n", "two"}, {"extra", "x"}};
  CHECK_THAT(refusal(text, context), ContainsSubstring("param \"n\": \"two\" is not of the type"));
  context.params = {{"extras", "x"}};
  CHECK_THAT(refusal(text, context), ContainsSubstring("Did you mean \"extras\"?"));
}

TEST_CASE("a wrong setting is refused with its line and the remedy", "[job]") {
  const Pairs refusals = {
      {"[main\n", "job.toml:1:6: this is not valid TOML"},
      {with_output("[outputs]"), "job.toml:6: outputs: unknown setting. Did you mean \"output\"?"},
      {with_output("colums = ['a']"), "job.toml:6: colums: unknown setting. Did you mean \"columns\"?"},
      {with_output("skip = 1"), "job.toml:6: skip: unknown setting"},
      {with_output("thousands_mark = ','"), "job.toml:6: thousands_mark: unknown setting"},
      {with_output("zone = 'UTC'"), "job.toml:6: zone: unknown setting"},
      {with_output("catch = 'delivered'"), "job.toml:6: catch: unknown value \"delivered\""},
      {with_output("columns = []"), "this list is empty"},
      {with_output("columns = [\n'a',\n3]"), "job.toml:8: columns: expected text in quotes, not 3"},
      {with_lookup("key = { customer.id = 'o.id' }"), "If \"customer.id\" is one name, put it in quotes."},
      {with_output("min_rows = 2\nmax_rows = 1"), "min_rows is more than max_rows"},
      {with_output("max_rows = -1"), "expected a whole number, 0 or more, not -1"},
      {with_output("header = 'no'"), "expected true or false, not \"no\""},
      {with_output("quote = '::'"), "expected one ASCII character"},
      {with_output("where = ''"), "this is empty"},
      {with_lookup("join = 'iner'"), "job.toml:6: join: unknown value \"iner\". Did you mean \"inner\"?"},
      {with_lookup("key = 'k'"), "job.toml:6: key: expected a table"},
      {with_lookup("types = { a = 'decimel' }"), "job.toml:6: a: "},
      {with_lookup("zone = 'Nowhere/Land'"), "job.toml:6: zone: "},
      {with_lookup("range = { at = 'a', form = 'b' }"), "Did you mean \"from\"?"},
      {with_lookup("range = { at = 'a', until = 'b', through = 'b' }"), "not both"},
      {with_lookup("max_missed = '101%'"), "job.toml:6: max_missed: expected a count"},
      {with_lookup("max_missed = '5'"), "job.toml:6: max_missed: expected a count"},
      {with_lookup("store = '${'"), "no closing }"},
      {with_output("[lookup]"), "start each one with [[lookup]]"},
      {with_output("[[lookup]]"), "job.toml:6: lookup: this needs a name"},
      {"[main]\nmalformed = 'skip'", "catch = \"malformed\""},
  };
  for (const auto& [text, message] : refusals) CHECK_THAT(refusal(text), ContainsSubstring(message));
}

TEST_CASE("settings that cannot go together are refused", "[job]") {
  const Pairs refusals = {
      {kOutput, "no [main] section"},
      {kMain, "no [[output]]"},
      {"[main]\n" + std::string(kOutput), "main flow \"main\": it needs a path"},
      {"[main]\npath = ['-', '-']\n" + std::string(kOutput), "can be read only once"},
      {with_lookup(""), "job.toml: lookup \"l\": it has no key, range or condition"},
      {with_lookup("join = 'cross'\nkey = { a = 'a' }"), "a cross join has no key"},
      {with_lookup("join = 'cross'\nmatch = 'first'"), "match can only be \"all\""},
      {with_lookup("range = { from = 'a' }"), "its range needs at"},
      {with_lookup("range = { at = 'a' }"), "its range needs from, until or through"},
      {with_lookup("header = false"), "`header = false` needs `names`"},
      {with_lookup("database = 'odbc:x'"), "database needs a query"},
      {with_output("[[lookup]]\nname = 'main'"), "the name is used twice"},
      {with_output("[[lookup]]\nname = 'params'"), "expressions reserve this name"},
      {with_output("[vars]\n_row = '1'"), "names that start with _ are reserved"},
      {with_output(kOutput), "output \"o\": the name is used twice"},
      {with_output("delimiter = '\"'"), "delimiter and quote must differ"},
      {with_output("quote = ' '"), "quote cannot be a space"},
  };
  for (const auto& [text, message] : refusals) CHECK_THAT(refusal(text), ContainsSubstring(message));
}

}  // namespace
}  // namespace tenon::test
