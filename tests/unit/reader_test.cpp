#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "storage/file/file.hpp"
#include "storage/open/open.hpp"
#include "storage/source/parts.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/compress.hpp"
#include "tests/unit/reading.hpp"

namespace tenon::test {
namespace {

std::string numbered_rows(int count) {
  std::string text;
  for (int row = 0; row < count; ++row) text += std::to_string(row) + "," + std::to_string(row * 7919 % 1000) + "\n";
  return text;
}

TEST_CASE("the parts of a source are read in turn and aligned by name") {
  const Folder folder;
  folder.write("[x]/b.csv", "Title;K\n\"b, too\";2\nc;3");
  folder.write("[x]/a.csv", "k,title\n1,a\n");
  folder.write("[x]/c.csv", "k,title\n");
  folder.write("[x]/d.csv/inner", "");
  folder.write("[x]/last[1].txt", "\nk,title\n4,d\n");
  const auto reader =
      open_reader({.name = "m", .paths = {"*.csv", "last[1].txt"}}, {.folder = folder.path() / "[x]"}, kReadLimits);
  REQUIRE(reader->parts().size() == 4);
  CHECK(reader->parts()[1].name == "b.csv");
  CHECK(reader->fraction_read() == 0.0);

  const Pass pass = read_pass(*reader);
  CHECK(pass.text == "k,title\n1,a\n2,\"b, too\"\n3,c\n4,d\n");
  CHECK(pass.lines == std::vector<uint64_t>{2, 2, 3, 3});
  CHECK(reader->fraction_read() == 1.0);
  REQUIRE(reader->can_rewind());
  reader->start_pass({});
  CHECK(read_pass(*reader) == pass);
}

std::string names_matching(const Folder& folder, const std::string& pattern) {
  std::string names;
  for (const Part& part : find_parts({.name = "m", .paths = {pattern}}, {.folder = folder.path()})) {
    names += part.name + ' ';
  }
  return names;
}

TEST_CASE("two stars match every depth of folders", "[paths]") {
  const Folder folder;
  for (const char* name : {"in/a.csv", "in/b/b.csv", "in/b/b/c.csv", "in/b/d.txt", "in/.old/e.csv", "in/.f.csv"}) {
    folder.write(name, "k\n");
  }
  std::filesystem::create_directory_symlink(".", folder.path() / "in/loop");
  CHECK(names_matching(folder, "in/**/*.csv") == "in/a.csv in/b/b.csv in/b/b/c.csv ");
  CHECK(names_matching(folder, "**/b/**/*.csv") == "in/b/b.csv in/b/b/c.csv ");
  CHECK(names_matching(folder, "in/b/**") == "in/b/b.csv in/b/b/c.csv in/b/d.txt ");
  CHECK(names_matching(folder, "in/*/?.csv") == "in/b/b.csv in/loop/a.csv ");
  CHECK(names_matching(folder, folder.path() / "**/c.csv") == (folder.path() / "in/b/b/c.csv ").string());
  CHECK_THAT(message_of<JobError>([&] { names_matching(folder, "in/**.csv"); }), ContainsSubstring("**/*.csv"));

  const SourceSpec source{.paths = {"in/**/*.csv"}};
  CHECK(would_name(source, {}, "in/new.csv"));
  CHECK(would_name(source, {}, "in/x/y/new.csv"));
  CHECK_FALSE(would_name(source, {}, "out/x/new.csv"));
}

TEST_CASE("a glob does not read the files of a table that has a log", "[paths]") {
  for (const auto& [format, log] : {std::pair{"Delta", "t/_delta_log/0.json"},
                                    {"Hudi", "t/.hoodie/hoodie.properties"},
                                    {"Iceberg", "t/metadata/00001-a.metadata.json"}}) {
    const Folder folder;
    folder.write("t/data/day=1/a.parquet", "");
    folder.write("t/metadata/notes.json", "");
    CHECK(names_matching(folder, "t/**/*.parquet") == "t/data/day=1/a.parquet ");
    folder.write(log, "");
    for (const char* path : {"t/**/*.parquet", "t/data/day=1/*", "t"}) {
      CHECK_THAT(message_of<JobError>([&] { names_matching(folder, path); }), ContainsSubstring(format));
    }
    CHECK(names_matching(folder, "t/data/day=1/a.parquet") == "t/data/day=1/a.parquet ");
  }
}

TEST_CASE("a list of files, or of headers, that the cap cannot hold is refused", "[paths]") {
  const Folder folder;
  for (size_t file = 0; file < 100; ++file)
    folder.write(std::to_string(file) + ".csv", std::string(file, '\n') + "k\n1\n");
  const auto read_under = [&](size_t cap) {
    ReadLimits limits = kReadLimits;
    limits.memory_cap = cap;
    return message_of<SystemError>([&] { read_pass(*open_paths(folder, {"*.csv"}, {}, limits)); });
  };
  CHECK_THAT(read_under(16 * kKiB), ContainsSubstring("or more files of m; raise --memory"));
  CHECK_THAT(read_under(256 * kKiB), ContainsSubstring("different headers"));
  CHECK(read_under(64 * kMiB) == "no error");
}

TEST_CASE("parts with different columns are refused") {
  const Folder folder;
  folder.write("a.csv", "k,v\n1,2\n");
  folder.write("b.csv", "k,v,w\n1,2,3\n");
  for (const auto& paths : {std::vector<std::string>{"a.csv", "b.csv"}, std::vector<std::string>{"b.csv", "a.csv"}}) {
    CHECK_THAT(read_pass(*open_paths(folder, paths)).error,
               ContainsSubstring("b.csv has a column \"w\" that a.csv lacks"));
  }
}

TEST_CASE("a wrong path is the job's fault") {
  const Folder folder;
  folder.write("data/a.csv", "k\n");
  const auto refusal = [&](const std::string& path) {
    return message_of<JobError>([&] { open_paths(folder, {"data/a.csv", path}); });
  };
  CHECK_THAT(refusal("gone.csv"), ContainsSubstring("gone.csv: No such file"));
  CHECK_THAT(refusal("*.tsv"), ContainsSubstring("no file matches"));
  folder.write("empty/_SUCCESS", "");
  CHECK_THAT(refusal("empty"), ContainsSubstring("no data file"));
}

TEST_CASE("types reach the schema") {
  const Folder folder;
  folder.write("a.csv", "Price ;note\n");
  SourceSpec source{.name = "m", .paths = {"a.csv"}, .types = {{"price", "decimal"}}, .dialect = {.decimal_mark = ','}};
  const auto open = [&] { return open_reader(source, {.folder = folder.path()}, kReadLimits)->schema(); };
  const Schema schema = open();
  CHECK(schema.types[0].kind == Kind::decimal);
  CHECK(schema.types[0].decimal_mark == ',');
  CHECK(schema.types[0].declared);
  CHECK_FALSE(schema.types[1].declared);
  source.types = {{"notes", "text"}};
  CHECK_THAT(message_of<JobError>(open), ContainsSubstring("\"notes\"") && ContainsSubstring("`types`"));
}

TEST_CASE("compressed files") {
  const bool is_gzip = GENERATE(true, false);
  const std::string name = is_gzip ? "a.csv.GZ" : "a.csv.zst";
  const auto pack = is_gzip ? gzip : zstd;
  const std::string text = "k,v\n" + numbered_rows(50'000);
  const std::string members = pack(text.substr(0, 1001)) + pack("") + pack(text.substr(1001));
  const Folder folder;

  SECTION("are read through all their members") {
    folder.write(name, members);
    const auto reader = open_paths(folder, {name});
    CHECK_FALSE(reader->can_rewind());
    const Pass pass = read_pass(*reader);
    CHECK(pass.error.empty());
    CHECK((pass.text == text));
  }
  SECTION("give whole rows and then an error when cut off or damaged") {
    folder.write(name, GENERATE_COPY(members.substr(0, members.size() - 1), members.substr(0, members.size() / 2),
                                     members + "junk after the end"));
    const Pass pass = read_pass(*open_paths(folder, {name}));
    CHECK_THAT(pass.error, ContainsSubstring(name + " cannot be decompressed"));
    CHECK(text.starts_with(pass.text));
    CHECK(pass.faults.empty());
  }
  SECTION("are never empty") {
    folder.write(name, "");
    CHECK_THROWS_AS(open_paths(folder, {name}, {.header = false, .names = {"k"}}), DataError);
  }
}

TEST_CASE("a gzip header may be longer than any read, and its checksum counts") {
  constexpr size_t kFlagsAt = 3;
  constexpr size_t kFixedBytes = 10;
  constexpr char kNameAndComment = 8 | 16;
  const Folder folder;
  std::string packed = gzip("k\n1\n");
  packed[kFlagsAt] = kNameAndComment;
  packed.insert(kFixedBytes, std::string(kMiB, 'n') + '\0' + "comment" + '\0');
  folder.write("a.gz", packed);
  CHECK(read_pass(*open_paths(folder, {"a.gz"})).text == "k\n1\n");

  packed = gzip("k,v\n" + numbered_rows(50'000));
  packed[packed.size() - 2 * sizeof(uint32_t)] ^= 1;
  folder.write("a.gz", packed);
  CHECK_THAT(read_pass(*open_paths(folder, {"a.gz"})).error, ContainsSubstring("fails its checksum"));
}

TEST_CASE("zeros may follow gzip data, but nothing may follow them, and no reserved flag may be set") {
  const Folder folder;
  const auto read = [&](const std::string& bytes) {
    folder.write("a.gz", bytes);
    return read_pass(*open_paths(folder, {"a.gz"}));
  };
  const std::string text = "k,v\n" + numbered_rows(10'000);
  const std::string padded = gzip(text) + std::string(GENERATE(1, kMiB), '\0');
  const Pass pass = read(padded);
  CHECK(pass.error.empty());
  CHECK((pass.text == text));
  CHECK_THAT(read(padded + gzip("1,2\n")).error, ContainsSubstring("no gzip header"));

  std::string flagged = gzip("1,2\n");
  flagged[3] = '\x20';
  CHECK_THAT(read(gzip(text) + flagged).error, ContainsSubstring("no gzip header"));
  CHECK_THROWS_AS(read(flagged), DataError);
  CHECK_THROWS_AS(read(std::string(512, '\0')), DataError);
}

TEST_CASE("a zstd window must fit the memory cap") {
  using namespace std::string_literals;
  const Folder folder;
  folder.write("a.zst", "\x28\xb5\x2f\xfd\x00\x80\x21\x00\x00k\n1\n"s);  // a 64 MiB window, and one raw block
  CHECK_THAT(message_of<SystemError>([&] { open_paths(folder, {"a.zst"}); }), ContainsSubstring("--memory"));
  ReadLimits limits = kReadLimits;
  limits.memory_cap = 512 * kMiB;
  const auto reader = open_paths(folder, {"a.zst"}, {}, limits);
  CHECK(reader->memory_bytes() > 64 * kMiB);
  CHECK(read_pass(*reader).text == "k\n1\n");
}

TEST_CASE("a pipe is cut as a file is") {
  const std::string text = "k,v\r\n" + numbered_rows(20'000);
  const Folder folder;
  folder.write("file", text);
  REQUIRE(::mkfifo((folder.path() / "pipe").c_str(), S_IRWXU) == 0);
  const std::jthread writer([&] {
    File pipe = File::try_open(folder.path() / "pipe", O_WRONLY, "pipe").value();
    for (size_t at = 0; at < text.size(); at += 777) pipe.write(text.substr(at, 777));
  });
  const auto cuts = [&](const std::string& name) {
    const auto reader = open_paths(folder, {name});
    CHECK(reader->can_rewind() == (name == "file"));
    std::vector<std::string> chunks;
    for (Chunk chunk; reader->next(chunk);) chunks.emplace_back(chunk.raw.view());
    return chunks;
  };
  const std::vector<std::string> piped = cuts("pipe");
  CHECK(piped.size() > 2);
  CHECK((piped == cuts("file")));
}

TEST_CASE("a file that changes is an error") {
  const Folder folder;
  const std::string text = "k,v\n" + numbered_rows(20'000);
  folder.write("a.csv", text);
  const auto reader = open_paths(folder, {"a.csv"});
  SECTION("during a pass") {
    Chunk chunk;
    REQUIRE(reader->next(chunk));
    folder.write("a.csv", text + "1,2\n");
  }
  SECTION("between passes") {
    read_pass(*reader);
    folder.write("b.csv", text);
    std::filesystem::rename(folder.path() / "b.csv", folder.path() / "a.csv");
    reader->start_pass({});
  }
  CHECK_THAT(message_of<SystemError>([&] { read_pass(*reader); }), ContainsSubstring("a.csv changed"));
}

TEST_CASE("a temporary file has no name, and reads back what was written") {
  const Folder folder;
  File file = File::temporary(scratch_folder(folder.path()));
  file.write("hello");
  file.write_at(3, "p me");
  std::string buffer(10, '.');
  CHECK(file.read_at(1, buffer) == 6);
  CHECK(buffer == "elp me....");
  CHECK(file.size() == 7);
  CHECK(std::filesystem::is_empty(folder.path()));
  CHECK_THAT(message_of<SystemError>([&] { return File::temporary(folder.path() / "gone"); }),
             ContainsSubstring("gone: No such file"));
}

}  // namespace
}  // namespace tenon::test
