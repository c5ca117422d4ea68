#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

struct Desk : Folder {
  Desk() { write("good.csv", "id,v\n1,a\n"); }

  [[nodiscard]] std::string message_of(const std::string& command) const {
    return shell(*this, "tenon " + command).err;
  }
};

TEST_CASE("a message names the flag for the file that it is about, and that flag mends it", "[cli]") {
  const Desk desk;
  desk.write("spark.csv", "id,w\n1,\"5\\\" nail\"\n");
  desk.write("lines.txt", R"({"id":1,"w":2})");
  const auto [command, flag] = GENERATE(table<std::string, std::string>({
      {"join spark.csv good.csv -k id", R"(--main-escape '\')"},
      {"join 'sp*.csv' good.csv -k id", R"(--main-escape '\')"},
      {"join good.csv - -k id < spark.csv", R"(--lookup-escape '\')"},
      {"join - good.csv -k id < lines.txt", "--main-format jsonl"},
      {"join spark.csv spark.csv -k id", R"(--escape '\')"},
      {"merge d.csv spark.csv -k id --at 1 --create -o d.csv", R"(--changes-escape '\')"},
      {"store build spark.csv kept -k id", R"(--source-escape '\')"},
  }));
  INFO(command);
  CHECK_THAT(desk.message_of(command), ContainsSubstring(flag) && !ContainsSubstring("`"));
  CHECK(shell(desk, "tenon " + command + " " + flag).status == 0);
}

TEST_CASE("the ledger and warnings name flags too, and values are left alone", "[cli]") {
  const Desk desk;
  desk.write("odd.csv", "Stock\n\nid,n\n1,`types` in `quote`\n");
  CHECK_THAT(desk.message_of("join good.csv odd.csv -k id --type n=int --ledger ledger.json"),
             ContainsSubstring("set --lookup-skip 2") && ContainsSubstring("\"`types` in `quote`\" is not an int") &&
                 ContainsSubstring("Change its --type, or give it as --null") &&
                 ContainsSubstring("pass --skip-malformed"));
  CHECK_THAT(desk.read("ledger.json").value(), ContainsSubstring("--lookup-skip 2") && ContainsSubstring("its --type"));
  desk.write("comma.csv", "id,w\n1,\"a,b\"\n");
  CHECK_THAT(desk.message_of("join good.csv comma.csv -k id --output-quote false -o out.csv"),
             ContainsSubstring("Remove --output-quote false"));
}

TEST_CASE("a line of units or totals is named as such, and the flags leave it out", "[cli]") {
  const Desk desk;
  desk.write("m.csv", "id,n\n,kg\n1,5\nGrand Total,5\n");
  const std::string join = "join m.csv good.csv -k id --type id=int --type n=int";
  CHECK_THAT(desk.message_of(join),
             ContainsSubstring("units, set --main-skip 1, and list the columns in --main-names"));
  const std::string without_units = join + " --main-skip 1 --main-names id,n";
  CHECK_THAT(desk.message_of(without_units), ContainsSubstring("leave it out with --main-footer 1"));
  CHECK(shell(desk, "tenon " + without_units + " --main-footer 1").out == "id,n,v\n1,5,a\n");
}

TEST_CASE("a message about an output's mode names flags", "[cli]") {
  const Desk desk;
  const std::string join = "join good.csv good.csv -k id -o out.csv ";
  CHECK_THAT(desk.message_of(join + "--create"), ContainsSubstring("--create need --output-database"));
}

TEST_CASE("the flags for other programs' exports become a job's settings", "[cli]") {
  const Desk desk;
  desk.write("a.txt", "1 1.234,5\ntotal\n");
  const std::string flags =
      " a.txt good.csv -k id --main-widths 2,7 --main-header false --main-names id,n --main-footer 1 --decimal-mark , "
      "--thousands-mark . --type n=decimal --missing-columns null --lookup-optional true --output-decimal-mark . "
      "--output-delimiter ::";
  const std::string rows = "id::n::v\n1::1234.5::a\n";
  CHECK(shell(desk, "tenon join" + flags).out == rows);
  CHECK(shell(desk, "tenon join --print-job" + flags + " > job.toml && tenon run job.toml").out == rows);
}

TEST_CASE("a store keeps its thousands mark, and is stale once a new setting changes", "[cli]") {
  const Desk desk;
  desk.write("l.csv", "id;n\n1;1.234\n2;5\n");
  REQUIRE(shell(desk, "tenon store build l.csv s -k id --type n=int --decimal-mark , --thousands-mark .").status == 0);
  CHECK(shell(desk, "tenon join good.csv s -k id --select 'n + 1 as more'").out == "more\n1235\n");

  const auto run = [&](const std::string& setting) {
    desk.write("job.toml",
               "[main]\npath = 'l.csv'\n[[lookup]]\nname = 'l'\npath = 'l.csv'\nstore = 'kept'\njoin = 'inner'\n"
               "key = { id = 'main.id' }\n" +
                   setting + "\n[[output]]\nname = 'o'\npath = '-'\ncolumns = ['main.id']\n");
    return shell(desk, "tenon run job.toml").out;
  };
  CHECK(run("") == "id\n1\n2\n");
  CHECK(run("footer = 1") == "id\n1\n");
}

TEST_CASE("a merge keeps escapes and a long delimiter, and will not drop a footer", "[cli]") {
  const Desk desk;
  desk.write("d.txt", "id::v::valid_from::valid_to\n1::a\\\\b::1::\\N\n");
  desk.write("c.csv", "id,v\n1,\"x::y\nz\"\n");
  const std::string merge =
      R"(tenon merge d.txt c.csv -k id --at 2 -o d.txt --dimension-delimiter :: --dimension-quote false --dimension-escape '\')";
  REQUIRE(shell(desk, merge).status == 0);
  CHECK(desk.read("d.txt").value() == "id::v::valid_from::valid_to\n1::a\\\\b::1::2\n1::x\\::y\\nz::2::\\N\n");
  CHECK_THAT(shell(desk, merge + " --footer 1").err, ContainsSubstring("--changes-footer"));
}

}  // namespace
}  // namespace tenon::test
