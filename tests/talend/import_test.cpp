#include <fmt/format.h>

#include <map>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/talend/item_builder.hpp"
#include "tools/talend/library.hpp"

namespace tenon::test {
namespace {

/// A Talend job, and a folder to import and run it in.
struct Studio : Folder, ItemBuilder {
  [[nodiscard]] Outcome import_job() const {
    write("job_0.1.item", xml());
    return shell(*this, "rm -f *.toml && tenon import job_0.1.item");
  }

  [[nodiscard]] Outcome run_job(const std::string& flags = "") const {
    return shell(*this, "tenon run job.toml " + flags);
  }

  /// The file `out.csv`, after an import and a run that must both succeed.
  [[nodiscard]] std::string result(const std::string& flags = "") const {
    const Outcome imported = import_job();
    INFO(imported.err << toml());
    REQUIRE(imported.status == 0);
    const Outcome ran = run_job(flags);
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    return read("out.csv").value_or("no file");
  }

  [[nodiscard]] std::string toml() const { return read("job.tMap_1.toml").value_or(""); }

  void check_lists(const std::string& message) const {
    const Outcome imported = import_job();
    CHECK(imported.status == 1);
    CHECK_THAT(imported.err, ContainsSubstring("untranslated: " + message));
    CHECK_THAT(toml(), ContainsSubstring("# untranslated: " + message));
    const Outcome ran = run_job();
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, ContainsSubstring("untranslated: the import left parts out"));
  }
};

/// One row `r` with a value of each type, and a lookup `l` that it misses.
struct OneRow : Studio {
  OneRow() {
    inputs = {{"r",
               {{"s"},
                {"empty"},
                {"i", "Integer"},
                {"none", "Integer"},
                {"n", "Long"},
                {"x", "Double"},
                {"f", "Float"},
                {"d", "BigDecimal"},
                {"day", "Date"},
                {"never", "Date"},
                {"yes", "Boolean"},
                {"c", "Character"}}},
              {"l", {{"key", "String", "r.s"}, {"s"}, {"count", "Integer!"}}}};
    context = {{"rate", "Integer", "3"}, {"since", "Date", "2024-03-01 00:00:00"}, {"label", "String", "\"x\""}};
    write("r.csv", "Ab-cd;;007;;9;2.50;1;10.255;03/03/2024;;true;q\n");
    write("l.csv", "other;text;1\n");
  }
};

struct Example {
  const char* java;
  const char* type;
  const char* written;
};

TEST_CASE("imported expressions give what Java gives", "[talend]") {
  const Example examples[] = {
      {"r.i", "Integer", "7"},
      {"r.f", "Float", "1.0"},
      {"r.x", "Double", "2.5"},
      {"", "Integer!", "0"},
      {"-r.i / 2 + r.i % 4 * (1 - 3)", "Integer", "-9"},
      {"r.i - (2 - 1) - -1", "Integer", "7"},
      {"1 / 4.0 + r.i / 2", "Double", "3.25"},
      {"(double) r.i / 2", "Double", "3.5"},
      {"(int) -r.x + 010 + 0x1F + (1 << 3)", "Integer", "45"},
      {"r.yes ? 1 : 2.5", "Double", "1.0"},
      {"1 + 2 + \"a\" + 1 + 2 + 1e1 + 'c' + r.yes", "String", "3a1210.0ctrue"},
      {"r.empty + r.none + l.s + l.count", "String", "nullnull0"},
      {"r.empty == null", "Boolean", "false"},
      {"r.empty.equals(\"\") && l.s == null && !\"\".equals(l.s)", "Boolean", "true"},
      {"(l.s == null ? \"none\" : l.s) + \"!\"", "String", "none!"},
      {"Relational.ISNULL(StringHandling.UPCASE(l.s))", "Boolean", "true"},
      {"StringHandling.LEN(l.s) * 10 + StringHandling.LEN(r.empty)", "Integer", "-10"},
      {"r.s /* a */ .toUpperCase() // b\n .substring(1, 4)", "String", "B-C"},
      {R"("\101\u0042\\d`" + r.s.charAt(1))", "String", "AB\\d`b"},
      {"r.s.split(\"-\")[1] + StringHandling.INDEX(r.s, \"b\")", "String", "cd1"},
      {"StringHandling.SUBSTR(r.s, 2, 2) + StringHandling.SUBSTR(r.s, -2, 1) + StringHandling.SUBSTR(r.s, 0, 1)",
       "String", "b-cA"},
      {R"j(StringHandling.CHANGE(r.s, "(\\w)-", "$1$1"))j", "String", "Abbcd"},
      {R"(String.format("%s/%04d/%04d", r.s, r.i, -r.i))", "String", "Ab-cd/0007/-007"},
      {"Math.round(-r.x)", "Long", "-2"},
      {"r.d.add(java.math.BigDecimal.ONE).setScale(2, RoundingMode.HALF_UP)", "BigDecimal", "11.26"},
      {"r.d.divide(new BigDecimal(-3), 2, BigDecimal.ROUND_HALF_UP)", "BigDecimal", "-3.42"},
      {R"(new BigDecimal("1.0").equals(new BigDecimal("1.00")))", "Boolean", "false"},
      {R"(TalendDate.getPartOfDate("MONTH", r.day) * 10 + TalendDate.getPartOfDate("DAY_OF_WEEK", r.day))", "Integer",
       "21"},
      {R"(TalendDate.addDate(r.day, -3, "dd"))", "Date", "29/02/2024"},
      {R"(TalendDate.diffDate(r.day, context.since, "dd") * context.rate)", "Long", "6"},
      {R"(TalendDate.diffDate(r.day, TalendDate.parseDate("yyyyMMdd", "20231231"), "yyyy"))", "Long", "1"},
      {"TalendDate.compareDate(r.never, r.day) * 10 + TalendDate.compareDate(r.day, r.never)", "Integer", "-9"},
      {R"(TalendDate.formatDate("yyyy HH", TalendDate.getCurrentDate()) + context.label)", "String", "2027 03x"},
      {R"(new java.text.SimpleDateFormat("yyyy-MM").format(r.day);)", "String", "2024-03"},
      {R"(TalendDate.getDate("CCYY-MM-DD hh:mm"))", "String", "2027-01-02 03:00"},
      {"TalendDate.getLastDayOfMonth(TalendDate.getFirstDayOfMonth(r.day))", "Date", "31/03/2024"},
      {R"(TalendDate.diffDateFloor(r.day, TalendDate.parseDate("yyyyMMdd", "20200304"), "yyyy"))", "Integer", "3"},
      {"r.day.getYear() * 100 + r.day.getMonth() * 10 + r.day.getDay()", "Integer", "12420"},
      {R"(r.s.compareTo("B") < 0 && r.empty.compareTo(r.s) < 0 && r.s.compareTo("Ab-cd") == 0)", "Boolean", "true"},
      {R"(StringUtils.isBlank(l.s) && org.apache.commons.lang3.StringUtils.isNotEmpty(r.s))", "Boolean", "true"},
      {R"(StringUtils.leftPad(r.empty, 2, "0") + StringUtils.rightPad(r.s, 6, '.') + StringUtils.leftPad(l.s, 2, "0"))",
       "String", "00Ab-cd.null"},
      {R"(StringUtils.substringAfter(r.s, "-") + StringUtils.substringBefore(r.s, "-") + StringUtils.trimToNull(" "))",
       "String", "cdAbnull"},
      {R"(StringUtils.capitalize(StringUtils.defaultIfEmpty(r.empty, "none")))", "String", "None"},
      {R"(StringHandling.LPAD(r.s, 6, "*") + StringHandling.LPAD(r.empty, 2) + StringHandling.COUNT(r.s, "-"))",
       "String", "*Ab-cdnull1"},
      {R"(Numeric.sequence("s", (Integer) globalMap.get("top") + 1, 5))", "Integer", "42"},
      {R"(Numeric.sequence("s", 3, 2) * 10 + Numeric.sequence("s", 9, 2))", "Integer", "35"},
      {R"(r.n.equals(9) || r.i.equals("7") || r.s.equals(null))", "Boolean", "false"},
      {R"(new SimpleDateFormat("MMMM", java.util.Locale.ENGLISH).format(r.day))", "String", "March"},
      {"l != null && !(r == null)", "Boolean", "true"},
      {R"((r.yes ? "a" : "b") == "a" && (r.yes ? "" : "b") != "b")", "Boolean", "true"},
      {R"(TalendString.unionString("|", r.s, r.empty, l.s, r.i))", "String", "Ab-cd||null|7"},
      {R"(TypeConvert.String2BigDecimal("1.50") + "" + TypeConvert.String2Long(l.s) + TypeConvert.String2Float("2"))",
       "String", "1.50null2.0"},
      {R"(TypeConvert.Date2String(TypeConvert.String2Date("1/2/2024", "d/M/yyyy"), "yyyyMMdd"))", "String", "20240201"},
      {R"("" + TypeConvert.Date2String(TypeConvert.String2Date(" ", "d/M/yyyy"), "yyyyMMdd"))", "String", "null"},
      {R"(TypeConvert.Integer2String(r.none) + TypeConvert.BigDecimal2Integer(r.d))", "String", "null10"},
      {R"(TalendDate.compareDate(r.day, context.since, "yyyy-MM") * 10 + TalendDate.compareDate(r.day, r.never, "MM"))",
       "Integer", "1"},
      {R"(TalendDate.compareDate(context.since, r.day, "dd") + TalendDate.compareDate(r.never, r.day, "dd"))",
       "Integer", "-2"},
      {R"(TalendDate.formatDateLocale("MMM", TalendDate.parseDateLocale("d MMMM yyyy", "9 June 2024", "EN"), "en"))",
       "String", "Jun"},
      {R"(TalendDate.getPartOfDate("DAY_OF_WEEK_IN_MONTH", TalendDate.addDate(r.day, 5, "dd")))", "Integer", "2"},
      {"new Date(System.currentTimeMillis() - 86400000L)", "Date", "01/01/2027"},
      {"new Date(61000L).getSeconds()", "Integer", "1"},
      {R"(Double.isNaN(Double.parseDouble("NaN")) && !r.x.isNaN())", "Boolean", "true"},
      {R"(Mathematical.DIV(-7, 2) + " " + Mathematical.SDIV(7, 2) + " " + Mathematical.MOD(-r.x, 2))", "String",
       "-3 3 -0.5"},
      {R"(Mathematical.SADD("1", "2.5") + Mathematical.SMUL("2", "3") + Short.valueOf("1"))", "Double", "10.5"},
  };
  for (const Example& example : examples) {
    INFO(example.java);
    OneRow job;
    job.outputs = {{"out", {{"v", example.type, example.java}}}};
    const std::string written = job.result("--now 2027-01-02T03:00:00Z --set top=41");
    CHECK(written == example.written + std::string("\n"));
  }
}

TEST_CASE("every rule of the Java library gives a job that type-checks", "[talend]") {
  const std::map<std::string, std::string> samples{
      {"String", "r.s"},      {"char", "r.c"},        {"int", "r.i"},       {"long", "r.n"},   {"float", "r.f"},
      {"double", "r.x"},      {"BigDecimal", "r.d"},  {"boolean", "r.yes"}, {"Date", "r.day"}, {"epoch", "r.day"},
      {"any", "r.x"},         {"same", "r.x"},        {"text", "r.x"},      {"letter", "r.c"}, {"regex", "\"a\""},
      {"separator", "\"a\""}, {"pattern", "\"yyyy\""}};
  OneRow job;
  job.outputs = {{"out"}};
  for (const talend::Rule& rule : talend::library()) {
    if (rule.result == talend::JavaType::object) continue;  // a rounding mode is no value
    std::string java(rule.signature);
    std::vector<std::string> arguments;
    const size_t open = java.find('(');
    for (size_t at = open + 1, end = 0; open != java.npos && at + 1 < java.size(); at = end + 2) {
      end = java.find_first_of(",)", at);
      const std::string word = java.substr(at, end - at);
      arguments.push_back(word[0] == '\'' ? '"' + word.substr(1, word.size() - 2) + '"' : samples.at(word));
    }
    java = java.substr(0, open);
    if (java == ".split[]") continue;
    const bool is_method = java[0] == '.';
    if (is_method) java.insert(0, arguments[0]);
    for (size_t i = is_method ? 1 : 0; i < arguments.size(); ++i)
      java += (i == (is_method ? 1 : 0) ? "(" : ",") + arguments[i];
    if (open != java.npos) java += arguments.size() == (is_method ? 1 : 0) ? "()" : ")";
    auto& columns = job.outputs[0].columns;
    columns.push_back({fmt::format("c{}", columns.size()), std::string(talend::java_name(rule.result)), java});
  }
  const Outcome imported = job.import_job();
  INFO(imported.err);
  CHECK(imported.status == 0);
}

TEST_CASE("Java that has no translation is listed, and its job refuses to run", "[talend]") {
  const std::pair<std::string, std::string> refusals[] = {
      {"Mine.check(r.s, 1)", "tenon has no translation of Mine.check(String, Integer)"},
      {"r.s == \"a\" ? r.s : null", "Java's == asks whether two Strings are one object"},
      {R"("" + r.n.equals(globalMap.get("n")))", "tenon has no translation of .equals(Long, Object)"},
      {R"(TalendDate.formatDateLocale("MMM", r.day, "fr"))", "tenon has no translation of TalendDate.formatDateLocale"},
      {"r.i", "it gives Integer where String is needed"},
      {"r.nope", R"("r" has no column "nope")"},
      {"\"\" + r.day", "Java's own text for a Date"},
      {"r.s +", "expected a name or a value at the end"},
      {"\"open\\", "expected one of Java's escapes"},
      {"\"\" + r.i++", "++ and --"},
      {R"j(r.s.replaceAll("(?=a)", ""))j", "in tenon"},
      {R"(r.s.split(".")[0])", "split is translated only"},
      {R"(TalendDate.formatDate("ss.S", r.day))", R"(in "ss.S", Java's S)"},
      {R"(r.yes ? "" + Numeric.sequence("s", 1, 1) : "")", "a sequence that only some rows reach"},
      {R"("" + Numeric.sequence("s", r.i, 1))", "a sequence needs a start"},
      {R"("" + Numeric.sequence("s", 1, 1) + Numeric.sequence("s", 1, 2))", "the sequence is also used in this tMap"},
      {std::string(100'000, '('), "it is more than 400 levels deep"},
  };
  for (const auto& [java, reason] : refusals) {
    OneRow job;
    job.outputs = {{"out", {{"v", "String", java}}}};
    job.check_lists("output out, column v: " + reason);
    CHECK(shell(job, "sed -i '/^untranslated =/d' *.toml && tenon run job.toml").status == 2);
    CHECK_FALSE(job.read("out.csv"));
  }
}

TEST_CASE("settings that have no translation are listed", "[talend]") {
  OneRow job;
  job.inputs[0].settings = {{"RANDOM", "true"}, {"FIELDSEPARATOR", "\"\""}};
  job.inputs[1].attributes = {{"lookupMode", "RELOAD"}};
  job.inputs[1].settings = {{"FILENAME", R"("out.csv")"}};
  job.vars = {{"total", "Integer", "Var.total + 1"}};
  job.outputs = {{.name = "out", .columns = {{"v", "String", "r.s"}}, .settings = {{"SPLIT", "true"}}}};
  for (const char* place : {"r_end, RANDOM", "r_end, FIELDSEPARATOR", "lookup l", "Var total", "out_end, SPLIT"}) {
    job.check_lists(place);
  }
}

/// Orders with a lookup of prices, in which a key comes twice, one is empty and one has a space.
struct Orders : Studio {
  Orders() {
    inputs = {{.name = "o", .columns = {{"id", "Integer"}, {"item"}}, .settings = {{"HEADER", "1"}}},
              {"p", {{"item", "String", "o.item"}, {"price", "BigDecimal"}, {"low", "Integer"}, {"high", "Integer"}}}};
    outputs = {{"out", {{"id", "Integer", "o.id"}, {"price", "BigDecimal", "p.price", {{"precision", "1"}}}}}};
    write("o.csv", "a title\n1;pen\n2;\n3;ink\nx;bad\n4;\"cap\n");
    write("p.csv", "pen;1;0;2\npen;2.25;2;9\n;3;0;9\nink ;4;0;3\n\"cap;5;4;5\n");
  }
};

TEST_CASE("an imported lookup matches as Talend's does", "[talend]") {
  Orders job;
  CHECK(job.result() == "1;2.3\n2;3.0\n3;\n4;5.0\n");
  CHECK_THAT(job.read("job.tMap_1_malformed.csv").value(), ContainsSubstring("x;bad"));
  job.inputs[1].attributes = {{"matchingMode", "FIRST_MATCH"}, {"innerJoin", "true"}};
  CHECK(job.result() == "1;1.0\n2;3.0\n4;5.0\n");
  job.inputs[1].attributes = {{"matchingMode", "ALL_MATCHES"}};
  job.inputs[1].settings = {{"TRIMALL", "true"}};
  CHECK(job.result() == "1;1.0\n1;2.3\n2;3.0\n3;4.0\n4;5.0\n");
  job.inputs[0].settings.emplace_back("DIE_ON_ERROR", "true");
  REQUIRE(job.import_job().status == 0);
  CHECK(job.run_job().status == 1);
}

TEST_CASE("a row that cannot be read is dropped, even for a column that is not used", "[talend]") {
  Orders job;
  job.outputs[0].columns = {{"item", "String", "o.item"}};
  CHECK(job.result().find("bad") == std::string::npos);
}

TEST_CASE("rows that Talend keeps and tenon does not are noted, and then counted", "[talend]") {
  Studio job;
  job.inputs = {{"r", {{"a"}, {"b"}}}, {"l", {{"a", "String", "r.a"}, {"b"}}}};
  job.outputs = {{"out", {{"b", "String", "l.b"}}}};
  for (const char* file : {"r.csv", "l.csv"}) job.write(file, "x;y\n;\nshort\n");
  const std::string remarks = job.import_job().err;
  for (const std::string input : {"r_end", "l_end"}) {
    CHECK_THAT(remarks, ContainsSubstring(input + ": a row with too few or too many fields is malformed"));
    CHECK_THAT(remarks, ContainsSubstring(input + ": a line that is empty or nothing but delimiters is only counted"));
  }
  const std::string ledger = job.run_job().err;
  CHECK_THAT(ledger, ContainsSubstring("main: 2 rows read (1 delivered, 1 malformed), 1 blank line"));
  CHECK_THAT(ledger, ContainsSubstring("lookup l: 2 rows (1 malformed), 1 blank line"));
}

TEST_CASE("a filter that tests an interval becomes a range", "[talend]") {
  Orders job;
  job.inputs[1].filter = "!(o.id < p.low) && p.high > o.id";
  CHECK(job.result() == "1;1.0\n2;3.0\n3;\n4;5.0\n");
  CHECK_THAT(job.toml(), ContainsSubstring(R"(range = { at = "o.id", from = "low", until = "high" })"));
  CHECK_THAT(job.toml(), ContainsSubstring("# note: lookup p, filter: tenon chooses among the rows that pass"));
}

TEST_CASE("imported outputs route rows as Talend's do", "[talend]") {
  Orders job;
  job.inputs[0].filter = "o.id != 4";
  job.inputs[1].attributes = {{"innerJoin", "true"}};
  job.vars = {{"twice", "Integer", "o.id * 2"}};
  job.outputs[0].filter = "Var.twice < 3";
  job.outputs.push_back({"lost", {{"text", "String", "o.id + p.item"}}, {{"rejectInnerJoin", "true"}}});
  job.outputs.push_back({.name = "rest",
                         .columns = {{"id", "Integer", "o.id"}, {"twice", "Integer", "Var.twice"}},
                         .attributes = {{"reject", "true"}},
                         .kind = "tLogRow"});
  CHECK(job.result() == "1;2.3\n");
  CHECK(job.read("lost.csv").value() == "3null\n");
  CHECK(job.run_job().out == "2|4\n");
}

TEST_CASE("the uses of one sequence in a tMap take turns", "[talend]") {
  Orders job;
  const Studio::Column next{"n", "Integer", R"(Numeric.sequence("s", 10, 5))"};
  job.outputs = {{"out", {next}}, {"other", {next}}};
  CHECK(job.result() == "10\n20\n30\n40\n");
  CHECK(job.read("other.csv").value() == "15\n25\n35\n45\n");
  job.outputs[0].filter = "o.id > 2";
  job.check_lists("output other, column n: the sequence is also used in this tMap for other rows");
}

TEST_CASE("a sequence in a Var counts the rows that Talend evaluates it for", "[talend]") {
  Orders job;
  job.write("o.csv", "a title\n1;pen\n3;ink\n2;\n");
  job.vars = {{"n", "Integer", R"(Numeric.sequence("s", 1, 1))"}, {"twice", "Integer", "Var.n * 2"}};
  job.outputs = {{"out", {{"id", "Integer", "o.id"}, {"n", "Integer", "Var.twice"}}}};
  job.inputs[1].attributes = {{"innerJoin", "true"}};
  CHECK(job.result() == "1;2\n2;6\n");
  job.inputs[1].attributes = {{"matchingMode", "ALL_MATCHES"}};
  job.inputs[0].filter = "o.id != 3";
  CHECK(job.result() == "1;2\n1;4\n2;6\n");
  job.outputs[0].filter = "o.id > 1";
  job.check_lists("Var n: tenon cannot count the rows that get here");
}

TEST_CASE("a tJoin copies main columns by position", "[talend]") {
  Orders job;
  job.mapper = "tJoin";
  job.mapper_xml = Studio::setting("USE_INNER_JOIN", "true") + Studio::setting("USE_LOOKUP_COLS", "true") +
                   Studio::setting("JOIN_KEY", "", {{"INPUT_COLUMN", "item"}, {"LOOKUP_COLUMN", "p.item"}}) +
                   Studio::setting("LOOKUP_COLS", "", {{"OUTPUT_COLUMN", "cost"}, {"LOOKUP_COLUMN", "p.price"}});
  job.outputs = {{"out", {{"number", "Integer"}, {"cost", "BigDecimal"}}}, {"REJECT", {{"number", "Integer"}}}};
  CHECK(job.result() == "1;2.25\n2;3\n4;5\n");
  CHECK(job.read("REJECT.csv").value() == "3\n");
  job.inputs[1].columns[0].name = "renamed";
  job.check_lists(R"(lookup p: it has no column "p.item")");
}

TEST_CASE("other neighbours become path params with their schemas", "[talend]") {
  Studio job;
  job.inputs = {{.name = "in", .columns = {{"day", "Date"}, {"n", "Integer"}}, .kind = "tFileInputXML"}};
  job.outputs = {
      {.name = "out", .columns = {{"day", "Date", "in.day"}, {"half", "Integer", "in.n / 2"}}, .kind = "tSortRow"}};
  job.write("dump.csv", "n,day\n5,2024-03-01 12:30:00\n");
  CHECK(job.import_job().status == 1);
  CHECK(shell(job, "tenon run job.tMap_1.toml --set in_path=dump.csv --set out_path=out.csv").status == 0);
  CHECK(job.read("out.csv").value() == "day,half\n2024-03-01 12:30:00,2\n");
}

TEST_CASE("a delimited file keeps its path, dialect and defaults", "[talend]") {
  Studio job;
  job.context = {{"folder", "Directory", "data/"}};
  job.inputs = {{.name = "r",
                 .columns = {{"name"}, {"n", "Integer", "", {{"defaultValue", "9"}}}, {"must", "Integer!"}},
                 .settings = {{"FILENAME", R"(context.folder + "${a}" + ".txt")"},
                              {"FIELDSEPARATOR", R"("\t")"},
                              {"CSV_OPTION", "true"},
                              {"TEXT_ENCLOSURE", R"(""")"}}}};
  job.outputs = {{.name = "out",
                  .columns = {{"name", "String", "r.name"}, {"n", "Integer", "r.n"}},
                  .settings = {{"INCLUDEHEADER", "true"}, {"ENCODING", "\"UTF-8\""}, {"ROWSEPARATOR", R"("\r\n")"}}}};
  job.write("data/${a}.txt", "\"\xA4\t1\"\t\t1\ndropped\t1\t\n");
  CHECK(job.result() == "name;n\r\n€\t1;9\r\n");
}

TEST_CASE("an import copies no password", "[talend]") {
  OneRow job;
  job.context = {{"login", "Password", "hunter2"}, {"db_Pwd", "String", "hunter2"}, {"unused", "String", "hunter2"}};
  job.inputs[0].settings = {{"PASS", "\"hunter2\""}};
  job.outputs = {{"out", {{"v", "String", "context.login + context.db_Pwd"}}}};
  CHECK(job.result("--set login=a --set db_Pwd=b") == "ab\n");
  CHECK((job.toml() + job.import_job().err).find("hunter2") == std::string::npos);
  CHECK(job.run_job().status == 2);
}

TEST_CASE("names from Talend stay names", "[talend]") {
  OneRow job;
  job.mapper_name = "../up\n[main]";
  job.inputs[0].columns[2].name = "i'\" = `";
  job.outputs = {{.name = "../${env.HOME}\n[x]",
                  .columns = {{"a` as `b", "String", R"("\" + r.s + '\n" + r.s)"}},
                  .kind = "tSortRow\n[x]"}};
  job.write("job.item", job.xml());
  const Outcome outcome =
      shell(job, "tenon import job.item -o in; cp *.csv in && tenon run in/job.*.toml && ls in && cat in/job*HOME*");
  INFO(outcome.err);
  CHECK_THAT(outcome.out, ContainsSubstring("job.___up__main_.toml\n"));
  CHECK_THAT(outcome.out, ContainsSubstring("a` as `b\n\"\"\" + r.s + '\nAb-cd\"\n"));
}

TEST_CASE("an import refuses other files, and replaces none", "[talend]") {
  const Orders job;
  job.write("job.item", job.xml());
  job.write("routine.item", "package routines;\n");
  job.write("empty.item", "<ProcessType/>");
  job.write("job.tMap_1.toml", "mended");
  const std::pair<std::string, std::string> refusals[] = {{"job", "exists already"},
                                                          {"routine", "is not XML"},
                                                          {"empty", "no active component"},
                                                          {"absent", "cannot read"}};
  for (const auto& [name, message] : refusals) {
    const Outcome outcome = shell(job, "tenon import " + name + ".item");
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
  }
  CHECK(job.toml() == "mended");
}

}  // namespace
}  // namespace tenon::test
