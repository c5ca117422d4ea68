#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr const char* kHeader = "id,city,valid_from,valid_to\n";

/// A folder with a dimension of two open keys, and a change to one of them.
struct Warehouse : Folder {
  Warehouse() {
    write("d.csv", kHeader + std::string("1,Oslo,2027-01-01,\n2,Rome,2027-01-03,\n"));
    write("c.csv", "id,city\n1,Bern\n");
  }

  [[nodiscard]] Outcome succeed(const std::string& command) const {
    Outcome outcome = shell(*this, command);
    INFO(command << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  [[nodiscard]] std::string merged(const std::string& flags) const {
    return succeed("tenon merge d.csv c.csv --key id " + flags).out;
  }

  void check_refused(const std::string& arguments, int status, const std::string& message) const {
    const std::optional<std::string> before = read("d.csv");
    const Outcome outcome = shell(*this, "tenon merge " + arguments);
    INFO(arguments);
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
    CHECK(read("d.csv") == before);
  }

  void check_fails(const std::string& flags, int status, const std::string& message) const {
    check_refused("d.csv c.csv -o d.csv --key id " + flags, status, message);
  }
};

// So long a row is encoded by itself, before its line end, and an accent could still follow this letter.
TEST_CASE("merge keeps the last letter of a long row that it edits", "[merge]") {
  const Folder folder;
  const std::string name = std::string(700'000, 'x') + "\x88\x66";
  folder.write("d.csv", "id,valid_from,valid_to,name\n1,2020-01-01,," + name + "\n2,2020-01-01,,z\n");
  folder.write("c.csv", "id,name\n1,b\n");
  const Outcome merged =
      shell(folder, "tenon merge d.csv c.csv -k id --at 2021-01-01 --encoding BIG5-HKSCS --memory 64MiB -o -");
  CHECK((merged.out ==
         "id,valid_from,valid_to,name\n1,2020-01-01,2021-01-01," + name + "\n2,2020-01-01,,z\n1,2021-01-01,,b\n"));
}

TEST_CASE("merge takes an open end with a two-digit year only once it is named", "[merge]") {
  const Warehouse folder;
  folder.write("d.csv", kHeader + std::string("1,Rome,01-JAN-19,01-JAN-20\n1,Oslo,01-JAN-20,31-DEC-99\n"));
  const std::string flags = "--type 'valid_from=date(dd-MMM-yy)' --at 01-FEB-27";
  folder.check_fails(flags, 1, R"(d.csv line 3: the end "31-DEC-99" is before the start "01-JAN-20")");
  CHECK(folder.merged(flags + " --open-end 31-DEC-99") ==
        kHeader + std::string("1,Rome,01-JAN-19,01-JAN-20\n1,Oslo,01-JAN-20,01-FEB-27\n1,Bern,01-FEB-27,31-DEC-99\n"));
  folder.write("d.csv", kHeader + std::string("1,Oslo,01-JAN-95,31-DEC-99\n"));
  folder.check_fails(flags, 1, "could be in 1999 or in 9999");
}

TEST_CASE("merge copies empty text, and takes it for no change from null", "[merge]") {
  const Warehouse folder;
  const std::string header = "id,city,valid_from,valid_to,now\n";
  folder.write("d.csv", header + "0,x,2026-01-01,2026-02-01,\"\"\n1,\"\",2027-01-01,\"\",Y\n2,,2027-01-01,,Y\n");
  folder.write("c.csv", "id,city\n1,\n2,\"\"\n3,\"\"\n");
  CHECK(folder.merged("--at 2027-02-01 --current-flag now") == folder.read("d.csv").value() + "3,\"\",2027-02-01,,Y\n");
}

TEST_CASE("merge writes tab-separated rows that read back", "[merge]") {
  const Warehouse folder;
  folder.write("d.csv", "id\tvalid_from\tvalid_to\tcity\n");
  folder.write("c.csv", "id,city\n1,\"a\nb\tc\td\te\"\n");
  folder.write("d.csv", folder.merged("--at 2027-02-01"));
  CHECK(folder.read("d.csv")->ends_with("\n\"1\"\t\"2027-02-01\"\t\t\"a\nb\tc\td\te\"\n"));
  folder.write("c.csv", "id,city\n1,Oslo\n");
  CHECK(folder.merged("--at 2027-03-01")
            .ends_with("\n\"1\"\t\"2027-02-01\"\t\"2027-03-01\"\t\"a\nb\tc\td\te\"\n1\t2027-03-01\t\tOslo\n"));
}

TEST_CASE("merge creates a dimension, keeps it in place and says what it did", "[merge]") {
  const Warehouse folder;
  const std::string command =
      "tenon merge new.csv - -o new.csv --create --key id --at-column day --deleted 'city == null' --overwrite mail"
      " --ignore load --surrogate sk --current-flag now --open-end 9999-12-31 --from since --until until < c.csv";
  folder.write("c.csv", "id,city,mail,load,day\n2,Rome,b,1,2027-01-01\n1,Oslo,a,1,2027-01-01\n3,Riga,c,1,2027-01-01\n");
  CHECK(folder.succeed(command).out.empty());
  folder.write("c.csv",
               "id,city,mail,load,day\n1,Kiev,z,2,2027-01-04\n1,Bern,y,2,2027-01-02\n2,Rome,x,2,2027-01-02\n"
               "3,,,2,2027-01-03\n4,Graz,d,2,2027-01-02\n4,Graz,d,3,2027-01-03\n");
  CHECK_THAT(folder.succeed(command).err,
             ContainsSubstring("changes: 6 rows read (1 new, 2 changed, 1 overwritten, 1 deleted, 1 unchanged)\n"
                               "dimension: 3 rows added, 3 edited\n"));
  const std::string expected =
      "sk,id,city,mail,load,since,until,now,changed_at\n"
      "1,2,Rome,x,1,2027-01-01,9999-12-31,true,2027-01-02\n"
      "2,1,Oslo,z,1,2027-01-01,2027-01-02,false,2027-01-04\n"
      "3,3,Riga,c,1,2027-01-01,2027-01-03,false,2027-01-01\n"
      "4,1,Kiev,z,2,2027-01-04,9999-12-31,true,2027-01-04\n"
      "5,1,Bern,z,2,2027-01-02,2027-01-04,false,2027-01-04\n"
      "6,4,Graz,d,2,2027-01-02,9999-12-31,true,2027-01-03\n";
  CHECK(folder.read("new.csv").value() == expected);
  CHECK_THAT(folder.succeed(command).err, ContainsSubstring("(1 superseded, 5 unchanged)"));
  CHECK(folder.read("new.csv").value() == expected);
}

TEST_CASE("a new dimension never replaces a file", "[merge]") {
  Warehouse().check_refused("dd.csv c.csv -o d.csv --key id --at 2027-02-01 --create", 2, "would replace d.csv");
}

TEST_CASE("a new dimension that is named like JSON Lines is such a file", "[merge]") {
  const Warehouse folder;
  const std::string create = "tenon merge new.jsonl c.csv --key id --at 2027-02-01 --create";
  CHECK(folder.succeed(create + " && test ! -e new.jsonl && " + create + " -o new.jsonl && cat new.jsonl").out ==
        kHeader + std::string("1,Bern,2027-02-01,\n") +
            R"({"id":"1","city":"Bern","valid_from":"2027-02-01","valid_to":null})" + "\n");
}

TEST_CASE("a merge may not read a store's column as another type", "[merge]") {
  const Warehouse folder;
  folder.write("e.csv", kHeader + std::string("1,Oslo,1/2/2027,\n"));
  static_cast<void>(folder.succeed(
      "tenon store build e.csv s --key id --from valid_from --until valid_to --type 'valid_from=date(M/d/yyyy)'"));
  folder.write("c.csv", "id,city,valid_from\n1,Bern,3/2/2027\n");
  folder.check_refused("s c.csv --key id --at-column valid_from --type 'valid_from=date(d/M/yyyy)'", 2,
                       "as date(M/d/yyyy), not date(d/M/yyyy)");
}

TEST_CASE("a late change ends where its key was deleted", "[merge]") {
  const Warehouse folder;
  const std::string deleted = kHeader + std::string("1,Oslo,2027-03-01,2027-03-01\n");
  folder.write("d.csv", deleted);
  CHECK(folder.merged("--at 2027-02-01 --late") == deleted + "1,Bern,2027-02-01,2027-03-01\n");
}

TEST_CASE("a last line with no end gets the file's own", "[merge]") {
  const Warehouse folder;
  const std::string rows = "id,city,valid_from,valid_to\r\n2,Rome,2027-01-03,";
  folder.write("d.csv", rows);
  CHECK(folder.merged("--at 2027-02-01") == rows + "\r\n1,Bern,2027-02-01,\r\n");
}

TEST_CASE("merge keeps every byte that it has no reason to change", "[merge]") {
  const Warehouse folder;
  const std::string above = "\xef\xbb\xbfStaff\r\n\r\n\"id\"; city; valid_from; valid_to; now;\r\n";
  folder.write("d.csv", above + "\" 1\"; \"Os\r\nlo\"; 2027-01-01; NA; \"Y\";\r\n;;\r\nNA; \"?\"; NA; NA; Y;\r\n");
  folder.write("c.csv", "city,id\n\" a,\"\"b\",1\nx;y,2\n");
  CHECK(folder.merged("--at 2027-02-01 --dimension-skip 1 --null NA --current-flag now") ==
        above +
            "\" 1\"; \"Os\r\nlo\"; 2027-01-01; 2027-02-01; \"N\";\r\n;;\r\nNA; \"?\"; NA; NA; Y;\r\n"
            "1; \" a,\"\"b\"; 2027-02-01; NA; Y;\r\n2; \"x;y\"; 2027-02-01; NA; Y;\r\n");
}

TEST_CASE("merge keeps an encoding, and reads and writes compressed files and pipes", "[merge]") {
  const Warehouse folder;
  const std::string expected =
      kHeader + std::string("1,Oslo,2027-01-01,2027-02-01\n2,Rome,2027-01-03,\n1,Z\xc3\xbcrich,2027-02-01,\n");
  const std::string flags = " c.csv --key id --at 2027-02-01";
  folder.write("c.csv", "id,city\n1,Z\xc3\xbcrich\n");
  CHECK(folder.succeed("iconv -t UTF-16 d.csv | tenon merge -" + flags + " | iconv -f UTF-16 -t UTF-8").out ==
        expected);
  CHECK(folder.succeed("gzip -k d.csv && tenon merge d.csv.gz" + flags + " -o d.csv.gz && gzip -dc d.csv.gz").out ==
        expected);
  CHECK_THAT(folder.merged("--at 2027-02-01 --dimension-encoding latin1"), ContainsSubstring("1,Z\xfcrich,"));
  CHECK_THAT(folder.merged("--at 2027-02-01 --output-delimiter '|'"), ContainsSubstring("\n2|Rome|2027-01-03|\n"));
  folder.write("d.csv", "id,city,valid_from,valid_to");
  CHECK(folder.merged("--at 5") == kHeader + std::string("1,Z\xc3\xbcrich,5,\n"));
}

TEST_CASE("merge compares typed columns by value, and writes bounds as the dimension does", "[merge]") {
  const Warehouse folder;
  const std::string header = "id,price,valid_from,valid_to\n";
  folder.write("d.csv", header + "01,1.50,1/1/2027,12/31/9999\n2,2,1/1/2027,12/31/9999\n");
  folder.write("c.csv", "id,price\n1,1.5\n2,3\n");
  const std::string types = " --type id=int --type price=decimal --type 'valid_from=date(M/d/yyyy)'";
  CHECK(folder.merged("--at 2027-02-03" + types) ==
        header + "01,1.50,1/1/2027,12/31/9999\n2,2,1/1/2027,2/3/2027\n2,3,2/3/2027,12/31/9999\n");
  folder.check_fails("--at 2027-02-03T10:00" + types, 2, "cannot hold");
  folder.check_fails("--at 2027-02-03 --changes-decimal-mark ," + types, 2, "--decimal-mark");

  folder.write("d.csv", header + "1,1,2027-01-01T00:00:00Z,\n");
  folder.write("c.csv", "id,price,day\n1,2,03.02.2027 10:00\n");
  CHECK_THAT(folder.merged("--at-column day --type 'day=instant(dd.MM.yyyy HH:mm)' --zone Europe/Paris"),
             ContainsSubstring("\n1,2,2027-02-03"));
}

TEST_CASE("merge guards against late changes and cut-off snapshots", "[merge]") {
  const Warehouse folder;
  folder.check_fails("--at 2027-01-02 --now 2027-02-01T00:00Z", 1, "c.csv line 2: key \"1\" changes at \"2027-01-02\"");
  CHECK_THAT(folder.merged("--at 2027-01-02 --late"), ContainsSubstring("1,Bern,2027-01-02,\n"));
  folder.check_fails("--at 2027-02-01 --snapshot", 1, "c.csv lacks 1 of the 2 open keys");
  for (const std::string limit : {"50%", "1"}) {
    CHECK_THAT(folder.merged("--at 2027-02-01 --snapshot --max-closed " + limit),
               ContainsSubstring("2,Rome,2027-01-03,2027-02-01\n"));
  }
}

TEST_CASE("merge names the row that stops it", "[merge]") {
  const Warehouse folder;
  const auto check_changes = [&](const std::string& rows, const std::string& message) {
    folder.write("c.csv", "id,city,day\n" + rows);
    folder.check_fails("--at-column day", 1, message);
  };
  check_changes("1,A,2027-02-01\n1,B,2027-02-01\n", "c.csv line 3: key \"1\" has a different change");
  check_changes("1,A,2027-02-01\n ,B,2027-02-01\n", "c.csv line 3: the key is");
  check_changes("1,A,\n", "c.csv line 2: --at-column is empty");
  check_changes("1,A,soon\n", "c.csv line 2: \"day\" holds \"soon\"");
  check_changes("1,A,9999-12-31\n", "not before the open end");
  check_changes("1,A\n", "c.csv line 2");
  folder.write("d.csv", kHeader + std::string("1,Oslo,2027-01-01,\n1,Rome,2027-01-03,\n"));
  check_changes("1,A,2027-02-01\n", "d.csv line 3: the version of key \"1\" from \"2027-01-03\" overlaps");
}

TEST_CASE("merge refuses a command that could lose values or history", "[merge]") {
  const Warehouse folder;
  folder.check_refused("none.csv c.csv --key id --at 2027-02-01", 2, "--create");
  folder.check_refused("d.csv c.csv --key id --at 2027-02-01 -o c.csv", 2, "would overwrite c.csv");
  folder.check_refused("d.csv c.csv --at 2027-02-01", 2, "--key");
  folder.check_fails("", 2, "--at");
  folder.check_fails("--at tomorrow", 2, "ISO 8601");
  folder.check_fails("--at-column city --snapshot", 2, "--snapshot needs --at");
  folder.check_fails("--at 2027-02-01 --overwrite id", 2, "one role");
  folder.check_fails("--at 2027-02-01 --overwrite cty", 2, "city");
  folder.write("c.csv", "id\n1\n");
  folder.check_fails("--at 2027-02-01", 2, "lacks the dimension's column \"city\"");
  folder.write("c.csv", "id,city,land\n1,Bern,CH\n");
  folder.check_fails("--at 2027-02-01", 2, "has a column \"land\"");
  CHECK_THAT(folder.merged("--at 2027-02-01 --ignore land"), ContainsSubstring("1,Bern,2027-02-01,\n"));
}

TEST_CASE("merge updates a store that was built from a file", "[merge]") {
  const Warehouse folder;
  folder.write("d.csv", "sk,id,city,valid_from,valid_to,now\n7,a,Oslo,2027-01-01,,1\n9,b,Rome,2027-01-03,,1\n");
  folder.write("c.csv", "id,city\nA,Bern\n");
  const std::string build =
      "tenon store build d.csv s --key id --from valid_from --until valid_to --compare ignore_case";
  CHECK(folder.succeed(build).out.empty());
  const std::string merge = "s c.csv --surrogate sk --current-flag now ";
  folder.check_refused("s c.csv --ignore sk --ignore now --key id --at 2027-01-02 --now 2027-02-01T00:00Z", 1,
                       "up to \"2027-01-03\"");
  folder.check_refused(merge + "--key city --at 2027-02-01", 2, "the key of the store");
  folder.check_refused(merge + "--key id --type id=int --at 2027-02-01", 2, "the key of the store");
  folder.check_refused(merge + "--key id --from valid_to --until valid_from --at 2027-02-01", 2, "the range of the");
  folder.check_refused(merge + "--key id --at 2027-02-01 -o x.csv", 2, "updated in place");

  CHECK(folder.succeed("tenon merge " + merge + "--key id --at 2027-02-01").out.empty());
  CHECK(folder
            .succeed("printf 'id,city\\nc,Graz\\n' | tenon merge s - --surrogate sk --current-flag now --key id"
                     " --at 2027-02-02 && tenon store verify s")
            .out.empty());
  folder.write("job.toml", "[main]\npath = 's'\n[[output]]\nname = 'all'\npath = '-'\n");
  CHECK(folder.succeed("tenon run job.toml").out ==
        "sk,id,city,valid_from,valid_to,now\n7,a,Oslo,2027-01-01,2027-02-01,0\n9,b,Rome,2027-01-03,,1\n"
        "10,A,Bern,2027-02-01,,1\n11,c,Graz,2027-02-02,,1\n");
  CHECK_THAT(shell(folder, "touch d.csv && " + build).err, ContainsSubstring("would lose that history"));
}

TEST_CASE("the type of a column is that of its previous value, in Parquet too", "[merge]") {
  if (!has_module("parquet")) skip("this build has no Parquet");
  const Warehouse folder;
  const std::string merge = "tenon merge p.parquet - -k id --type v=decimal --previous v=was --create";
  CHECK(folder
            .succeed(fmt::format(
                "printf 'id,v\\n1,1.5\\n' | {0} --at 1 -o p.parquet && printf 'id,v\\n1,2\\n' | {0} --at 2", merge))
            .out.ends_with("\n1,2,2,,1.5000000000\n"));
}

TEST_CASE("a first merge into a file spills less than twice its input", "[merge]") {
  const Warehouse folder;
  std::string changes = "id,v,w\n";
  for (int id = 0; id < 200'000; ++id) changes += fmt::format("{0},{0:032},x\n", id);
  folder.write("c.csv", changes);
  static_cast<void>(
      folder.succeed("tenon merge n.csv c.csv -o n.csv -k id --at 2027-01-01 --create --memory 64MiB --ledger l.json"));
  const size_t spilled = std::stoul(json_at(folder.read("l.json").value(), "bytes_spilled"));
  CHECK(spilled > changes.size());
  CHECK(spilled < 2 * changes.size());
}

TEST_CASE("a key that facts mention on every row gets one stub within the least cap", "[merge]") {
  const Warehouse folder;
  std::string facts = "id\n";
  for (int row = 0; row < 1'000'000; ++row) facts += row % 2 == 0 ? "7\n" : "1\n";
  folder.write("c.csv", facts);
  CHECK_THAT(folder.merged("--infer --inferred stub --add-columns --memory 64MiB"),
             ContainsSubstring("\n2,Rome,2027-01-03,,,\n7,,,,true,\n"));
}

TEST_CASE("merge refuses what its cap has no room for", "[merge]") {
  const Warehouse folder;
  folder.check_refused("d.csv c.csv -o d.parquet --key id --at 2027-02-01 --memory 64MiB", 2, "at least 128MiB");
  std::string changes = "id,city\n";
  for (int id = 0; id < 500; ++id) changes += std::to_string(id) + ",x\n";
  folder.write("c.csv", changes);
  const std::string deleted = "repeat(city, 1000000).upper().lower().upper().lower() == id";
  folder.check_fails("--at 2027-02-01 --memory 64MiB --deleted '" + deleted + "'", 3, "raise --memory");
}

TEST_CASE("merge creates only a file that the same command reads back", "[merge]") {
  const Warehouse folder;
  const auto check = [&](const std::string& changes, const std::string& wrong, const std::string& right) {
    const std::string command = "new.csv c.csv -o new.csv --create --key id --at 2027-01-01 ";
    folder.write("c.csv", changes);
    folder.check_refused(command + wrong, 2, "could not read the new dimension back");
    CHECK_FALSE(folder.read("new.csv"));
    const std::string merge = "tenon merge " + command + right;
    CHECK_THAT(folder.succeed(merge + " && " + merge + " && rm new.csv").err, ContainsSubstring("(1 unchanged)"));
  };
  check("Title\nid,v\n1,a\n", "--skip 1", "--changes-skip 1");
  check("1,a\n", "--header false --names id,v", "--changes-header false --changes-names id,v");
  check("1,a\n", "--header false --names id,v",
        "--header false --changes-names id,v --dimension-names id,v,valid_from,valid_to");
  check("id;v\n1;1,5\n", "--type v=decimal --changes-decimal-mark ,", "--type v=decimal --decimal-mark ,");
  check("id,v\n1,2027-01-01 10:00\n", "--type v=instant --changes-zone +01:00", "--type v=instant --zone +01:00");
  folder.check_refused("n.parquet c.csv -o n.parquet --create --key id --at 1 --type 'v=timestamp(yyyy-MM-dd HH:mm)'",
                       2, "Parquet keeps neither");
}

}  // namespace
}  // namespace tenon::test
