#include "tests/support/workbook.hpp"
#include "tests/talend/canvas.hpp"

namespace tenon::test {
namespace {

Canvas::Columns people() { return {{"id", "Integer"}, {"name"}}; }

/// A job that starts with `people.csv`.
struct PeopleJob : Folder, Canvas {
  PeopleJob() {
    file("tFileInputDelimited_1", "people.csv", people());
    write("people.csv", "1;Ann\n2;bo\n3;ANN\n;\"x,y\n5;\n");
  }

  /// Sends the rows through `component`, which is added already, to standard output.
  void through(const std::string& component) {
    add("tLogRow_1").flow("tFileInputDelimited_1", "in", component).flow(component, "out", "tLogRow_1");
  }

  [[nodiscard]] std::string result(const std::string& command = "tenon run job.toml") const {
    return result_in(*this, command);
  }
  void lists(const std::string& message) const { check_lists(*this, message); }
};

TEST_CASE("an import names every component, and fails for one that would have touched data", "[talend]") {
  PeopleJob job;
  job.file("tFileOutputDelimited_1", "out.csv").flow("tFileInputDelimited_1", "in", "tFileOutputDelimited_1");
  job.add("tPrejob_1")
      .add("tJava_1", {}, {{"CODE", R"(/* hi */ System.out.println("at " + TalendDate.getDate("hh"));)"}});
  job.add("tMysqlRollback_1").trigger("tFileInputDelimited_1", "SUBJOB_ERROR", "tMysqlRollback_1");
  job.add("tSortRow_9", {}, {{"ACTIVATE", "false"}});
  CHECK(job.result("tenon run job.toml && head -2 out.csv") == "1;Ann\n2;bo\n");
  const std::string list = job.read("job.toml").value();
  for (const char* line :
       {"#   tFileInputDelimited_1: tFileInputDelimited_1\n", "#   tFileOutputDelimited_1: tFileInputDelimited_1\n",
        "# left out: tPrejob_1: it only orders", "# left out: tJava_1: it only prints",
        "# left out: tMysqlRollback_1: it runs only after a failure"}) {
    CHECK_THAT(list, ContainsSubstring(line));
  }
  CHECK(list.find("tSortRow_9") == std::string::npos);

  const std::pair<std::string, std::string> losses[] = {{"tJava_2", "context.day = 1;"},
                                                        {"tJava_2", R"(System.out.println(new File("a").delete());)"},
                                                        {"tFileDelete_1", ""},
                                                        {"tMysqlRollback_2", ""},
                                                        {"myJoblet_1", ""}};
  for (const auto& [name, code] : losses) {
    job.variant().add(name, {}, {{"CODE", code}}).check_lists(job, name + ": it is left out");
  }
}

TEST_CASE("a condition, a loop or a reject flow that is not kept is listed", "[talend]") {
  PeopleJob job;
  job.add("tLogRow_1").flow("tFileInputDelimited_1", "in", "tLogRow_1").add("tPrejob_1");
  job.variant()
      .trigger("tPrejob_1", "RUN_IF", "tFileInputDelimited_1")
      .check_lists(job, "tFileInputDelimited_1: Talend ran it only on a condition");
  job.variant()
      .add("tFileList_1")
      .trigger("tFileList_1", "ITERATE", "tFileInputDelimited_1")
      .check_lists(job, "tFileInputDelimited_1: Talend ran it for each turn");
  job.add("tLogRow_2").flow("tFileInputDelimited_1", "bad", "tLogRow_2", {{"connectorName", "REJECT"}});
  job.lists("input bad: this flow has no translation");
}

TEST_CASE("a chain of tMaps passes rows on unchanged", "[talend]") {
  PeopleJob job;
  job.map("tMap_2", {{"mid", {{"n", "Integer"}, {"name"}}}},
          {"out", {{"text", "String", "mid.n + mid.name + (mid.name == null)"}}});
  job.map("tMap_1", {{"in", people()}},
          {"mid", {{"n", "Integer", "in.id > 4 ? null : in.id * 2"}, {"name", "String", "in.name"}}});
  job.add("tLogRow_1")
      .flow("tMap_2", "out", "tLogRow_1")
      .flow("tMap_1", "mid", "tMap_2")
      .flow("tFileInputDelimited_1", "in", "tMap_1");
  const std::string rows = "2Annfalse\n4bofalse\n6ANNfalse\n\"null\"\"x,yfalse\"\nnullfalse\n";
  CHECK(job.result("tenon run job.toml && test ! -e job.temp") == rows);
  CHECK(job.result("tenon run job.tMap_1.toml && tenon run job.tMap_2.toml") == rows);
}

TEST_CASE("subjobs run in Talend's order, and may append", "[talend]") {
  PeopleJob job;
  job.through("tReplicate_1");
  job.add("tReplicate_1", people());
  job.add("tPostjob_1").add("tPrejob_1");
  for (const std::string name : {"last", "second", "first", "third"}) {
    job.write(name + ".csv", name + "\n");
    job.file("tFileInputDelimited_" + name, name + ".csv", {{"word"}});
    job.file("tFileOutputDelimited_" + name, "log.csv", {}, {{"APPEND", "true"}, {"INCLUDEHEADER", "true"}});
    job.flow("tFileInputDelimited_" + name, name, "tFileOutputDelimited_" + name);
  }
  job.trigger("tPostjob_1", "COMPONENT_OK", "tFileInputDelimited_last");
  job.trigger("tPrejob_1", "COMPONENT_OK", "tFileInputDelimited_first");
  job.trigger("tFileInputDelimited_1", "SUBJOB_OK", "tFileInputDelimited_third");
  job.trigger("tLogRow_1", "COMPONENT_OK", "tFileInputDelimited_second");
  CHECK(job.result("tenon run job.toml >rows && cat log.csv") == "word\nfirst\nsecond\nthird\nlast\n");
}

TEST_CASE("a tFilterRow sends each row one way, and a null fails its tests", "[talend]") {
  PeopleJob job;
  const std::string lower = "$source == null? false : $source.toLowerCase().compareTo($target) $operator 0";
  job.add("tFilterRow_1", people(),
          {{"LOGICAL_OP", "&&"}, {"USE_ADVANCED", "true"}, {"ADVANCED_COND", "input_row.id < 5 // few"}},
          {{"CONDITIONS",
            {{"INPUT_COLUMN", "id"},
             {"FUNCTION", ""},
             {"OPERATOR", "!="},
             {"RVALUE", "1"},
             {"INPUT_COLUMN", "name"},
             {"FUNCTION", lower},
             {"OPERATOR", "<"},
             {"RVALUE", R"("b")"}}}});
  job.through("tFilterRow_1");
  job.file("tFileOutputDelimited_1", "rest.csv")
      .flow("tFilterRow_1", "rest", "tFileOutputDelimited_1", {{"connectorName", "REJECT"}});
  CHECK(job.result("tenon run job.toml && cat rest.csv") == "3|ANN\n1;Ann\n2;bo\n;\"x,y\n5;\n");
}

TEST_CASE("a tUniqRow keeps the first row of each key", "[talend]") {
  const bool heeds_case = GENERATE(false, true);
  PeopleJob job;
  job.write("people.csv", "1;Ann\n2;\n3;ANN\n4;\n5;Ann \n6;Ann\n");
  job.add(
      "tUniqRow_1", people(), {},
      {{"UNIQUE_KEY",
        {{"SCHEMA_COLUMN", "name"}, {"KEY_ATTRIBUTE", "true"}, {"CASE_SENSITIVE", heeds_case ? "true" : "false"}}}});
  job.through("tUniqRow_1");
  job.file("tFileOutputDelimited_1", "again.csv")
      .flow("tUniqRow_1", "again", "tFileOutputDelimited_1", {{"connectorName", "DUPLICATE"}});
  CHECK(job.result("tenon run job.toml && cat again.csv") ==
        (heeds_case ? "1|Ann\n2|\n3|ANN\n5|Ann \n4;\n6;Ann\n" : "1|Ann\n2|\n5|Ann \n3;ANN\n4;\n6;Ann\n"));
}

TEST_CASE("a tJavaRow is translated where it only assigns", "[talend]") {
  const auto with_code = [](PeopleJob& job, const std::string& code) {
    job.write("people.csv", "1;Ann\n");
    job.add("tJavaRow_1", {{"name"}, {"unset", "Integer!"}}, {{"CODE", code}});
    job.through("tJavaRow_1");
  };
  PeopleJob plain;
  with_code(plain, "// by hand\noutput_row.name = input_row.name.toUpperCase() + \";\" + in.id;");
  CHECK(plain.result() == "ANN;1|0\n");
  PeopleJob branching;
  with_code(branching, "if (input_row.id > 1) output_row.name = null;");
  branching.lists("tJavaRow_1: it is left out; it is translated only where each statement assigns");
}

TEST_CASE("a tUnite joins flows by position, in their order", "[talend]") {
  PeopleJob job;
  job.write("people.csv", "1;Ann\n");
  job.write("more.csv", "7;Cy\n8;Di\n");
  job.file("tFileInputDelimited_2", "more.csv", {{"key", "Integer"}, {"who"}}, {{"LIMIT", "1"}});
  job.add("tUnite_1", people()).add("tFilterColumns_1", {{"name"}}).add("tLogRow_1");
  job.flow("tFileInputDelimited_1", "a", "tUnite_1", {{"lineStyle", "10"}, {"mergeOrder", "2"}});
  job.flow("tFileInputDelimited_2", "b", "tUnite_1", {{"lineStyle", "10"}, {"mergeOrder", "1"}});
  job.flow("tUnite_1", "all", "tFilterColumns_1").flow("tFilterColumns_1", "names", "tLogRow_1");
  CHECK(job.result() == "Cy\nAnn\n");
}

TEST_CASE("a hash and a buffer keep replicated rows for later subjobs", "[talend]") {
  PeopleJob job;
  job.write("people.csv", "1;Ann\n2;Bo\n");
  job.add("tReplicate_1", people()).add("tHashOutput_1").add("tBufferOutput_1");
  job.add("tHashOutput_2", {}, {{"LINK_WITH", "true"}, {"LIST", "tHashOutput_1"}});
  job.flow("tFileInputDelimited_1", "in", "tReplicate_1");
  for (const std::string holder : {"tHashOutput_1", "tHashOutput_2", "tBufferOutput_1"})
    job.flow("tReplicate_1", "to_" + holder, holder);
  job.add("tBufferInput_1", people()).add("tHashInput_1", people(), {{"LINK_WITH", "true"}, {"LIST", "tHashOutput_1"}});
  job.map("tMap_1", {{"b", people()}, {"h", {{"id", "Integer", "b.id"}, {"name"}}, {{"matchingMode", "ALL_MATCHES"}}}},
          {"out", {{"both", "String", "b.name + h.name"}}});
  job.flow("tBufferInput_1", "b", "tMap_1").flow("tHashInput_1", "h", "tMap_1", {{"lineStyle", "8"}});
  job.add("tLogRow_1")
      .flow("tMap_1", "out", "tLogRow_1")
      .trigger("tFileInputDelimited_1", "SUBJOB_OK", "tBufferInput_1");
  CHECK(job.result() == "AnnAnn\nAnnAnn\nBoBo\nBoBo\n");
}

TEST_CASE("the files of a tFileList are one source", "[talend]") {
  const Folder folder;
  folder.write("in/b.csv", "title\n2;Bo\ntotal\n");
  folder.write("in/a.csv", "title\n1;Ann\ntotal\n");
  folder.write("in/c.txt", "title\n3;Cy\ntotal\n");
  Canvas job;
  job.add("tFileList_1", {}, {{"DIRECTORY", R"("in")"}}, {{"FILES", {{"FILEMASK", R"("*.csv")"}}}});
  job.add(
      "tFileInputDelimited_1", people(),
      {{"FILENAME", R"(((String)globalMap.get("tFileList_1_CURRENT_FILEPATH")))"}, {"HEADER", "1"}, {"FOOTER", "1"}});
  job.map(
      "tMap_1", {{"in", people()}},
      {"out",
       {{"name", "String", "in.name"}, {"file", "String", R"((String)globalMap.get("tFileList_1_CURRENT_FILE"))"}}});
  job.add("tLogRow_1").trigger("tFileList_1", "ITERATE", "tFileInputDelimited_1");
  job.flow("tFileInputDelimited_1", "in", "tMap_1").flow("tMap_1", "out", "tLogRow_1");
  CHECK(job.result_in(folder) == "Ann|a.csv\nBo|b.csv\n");
}

TEST_CASE("positional and escaped files keep their settings", "[talend]") {
  const Folder folder;
  const auto rows_of = [&](const std::string& kind, const std::string& text, const Canvas::Settings& settings) {
    folder.write("in.txt", text);
    Canvas job;
    job.file(kind, "in.txt", {{"n", "BigDecimal"}, {"name"}}, settings).add("tLogRow_1").flow(kind, "in", "tLogRow_1");
    return job.result_in(folder);
  };
  CHECK(rows_of("tFileInputPositional_1", " 12Ann Lee\n3  Bo\n", {{"PATTERN", R"("3,*")"}}) == "12|Ann Lee\n3|Bo\n");
  CHECK(rows_of("tFileInputDelimited_1", "1.234,5::\"a\\\"b\"\n",
                {{"FIELDSEPARATOR", R"("::")"},
                 {"CSV_OPTION", "true"},
                 {"ESCAPE_CHAR", R"("\\")"},
                 {"ADVANCED_SEPARATOR", "true"},
                 {"THOUSANDS_SEPARATOR", R"(".")"},
                 {"DECIMAL_SEPARATOR", "','"}}) == "1234.5|\"a\"\"b\"\n");
}

TEST_CASE("a workbook is read by position, and an empty cell is null", "[talend]") {
  const Folder folder;
  const std::string rows = text_row({"note", "a", "b"}) + text_row({"x", "1", "Ann"}) + text_row({"y", "2", ""});
  folder.write("in.xlsx", Book{.sheets = {{"Other", {text_row({"no"})}}, {"People", {rows}}}}.file());
  Canvas job;
  job.add("tFileInputExcel_1", people(),
          {{"FILENAME", R"("in.xlsx")"}, {"VERSION_2007", "true"}, {"HEADER", "1"}, {"FIRST_COLUMN", "2"}},
          {{"SHEETLIST", {{"SHEETNAME", R"("People")"}}}});
  job.map("tMap_1", {{"in", people()}}, {"out", {{"text", "String", "in.id + in.name"}}});
  job.add("tLogRow_1").flow("tFileInputExcel_1", "in", "tMap_1").flow("tMap_1", "out", "tLogRow_1");
  CHECK(job.result_in(folder) == "1Ann\n2null\n");
}

TEST_CASE("rows pass through a component that is switched off in the middle of a flow", "[talend]") {
  PeopleJob job;
  job.add("tSortRow_1", people(), {{"ACTIVATE", "false"}, {"DUMMY", "true"}});
  job.through("tSortRow_1");
  CHECK(job.result("tenon run job.toml | head -3") == "1|Ann\n2|bo\n3|ANN\n");
}

TEST_CASE("a tMap may name a flow that its rows came through", "[talend]") {
  const auto job_with = [](const std::string& copy, const Canvas::Settings& settings) {
    Canvas job;
    const Canvas::Columns renamed{{"id", "Integer", "in.id"}, {"label", "String", copy}};
    job.file("tFileInputDelimited_1", "people.csv", people()).add("tLogRow_1");
    job.map("tMap_1", {{"in", people()}}, {"mid", renamed}).add("tFilterColumns_1", renamed, settings);
    job.map("tMap_2", {{"last", {{"id", "Integer"}, {"label"}}}}, {"out", {{"text", "String", "in.name + mid.id"}}});
    job.flow("tFileInputDelimited_1", "in", "tMap_1").flow("tMap_1", "mid", "tFilterColumns_1");
    return job.flow("tFilterColumns_1", "last", "tMap_2").flow("tMap_2", "out", "tLogRow_1").variant();
  };
  const Folder folder;
  folder.write("people.csv", "1;Ann\n2;bo\n");
  CHECK(job_with("in.name", {}).result_in(folder) == "Ann1\nbo2\n");
  const std::string refusal = R"(output out, column text: "in.name" is not a column)";
  job_with("in.name.trim()", {}).check_lists(folder, refusal);
  job_with("in.name", {{"IS_VIRTUAL_COMPONENT", "true"}}).check_lists(folder, refusal);
}

/// Adds a subjob that writes a number from the sequence `s` for each person who passes `filter`.
void add_numbering(Canvas& job, const std::string& suffix, const std::string& filter = "") {
  const std::string input = "tFileInputDelimited_" + suffix;
  const std::string output = "tFileOutputDelimited_" + suffix;
  job.file(input, "people.csv", people()).file(output, "numbers" + suffix + ".csv");
  job.map(
      "tMap_" + suffix, {{"in", people()}},
      {.name = "out", .columns = {{"n", "Integer", "Numeric.sequence(\"s\", " + suffix + "0, 2)"}}, .filter = filter});
  job.flow(input, "in", "tMap_" + suffix).flow("tMap_" + suffix, "out", output);
}

TEST_CASE("a sequence goes on from one subjob or called job to the next", "[talend]") {
  const Folder folder;
  folder.write("people.csv", "1;Ann\n2;bo\n");
  const std::string command = "rm -f numbers* && tenon run job.toml && cat numbers*";
  Canvas job;
  add_numbering(job, "1", "in.id > 9");
  add_numbering(job, "2", "in.id > 1");
  add_numbering(job, "3", "in.id > 9");
  add_numbering(job, "4");
  CHECK(job.result_in(folder, command) == "20\n22\n24\n");
  job.variant()
      .add("tJava_1", {}, {{"CODE", R"(Numeric.resetSequence("s", 0);)"}})
      .check_lists(folder, "output out, column n: the sequence is also used by tJava_1");

  Canvas child;
  add_numbering(child, "5");
  folder.write("process/child_0.1.item", child.xml());
  const auto calling = [&](const std::string& apart) {
    return job.variant()
        .add("tRunJob_1", {}, {{"PROCESS", "child"}, {"USE_INDEPENDENT_PROCESS", apart}})
        .result_in(folder, command);
  };
  CHECK(calling("false") == "20\n22\n24\n26\n28\n");
  CHECK(calling("true") == "20\n22\n24\n50\n52\n");
}

TEST_CASE("a sequence that two tMaps of one flow share is listed", "[talend]") {
  PeopleJob job;
  const Canvas::Columns numbered{{"n", "Integer", R"(Numeric.sequence("s", 1, 1))"}};
  job.map("tMap_1", {{"in", people()}}, {"mid", numbered})
      .map("tMap_2", {{"mid", {{"n", "Integer"}}}}, {"out", numbered});
  job.add("tLogRow_1").flow("tFileInputDelimited_1", "in", "tMap_1").flow("tMap_1", "mid", "tMap_2");
  job.flow("tMap_2", "out", "tLogRow_1");
  job.lists("output mid, column n: the sequence is also used by tMap_2");
}

TEST_CASE("a tRunJob brings in the latest version of its job, with the context that it passes", "[talend]") {
  const Folder folder;
  folder.write("people.csv", "1;Ann\n");
  Canvas child;
  child.context = {{"greeting", "String", "own"}, {"mark", "String", "."}};
  child.file("tFileInputDelimited_1", "people.csv", people()).add("tBufferOutput_1");
  child.map("tMap_1", {{"in", people()}}, {"out", {{"text", "String", "context.greeting + in.name + context.mark"}}});
  child.flow("tFileInputDelimited_1", "in", "tMap_1").flow("tMap_1", "out", "tBufferOutput_1");
  folder.write("process/deep/greet_0.10.item", child.xml());
  folder.write("process/deep/greet_0.9.item", "not the latest");

  Canvas job;
  job.context = {{"mark", "String", "!"}};
  job.add("tRunJob_1", {{"line"}}, {{"PROCESS", "greet"}});
  job.add("tRunJob_2", {{"line"}}, {{"PROCESS", "greet"}, {"TRANSMIT_WHOLE_CONTEXT", "true"}},
          {{"CONTEXTPARAMS", {{"PARAM_NAME_COLUMN", "greeting"}, {"PARAM_VALUE_COLUMN", R"("Hi ")"}}}});
  job.add("tLogRow_1").add("tLogRow_2").flow("tRunJob_1", "a", "tLogRow_1").flow("tRunJob_2", "b", "tLogRow_2");
  CHECK(job.result_in(folder) == "ownAnn.\nHi Ann!\n");

  Canvas login = child;
  folder.write("process/login_0.1.item", login.add("tMysqlConnection_1", {}, {{"PASS", "context.mark"}}).xml());
  Canvas caller;
  caller.add("tRunJob_1", {}, {{"PROCESS", "login"}},
             {{"CONTEXTPARAMS", {{"PARAM_NAME_COLUMN", "mark"}, {"PARAM_VALUE_COLUMN", R"("hunter2")"}}}});
  CHECK(caller.result_in(folder, "! grep hunter2 job*.toml && tenon run job.toml --set mark=x").empty());

  job.variant()
      .add("tRunJob_3", {}, {{"PROCESS", "job"}})
      .check_lists(folder, R"(tRunJob_3: the job "job" runs itself)");
  job.variant()
      .add("tRunJob_3", {}, {{"PROCESS", "../greet"}})
      .check_lists(folder, R"(tRunJob_3: the job "../greet" is neither)");
  folder.write("process/deep/greet_0.10.item", child.add("tFileCopy_1").xml());
  job.check_lists(folder, "greet, tFileCopy_1: it is left out");
}

}  // namespace
}  // namespace tenon::test
