#include <fcntl.h>
#include <sys/stat.h>

#include <set>
#include <thread>

#include "storage/open/open.hpp"
#include "storage/sink/terminal_sink.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/reading.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Sinks = std::vector<std::unique_ptr<Sink>>;

constexpr WriteLimits kLimits{.memory_bytes = 16 * kMiB, .in_flight = 4};

Schema two_columns() { return {.names = {"a", "b"}, .types = {Type{}, Type{}}}; }

Deferred give(Sink& sink, std::string_view rows) {
  const auto parcel = std::make_shared<Parcel>();
  parcel->text.append(rows);
  sink.make_encoder()(*parcel);
  Deferred deferred;
  sink.write(*parcel, deferred);
  deferred.emplace_back([parcel] { parcel->clear(); });
  return deferred;
}

void run(const Deferred& deferred) {
  for (const auto& task : deferred) task();
}

/// Opens a sink for each path, and gives each one row.
Sinks open_all(const Folder& folder, const std::vector<std::string>& paths) {
  Sinks sinks;
  for (const std::string& path : paths) {
    sinks.push_back(open_sink({.path = path}, {.folder = folder.path()}, two_columns(), kLimits));
    run(give(*sinks.back(), "1,2\n"));
  }
  return sinks;
}

std::string written(const OutputSpec& output, const std::vector<std::string>& calls,
                    const Schema& schema = two_columns()) {
  const Folder folder;
  const std::array sinks{open_sink(output, {.folder = folder.path()}, schema, kLimits)};
  for (const std::string& rows : calls) run(give(*sinks[0], rows));
  publish(sinks);
  return folder.read(output.path).value();
}

std::set<std::string> listing(const Folder& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    names.insert(entry.path().lexically_relative(folder.path()));
  }
  return names;
}

TEST_CASE("an output is spelt in its dialect") {
  const std::vector<std::string> rows{"\"x,y\",\n", "", "\"q\"\"\",t\tu\n"};
  CHECK(written({.path = "o.csv"}, rows) == "a,b\n\"x,y\",\n\"q\"\"\",t\tu\n");
  CHECK(written({.path = "o.TSV"}, rows) == "a\tb\nx,y\t\n\"q\"\"\"\t\"t\tu\"\n");
  CHECK(
      written(
          {.path = "o.csv",
           .dialect = {.delimiter = ';', .quote = std::nullopt, .header = false, .nulls = {"NA"}, .line_end = "\r\n"}},
          rows) == "x,y;NA\r\nq\";t\tu\r\n");
  CHECK(written({.path = "o.csv", .dialect = {.quote = '\''}}, {"it's,\"\"\"\"\n"}) == "a,b\n'it''s',\"\n");
  CHECK(written({.path = "o.csv"}, {}, {.names = {"a,b"}, .types = {Type{}}}) == "\"a,b\"\n");
}

TEST_CASE("null, empty text and text that looks like null") {
  CHECK(written({.path = "o.csv"}, {"\"\",\n"}) == "a,b\n\"\",\n");
  CHECK(written({.path = "o.tsv", .dialect = {.quote = '\''}}, {"\"\",\n"}) == "a\tb\n''\t\n");
  CHECK(written({.path = "o.csv", .dialect = {.quote = std::nullopt}}, {"\"\",1\n"}) == "a,b\n,1\n");
  CHECK(written({.path = "o.csv", .dialect = {.nulls = {"NA"}}}, {"\"\",\nNA,1\n"}) == "a,b\n\"\",NA\n\"NA\",1\n");
}

TEST_CASE("an output in another encoding has at most one byte-order mark") {
  CHECK(written({.path = "o", .dialect = {.encoding = "latin1"}}, {"ö,\n"}) == "a,b\n\xf6,\n");
  // The iconv library chooses the byte order.
  const std::string marked =
      written({.path = "o", .dialect = {.header = false, .encoding = "UTF-16"}}, {"ö,\n", ",\n"});
  CHECK((marked == "\xff\xfe\xf6\0,\0\n\0,\0\n\0"s || marked == "\xfe\xff\0\xf6\0,\0\n\0,\0\n"s));
}

TEST_CASE("a value that a dialect cannot hold stops the run") {
  const auto refusal = [](const Dialect& dialect, const std::string& rows) {
    return message_of<DataError>([&] { written({.path = "o.csv", .dialect = dialect}, {rows}); });
  };
  CHECK_THAT(refusal({.quote = std::nullopt}, "1,\"x,y\"\n"), ContainsSubstring("o.csv: column \"b\" holds \"x,y\""));
  CHECK_THAT(refusal({.encoding = "latin1"}, "1,2\n3,€4\n"), ContainsSubstring("\"€\", in the row \"3,€4\""));
}

TEST_CASE("a character that would read back as another stops the run") {
  const auto refusal = [](const std::string& encoding, const std::string& rows) {
    return message_of<DataError>([&] { written({.path = "o.csv", .dialect = {.encoding = encoding}}, {rows}); });
  };
  CHECK_THAT(refusal("EUC-JP", "東京,\\\n2,¥5\n"), ContainsSubstring("\"¥\", in the row \"2,¥5\""));
  CHECK_THAT(refusal("latin1", "1,a\U000e0041b\n"), ContainsSubstring("latin1 has no character"));
  CHECK(refusal("CP932", "1\uff0d2,\uff5e\u2225\uffe0\n") == "no error");
  CHECK(refusal("ISO-2022-JP", "東京,¥\\\n") == "no error");
  CHECK(refusal("windows-1258", "a\u0301,\u1ebf\n") == "no error");
  CHECK(refusal("ASCII//TRANSLIT", "1,€\n") == "no error");
}

TEST_CASE("text that ends with no line end loses neither its last letter nor its shift") {
  const auto encoded = [](const std::string& encoding, const std::string& text) {
    return written({.path = "o", .dialect = {.header = false, .encoding = encoding}}, {text, "\n"});
  };
  CHECK(encoded("BIG5-HKSCS", "1,Ê") == "1,\x88\x66\n");
  CHECK(encoded("ISO-2022-JP", "1,東") == "1,\x1b$BEl\x1b(B\n");
}

TEST_CASE("tab-separated output reads back, even where its lines look like rows") {
  const auto [rows, file, read] = GENERATE(table<std::string, std::string, std::string>({
      {"1,\"x\ny\"\n", "1\t\"x\ny\"\n", "1,\"x\ny\"\n"},
      {"1,\"x\ny\tz\"\n", "\"1\"\t\"x\ny\tz\"\n", "1,\"x\ny\tz\"\n"},
      {",\"x\ny\tz\"\n", "\"\"\t\"x\ny\tz\"\n", "\"\",\"x\ny\tz\"\n"},
  }));
  const Folder folder;
  folder.write("o.tsv", written({.path = "o.tsv"}, {rows}));
  CHECK(folder.read("o.tsv") == "a\tb\n" + file);
  CHECK(read_pass(*open_paths(folder, {"o.tsv"})).text == "a,b\n" + read);
}

TEST_CASE("compressed bytes depend on neither the calls, the limits nor the threads") {
  const std::string path = GENERATE("o.csv.gz", "o.csv.zst");
  std::vector<std::string> calls(20);
  std::string all;
  for (size_t row = 0; row < 200'000; ++row) calls[row / 10'000] += std::to_string(row * row) + ",x\n";
  for (const std::string& call : calls) all += call;

  const Folder folder;
  const WriteLimits limits = GENERATE(true, false) ? kLimits : WriteLimits{};
  const std::array sinks{open_sink({.path = path}, {.folder = folder.path()}, two_columns(), limits)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(calls.size());
    for (const std::string& call : calls) threads.emplace_back(run, give(*sinks[0], call));
  }
  publish(sinks);
  CHECK((folder.read(path) == written({.path = path}, {all})));
  CHECK((read_pass(*open_paths(folder, {path})).text == "a,b\n" + all));
}

TEST_CASE("outputs appear together or not at all") {
  const Folder folder;
  folder.write("old.csv", "last night");
  Sinks sinks = open_all(folder, {"old.csv", "new.csv", "deep/er/last.csv"});
  CHECK(folder.read("old.csv") == "last night");

  SECTION("published") {
    publish(sinks);
    CHECK(folder.read("old.csv") == "a,b\n1,2\n");
    CHECK(listing(folder) == std::set<std::string>{"old.csv", "new.csv", "deep", "deep/er", "deep/er/last.csv"});
  }
  SECTION("abandoned") {
    sinks.clear();
    CHECK(listing(folder) == std::set<std::string>{"old.csv"});
  }
  SECTION("the last rename fails") {
    fs::create_directories(folder.path() / "deep/er/last.csv");
    CHECK_THAT(message_of<SystemError>([&] { publish(sinks); }), ContainsSubstring("last.csv"));
    sinks.clear();
    CHECK(folder.read("old.csv") == "last night");
    CHECK(listing(folder) == std::set<std::string>{"old.csv", "deep", "deep/er", "deep/er/last.csv"});
  }
}

TEST_CASE("a replaced output keeps its permissions and the links to it") {
  const Folder folder;
  folder.write("real/o.csv", "old");
  const fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(folder.path() / "real/o.csv", permissions);
  fs::create_symlink("real/o.csv", folder.path() / "link.csv");
  fs::create_symlink("real/later.csv", folder.path() / "dangling.csv");
  publish(open_all(folder, {"link.csv", "dangling.csv"}));
  CHECK(fs::is_symlink(folder.path() / "link.csv"));
  CHECK(folder.read("real/o.csv") == "a,b\n1,2\n");
  CHECK(folder.read("real/later.csv") == "a,b\n1,2\n");
  CHECK(fs::status(folder.path() / "real/o.csv").permissions() == permissions);
}

TEST_CASE("a pipe is written directly, and a folder refused") {
  const Folder folder;
  REQUIRE(::mkfifo((folder.path() / "pipe").c_str(), S_IRWXU) == 0);
  File pipe = File::try_open(folder.path() / "pipe", O_RDONLY | O_NONBLOCK, "pipe").value();
  publish(open_all(folder, {"pipe"}));
  std::string buffer(100, '\0');
  buffer.resize(pipe.read(buffer));
  CHECK(buffer == "a,b\n1,2\n");
  CHECK(fs::is_fifo(folder.path() / "pipe"));
  CHECK_THROWS_AS(open_all(folder, {"."}), JobError);
}

TEST_CASE("an output may be neither an input nor another output, by any path") {
  const Folder folder;
  folder.write("in.csv", "k\n");
  fs::create_hard_link(folder.path() / "in.csv", folder.path() / "hard.csv");
  fs::create_directory_symlink(".", folder.path() / "here");
  const auto verdict = [&](const std::string& first, const std::string& second) {
    const Job job{.folder = folder.path(), .outputs = {{.name = "x", .path = first}, {.name = "y", .path = second}}};
    return message_of<JobError>([&] { check_output_paths(job, {open_paths(folder, {"in.csv"})->parts()}); });
  };
  CHECK(verdict("a.csv", "b.csv") == "no error");
  CHECK(verdict("/dev/null", "/dev/null") == "no error");
  CHECK_THAT(verdict("a.csv", "hard.csv"), ContainsSubstring("y would overwrite in.csv"));
  CHECK_THAT(verdict("a.csv", "new/../in.csv"), ContainsSubstring("y would overwrite in.csv"));
  CHECK_THAT(verdict("new/a.csv", "here/new/./a.csv"), ContainsSubstring("x and y"));
  CHECK_THAT(verdict("-", "-"), ContainsSubstring("standard output"));
}

TEST_CASE("a terminal gets an aligned table") {
  const Folder folder;
  const Schema schema{.names = {"town", "n", "note"}, .types = {Type{}, Type{.kind = Kind::integer}, Type{}}};
  const auto sink =
      open_terminal_sink(File::try_open(folder.path() / "tty", O_CREAT | O_WRONLY, "tty").value(), schema);
  give(*sink, "東京都,5,\"a,\nb\"\nKöln,120,\x1b[m\nOslo,,\n");
  const std::string table =
      "town      n  note\n"
      "------  ---  ------\n"
      "東京都    5  a,\\nb\n"
      "Köln    120  \\x1b[m\n"
      "Oslo\n";
  SECTION("when it is short") {
    sink->prepare();
    CHECK(folder.read("tty") == table);
  }
  SECTION("as it grows, with no value cut") {
    for (int row = 0; row < 10'000; ++row) give(*sink, "Bergen,1,x\n");
    give(*sink, "Kristiansand,1,x\n");
    CHECK(folder.read("tty")->starts_with(table));
    CHECK(folder.read("tty")->ends_with("Bergen    1  x\nKristiansand    1  x\n"));
  }
}

}  // namespace
}  // namespace tenon::test
