#include <iconv.h>

#include <random>

#include "tests/support/catch.hpp"
#include "tests/unit/reading.hpp"

namespace tenon::test {
namespace {

using namespace std::string_literals;
using Lines = std::vector<uint64_t>;

/// Reads `bytes` as a file, and requires the same result wherever its chunks end.
Pass read(std::string_view bytes, const Dialect& dialect = {}, ReadLimits limits = kReadLimits) {
  const Folder folder;
  folder.write("in.csv", bytes);
  Pass whole = read_pass(*open_paths(folder, {"in.csv"}, dialect, limits));
  for (const size_t chunk_bytes : {1, 3, 7, 200}) {
    limits.chunk_bytes = chunk_bytes;
    INFO("chunks of " << chunk_bytes);
    REQUIRE(read_pass(*open_paths(folder, {"in.csv"}, dialect, limits)) == whole);
  }
  return whole;
}

std::string clean(std::string_view bytes, const Dialect& dialect = {}) {
  const Pass pass = read(bytes, dialect);
  CAPTURE(pass.faults);
  CHECK(pass.faults.empty());
  CHECK(pass.error.empty());
  return pass.text;
}

std::string only_fault(std::string_view bytes, const Dialect& dialect = {}) {
  const Pass pass = read(bytes, dialect);
  REQUIRE(pass.faults.size() == 1);
  return pass.faults.front();
}

std::string refusal(std::string_view bytes, const Dialect& dialect = {}) {
  return message_of<DataError>([&] { read(bytes, dialect); });
}

TEST_CASE("every usual spelling of a table gives the same rows") {
  const std::string bytes =
      GENERATE("k,town\n1,Köln\n2,\n"s, "\xef\xbb\xbfk,town\r\n1,Köln\r\n2,"s, "k\ttown\r1\tKöln\r2\t\r"s,
               "\"k\";\"town\"\n1;Köln\n2;\"\"\n"s, "k|town|\n1|Köln|\n2||\n"s,
               "\"k\", \"town\"\n\"1\", \"Köln\"\n\"2\", \"\"\n"s, "k, town\n1,   Köln\n2, \n"s,
               "\n \nk,town,,\n1,Köln,,\n,,,\n\n2,,\"\",\n"s, "sep=;\r\nk;town\r\n1;Köln\r\n2;"s,
               "k,town,\n1,\"Köln\" \n2,,\n"s, "\xfe\xff\0k\0,\0t\0o\0w\0n\0\n\0001\0,\0K\0\xf6\0l\0n\0\n\0002\0,"s);
  INFO(bytes);
  CHECK(clean(bytes) == "k,town\n1,Köln\n2,\n");
}

TEST_CASE("dialect settings") {
  CHECK(clean("1|K\xf6ln|\"x\n2|\\N|y\n", {.delimiter = '|',
                                           .quote = std::nullopt,
                                           .header = false,
                                           .names = {"k", "town", "note"},
                                           .nulls = {"\\N"},
                                           .encoding = "windows-1252"}) == "k,town,note\n1,Köln,\"\"\"x\"\n2,,y\n");
  CHECK(clean("a,b\n'it''s, so',\"\n", {.quote = '\''}) == "a,b\n\"it's, so\",\"\"\"\"\n");
  CHECK(clean("a;b\n,x;y,;z\n", {.quote = ','}) == "a,b\nx;y,z\n");
  CHECK(clean("a \"title\n\nk;p\n1;12,50\n", {.skip = 2}) == "k,p\n1,\"12,50\"\n");
  CHECK(clean("x,x\n1,2\n", {.names = {"a", "b"}}) == "a,b\n1,2\n");
  CHECK(clean("1|2|\n3||\n", {.header = false, .names = {"a", "b"}}) == "a,b\n1,2\n3,\n");
  CHECK(clean("", {.header = false, .names = {"a", "b"}}) == "a,b\n");
  CHECK(clean("a b\n1 \"x y\"\n", {.delimiter = ' '}) == "a,b\n1,x y\n");
  CHECK(clean("a,b\nNA,\"NA\"\nNAN,1\n", {.nulls = {"NA"}}) == "a,b\n,\nNAN,1\n");
  CHECK(clean("a,b,\n1,2,NA\n3,5\" nail,NA\n", {.nulls = {"NA"}}) == "a,b\n1,2\n3,\"5\"\" nail\"\n");
  CHECK(clean("sep='\n'a,b'\n", {.quote = '\''}) == "sep='\n\"a,b\"\n");
  CHECK_THAT(message_of<JobError>([] { read("a\n", {.encoding = "klingon"}); }), ContainsSubstring("klingon"));
#ifdef _LIBICONV_VERSION
  const std::string list_of_names = "libiconv";
#else
  const std::string list_of_names = "iconv -l";
#endif
  CHECK_THAT(message_of<JobError>([] { read("a\n", {.encoding = "klingon"}); }), ContainsSubstring(list_of_names));
}

TEST_CASE("a quoted empty field is empty text, unless the header shows that everything is quoted") {
  CHECK(clean("a,b\n\"\",\n5\" nail,\"\"\n") == "a,b\n\"\",\n\"5\"\" nail\",\"\"\n");
  CHECK(clean("a;b\r\n1;''\r\n", {.quote = '\''}) == "a,b\n1,\"\"\n");
  CHECK(clean("\"1\",\"\"\n", {.header = false, .names = {"a", "b"}}) == "a,b\n1,\"\"\n");
  CHECK(clean("\"a,b\"\n\"\"\n") == "a,b\n\"\"\n");
  CHECK(clean("\"a\",\"b\",\n1,\"\",\n5\" nail,\"\",\n") == "a,b\n1,\n\"5\"\" nail\",\n");
  CHECK(clean("a,b\n1,\"\"\n", {.nulls = {""}}) == "a,b\n1,\n");
}

TEST_CASE("in tab-separated text, a quoted field may not span lines that are whole rows") {
  const std::string bytes = "id\ttitle\n1\t\"Draft\r\n\r\n2\tPlain\n3\tVinyl 12\"\n4\tLast\n";
  CHECK_THAT(only_fault(bytes), ContainsSubstring("2: quotes join 4 lines") && ContainsSubstring("quote = false"));
  CHECK(read(bytes).lines == Lines{2, 6});
  CHECK(read(bytes, {.quote = std::nullopt}).lines == Lines{2, 4, 5, 6});
  CHECK(clean(bytes, {.quote_is_set = true}) == "id,title\n1,\"Draft\r\n\r\n2\tPlain\n3\tVinyl 12\"\n4,Last\n");
  CHECK_THAT(only_fault("title\tnote\n\"Draft\t\nVinyl 12\"\t\n"), ContainsSubstring("quotes join 2 lines"));
  CHECK_THAT(refusal("id\t\"title\n1\tVinyl 12\"\n"), ContainsSubstring("quotes join 2 lines"));
  CHECK(clean("id\ttitle\n1\t\"two\nlines\"\n") == "id,title\n1,\"two\nlines\"\n");
  CHECK(clean("id,title\n1,\"a\nb,c\"\n") == "id,title\n1,\"a\nb,c\"\n");

  const std::string one_column = "title\n\"Draft\nPlain\nVinyl 12\"\nLast\n";
  CHECK_THAT(read(one_column, {.delimiter = '\t'}).faults.at(0), ContainsSubstring("2: quotes join 3 lines"));
  CHECK(read(one_column, {.delimiter = '\t', .quote = std::nullopt}).lines == Lines{2, 3, 4, 5});
  CHECK(clean(one_column, {.delimiter = '\t', .quote_is_set = true}) == one_column);
}

TEST_CASE("a letter that an accent could follow is not lost at the end of a file") {
  // The second fills the blocks of the conversion exactly.
  const std::string city = std::string(GENERATE(0, 64 * kKiB - 7), 'x') + "Hanoi";
  CHECK((clean("c\n" + city, {.encoding = "windows-1258"}) == "c\n" + city + "\n"));
}

TEST_CASE("spaces are part of a value unless the header has one after each delimiter") {
  CHECK(clean("a,b\n 1, 2 \n") == "a,b\n 1, 2 \n");
  CHECK(clean("a,b, c\n1, 2, 3\n") == "a,b, c\n1, 2, 3\n");
}

TEST_CASE("a row knows its line and its raw text") {
  const Pass pass = read("id,k\n\"a\r\nb\",B\n\n5\" nail,B\r\n , \n\"plain\",Z\n");
  CHECK(pass.text == "id,k\n\"a\r\nb\",B\n\"5\"\" nail\",B\nplain,Z\n");
  CHECK(pass.lines == Lines{2, 5, 7});
  CHECK(pass.raw_rows == std::vector<std::string>{"\"a\r\nb\",B", "5\" nail,B", "\"plain\",Z"});
  CHECK(pass.blank_lines == 2);
  CHECK(read("\n\"a\nb\",c\n1,2\n").lines == Lines{4});
  CHECK(read("a\n1\n\n\"\"\n").lines == Lines{2, 4});
}

TEST_CASE("a header with two possible delimiters is settled by the rows, or refused") {
  CHECK(clean("name;price, EUR\na;1,5\nb;2\n") == "name,price, EUR\na,\"1,5\"\nb,2\n");
  CHECK(clean("\"a,b\";c\n1;2\n") == "a,b,c\n1,2\n");
  CHECK(clean("k,tags\n1,a;b;c\n2,d;e;f\n") == "k,tags\n1,a;b;c\n2,d;e;f\n");
  CHECK_THAT(refusal("a,b;c\n1,2;3\n"), ContainsSubstring("in.csv, line 1") && ContainsSubstring("`delimiter`"));
}

TEST_CASE("a title or comments are passed over") {
  std::string comments;
  for (int line = 0; line < 50; ++line) comments += "# a remark; and more of it\n";
  const auto [title, skip] = GENERATE_COPY(table<std::string, size_t>({{"Sales\n", 1},
                                                                       {"Sales, March\n\n", 2},
                                                                       {"Sales;;\nby Ada;;\n;;\n", 3},
                                                                       {"\nSales\nMarch\n", 3},
                                                                       {"Printed;2026-01-15\n\n", 2},
                                                                       {"# made by hand\n", 1},
                                                                       {comments, 50}}));
  const std::string bytes = title + "k;p;q\n1;12,50;\n2;3;4\n";
  INFO(bytes);
  CHECK(read(bytes).lines == Lines{skip + 2, skip + 3});
  CHECK(read(bytes) == read(bytes, {.skip = skip}));
}

TEST_CASE("a line that could be the header is refused with the skip that mends it") {
  for (const char* bytes : {"a,b\nr1,1,2\nr2,3,4\n", "name\nSmith, John\nDoe, Jane\n", "tags\na;b\nc;d\n",
                            "#id\n1,2\n3,4\n", "a,b;c\nk;p;q\n1;2;3\n"}) {
    CHECK_THAT(refusal(bytes), ContainsSubstring("`skip = 1`"));
  }
  CHECK(clean("#name;place\nAnn;Paris, France\nBo;Rome, Italy\n").starts_with("#name,place\n"));
  CHECK(clean("# id,name\nx,Ann\n") == "# id,name\nx,Ann\n");
}

TEST_CASE("a header below a title that needs `names` is told its `skip` too") {
  CHECK_THAT(refusal("Stock report\n\nk,n,n\na,1,2\nb,3,4\n"), ContainsSubstring("`names`, and set `skip = 2`"));
}

TEST_CASE("a note beside the table does not make its row the header") {
  CHECK(read("k,n,\n\na,x,check\nb,y,\nc,z,\n").text.starts_with("k,n\n"));
}

TEST_CASE("a footer does not hide a title") {
  CHECK(read("Sales\nk;p\n1;2\n3;4\n(2 rows)\n").lines == Lines{3, 4, 5});
  CHECK(read("tags\na;b\nc;d\ne\n").text == "tags\na;b\nc;d\ne\n");
}

TEST_CASE("a footer is the last lines that are not blank, in a plain file or a converted one") {
  const Dialect dialect{.encoding = GENERATE("", "latin1"), .footer = 2};
  CHECK(clean("a,b\r\n1,2\r\n\"Total,2\r\n\r\n(1 row)\r\n,\r\n", dialect) == "a,b\n1,2\n");
  CHECK(clean("a,b\nx\ny", dialect) == "a,b\n");
  CHECK_THAT(refusal("a,b\n1,2\n", dialect), ContainsSubstring("empty"));
  CHECK_THAT(only_fault("a,b\n1,2\n(1 row)\n"), ContainsSubstring("`footer`"));

  std::string rows = "a,b\n";
  while (rows.size() < 200 * kKiB) rows += std::to_string(rows.size()) + "," + std::string(500, 'x') + "\n";
  CHECK((clean(rows + "one\ntwo\n", dialect) == rows));
  CHECK_THAT(refusal(rows + rows, {.footer = 500}), ContainsSubstring("longer than 64 KiB"));
}

TEST_CASE("with quotes, an escape counts only inside them") {
  const Dialect spark{.escape = '\\'};
  CHECK(clean(R"(a,b
"5\" nail",CORP\ann\
"x,\\","C:\new\0"
"\"",""""
)",
              spark) == "a,b\n\"5\"\" nail\",CORP\\ann\\\n\"x,\\\",C:\\new\0\n\"\"\"\",\"\"\"\"\n"s);
  for (const char* value : {R"("5\" nail")", R"("5\"")", R"("a\",b")"}) {
    const Pass pass = read("a,b\n1,"s + value + "\n2,x\n", {.skip = 0});
    CHECK_THAT(pass.faults.empty() ? pass.error : pass.faults[0],
               ContainsSubstring(R"(`escape = '\'`)") && !ContainsSubstring("quote = false"));
  }
  CHECK_THAT(only_fault("a\tb\n1\tx\\\\y\n", spark), ContainsSubstring("`quote = false` if this is PostgreSQL's"));
  CHECK(clean("a\tb\n1\tx\\\\y\n", {.quote_is_set = true, .escape = '\\'}) == "a,b\n1,x\\\\y\n");
}

TEST_CASE("without quotes, an escape counts anywhere, and only the file's own line end ends a row") {
  const Dialect dump{.quote = std::nullopt, .header = false, .names = {"a", "b"}, .escape = '\\'};
  CHECK(clean("\\\\N\t\\N\n\"q\"\t\\t\\\t\\n\\r\n", dump) == "a,b\n\\N,\n\"\"\"q\"\"\",\"\t\t\n\r\"\n");
  CHECK(clean("1\tone\r\\\ntwo\n2\tend\r\n", dump) == "a,b\n1,\"one\r\ntwo\"\n2,\"end\r\"\n");
  CHECK(read("1\tone\r\\\ntwo\n2\tend\r\n", dump).lines == Lines{1, 3});
  CHECK(clean("1\tone\\\r\ntwo\r\n2\tend\r\n", dump) == "a,b\n1,\"one\r\ntwo\"\n2,end\n");
  CHECK_THAT(only_fault("1\tx\n2\tcut\\\noff\\", dump), ContainsSubstring("the file ends in the middle"));
  CHECK_THAT(only_fault("a\tb\n1\tx\n2\tx\\\ty\n"), ContainsSubstring("MySQL's"));
}

TEST_CASE("a delimiter may have several bytes") {
  CHECK(clean("a::b\n1:::\"x\n\"y::\nz\"::B:b\n::\n", {.long_delimiter = "::"}) ==
        "a,b\n1,\":\"\"x\"\n\"y::\nz\",B:b\n");
  CHECK(clean("a¦b\n°¦\"¦\"\n", {.long_delimiter = "¦"}) == "a,b\n°,¦\n");
  CHECK(clean("a | b\n\"x\" | y|z\n", {.long_delimiter = " | "}) == "a,b\nx,y|z\n");
}

TEST_CASE("fixed widths count characters, and drop the spaces that pad them") {
  const Dialect fixed{.nulls = {"-"}, .widths = {3, 12, 2}};
  CHECK(clean("id name        n\r\nÅX Åland, Mar 12\r\n\r\n  1\"a\"  b       -\r\n2  short   \r\n3", fixed) ==
        "id,name,n\nÅX,\"Åland, Mar 1\",2\n1,\"\"\"a\"\"  b\",\n2,short,\n3,,\n");
  CHECK_THAT(only_fault("a b\n1 2 3\n", {.widths = {2, 2}}), ContainsSubstring("with \"3\". Check `widths`"));
  CHECK_THAT(refusal("a b c\n", {.widths = {2, 2}}), ContainsSubstring("`widths`"));
}

TEST_CASE("a value on the first line may hold a zero byte") {
  CHECK(clean("1,a\0b\n"s, {.header = false, .names = {"k", "v"}}) == "k,v\n1,a\0b\n"s);
}

TEST_CASE("ragged rows are not taken for a table under a title") {
  CHECK(read("a,b\n1,2\n1,2,3\n1,2,3\n").faults.size() == 2);
  CHECK(read("a,b\n1,2,3\n1,2,3\n", {.skip = 0}).faults.size() == 2);
}

TEST_CASE("headers that cannot be read") {
  CHECK(clean(",a,,b\n1,2,3,4\n") == "column_1,a,column_3,b\n1,2,3,4\n");
  CHECK_THAT(refusal("id,x,id\n"), ContainsSubstring("\"id\"") && ContainsSubstring("`names`"));
  CHECK_THAT(refusal(""), ContainsSubstring("in.csv is empty"));
  CHECK_THAT(refusal("\xef\xbb\xbf\r\n"), ContainsSubstring("empty"));
  CHECK_THAT(refusal("a\n1\n", {.skip = 5}), ContainsSubstring("`skip`"));
  CHECK_THAT(refusal("\"a,b\n1,2\n"), ContainsSubstring("quote"));
  CHECK_THAT(refusal("Gr\xf6\xdf,b\n"), ContainsSubstring("`encoding`"));
  CHECK_THAT(refusal("a\0,\0b\0\n\0"s), ContainsSubstring("UTF-16LE"));
  CHECK_THAT(refusal("PK\x03\x04..."), ContainsSubstring("workbook"));
  CHECK_THAT(refusal("\x1f\x8b..."), ContainsSubstring(".gz"));
}

TEST_CASE("a malformed row names its line, column, value and remedy") {
  CHECK_THAT(only_fault("k,town\n1,a\n2,Oslo,Norway\n"), ContainsSubstring("3: the row has 3 fields, not 2"));
  CHECK_THAT(only_fault("k,town\n1,K\xf6ln\n2,ö\n"),
             ContainsSubstring("2: column \"town\" holds \"K") && ContainsSubstring("`encoding`"));
  CHECK_THAT(only_fault("k,town\n1,\x81\n", {.encoding = "windows-1252"}), ContainsSubstring("valid windows-1252"));
  CHECK_THAT(only_fault("\xff\xfek\0\n\0\x00\xd8\n\0x\0\n\0"s), ContainsSubstring("2: column \"k\""));
  CHECK_THAT(only_fault("\xff\xfek\0\n\0x\0y"s), ContainsSubstring("UTF-16LE"));
  CHECK_THAT(only_fault("k,v\n1,\"5\" nail\"\n2,b\n"), ContainsSubstring("closing quote"));
  CHECK_THAT(only_fault("k,v\n1,a\n\"Al,2\n"), ContainsSubstring("3: column \"k\"") && ContainsSubstring("never"));
  CHECK_THAT(only_fault("k,v,\n1,a,\n2,b,c\n"), ContainsSubstring("field 3 holds \"c\", but has no name"));
  CHECK_THAT(only_fault("a,b,c,\n1,2,3,\n1,3,\n"), ContainsSubstring("3 fields, not 4"));
  CHECK(read("a,b\n1\n2,3,4\n5,6\n").text == "a,b\n,\n,\n5,6\n");
}

TEST_CASE("tiny malformed rows of a wide table decode to a small multiple of their chunk") {
  std::string text = "c";
  for (int column = 1; column < 500; ++column) text += ",c" + std::to_string(column);
  for (int row = 0; row < 3000; ++row) text += row == 1000 ? "\n\"" + std::string(2000, '\n') + "\"" : "\nx";
  const Folder folder;
  folder.write("wide.csv", text);
  const auto reader = open_paths(folder, {"wide.csv"}, {.skip = 0});
  size_t malformed = 0;
  for (Chunk chunk; reader->next(chunk); malformed += chunk.malformed.size()) {
    reader->decode(chunk);
    CHECK(chunk.rows.text.size() <= 2 * kReadLimits.chunk_bytes);
  }
  CHECK(malformed == 3000);
}

TEST_CASE("a quote that hides later rows ends the source, after the rows before it") {
  std::string bytes = "k,v\n1,a\n2,\"b\n";
  for (int row = 0; row < 100; ++row) bytes += "3,c\n";
  ReadLimits limits = kReadLimits;
  limits.row_bytes = GENERATE(50, 5000);
  const Pass pass = read(bytes, {}, limits);
  CHECK(pass.lines == Lines{2});
  CHECK(pass.faults.empty());
  CHECK_THAT(pass.error, ContainsSubstring("never closed"));
}

TEST_CASE("a row may be as long as the limit, and a header longer than the sample") {
  const std::string name(70'000, 'n');
  const std::string value(kReadLimits.row_bytes - 2, 'v');
  CHECK(clean(name + ";b\r\n1;" + value + "\r\n2;x") == name + ",b\n1," + value + "\n2,x\n");
  CHECK_THAT(read("a;b\n1;" + value + "vv\n").error, ContainsSubstring("--memory"));
}

/// Random values, spelt in a random way, beside the canonical text and the lines that they must give.
class RandomFile {
 public:
  explicit RandomFile(unsigned seed) : random_(seed) {
    dialect.delimiter = tidy_ ? ',' : ",;\t"[random_() % 3];
    dialect.quote_is_set = true;
    dialect.nulls.resize(tidy_ ? 0 : 1);  // so that a quoted empty field is null whatever the header
    for (size_t column = 0; column < width_; ++column) add_field("c" + std::to_string(column), column);
    for (size_t rows = seed % 16 == 0 ? 3000 : random_() % 30; rows > 0; --rows) {
      if (!tidy_ && one_in(20)) end_line(" ");
      expected_lines.push_back(line_);
      const size_t filled = random_() % width_;
      for (size_t column = 0; column < width_; ++column) add_field(value() + (column == filled ? "x" : ""), column);
    }
  }

  Dialect dialect;
  std::string bytes;
  std::string expected;
  Lines expected_lines;

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  std::string value() {
    static constexpr std::array kPieces{",", ";", "\"", "\"\"", " ", "é", "\t", "\r\n", "\nz", "\rz"};
    std::string text;
    for (size_t pieces = random_() % 4; pieces > 0; --pieces) {
      text += one_in(3) ? kPieces[random_() % (tidy_ ? 7 : kPieces.size())] : std::string(random_() % 24, 'a');
    }
    return text;
  }

  static std::string in_quotes(const std::string& text) {
    std::string quoted = "\"";
    for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
  }

  void add_field(const std::string& text, size_t column) {
    const bool special = text.find_first_of(",\"\r\n") != std::string::npos;
    const bool must_quote = text.find_first_of({*dialect.delimiter, '\r', '\n'}) != std::string::npos ||
                            text.starts_with('"') || (spaced_ && text.starts_with(' '));
    expected += (special ? in_quotes(text) : text) + (column + 1 == width_ ? "\n" : ",");
    bytes += (tidy_ ? special : must_quote || one_in(2)) ? in_quotes(text) : text;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) ++line_;
    }
    if (column + 1 < width_) {
      (bytes += *dialect.delimiter) += spaced_ ? " " : "";
    } else {
      end_line("");
    }
  }

  void end_line(const std::string& text) {
    static constexpr std::array kEnds{"\n", "\r\n", "\r"};
    bytes += text + kEnds[tidy_ ? 0 : random_() % kEnds.size()];
    ++line_;
  }

  std::mt19937 random_;
  size_t width_ = 1 + random_() % 5;
  bool tidy_ = one_in(4);
  bool spaced_ = !tidy_ && width_ > 1 && one_in(3);
  uint64_t line_ = 1;
};

TEST_CASE("random tables come back from any spelling") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    INFO("seed " << seed);
    const RandomFile file(seed);
    const Pass pass = read(file.bytes, file.dialect);
    REQUIRE(pass.text == file.expected);
    REQUIRE(pass.lines == file.expected_lines);
  }
}

TEST_CASE("in random bytes, every line belongs to one row or is blank, wherever chunks end") {
  std::mt19937 random(4);
  const auto count_lines = [](std::string_view text) {
    size_t lines = 1;
    for (size_t at = 0; at < text.size(); ++at) {
      lines += text[at] == '\r' || (text[at] == '\n' && (at == 0 || text[at - 1] != '\r')) ? 1 : 0;
    }
    return lines;
  };
  for (int round = 0; round < 400; ++round) {
    constexpr std::string_view kBytes = "aaaa,,,\"\"\n\n\r \xff";
    std::string body;
    for (size_t size = random() % 300; size > 0; --size) body += kBytes[random() % kBytes.size()];
    body += 'z';
    INFO(body);
    const std::string header = round % 2 == 0 ? "a,b\n" : "a, b\n";
    if (read(header + body, {.skip = 0}).error.find("never closed") != std::string::npos) body += '"';
    const Pass pass = read(header + body, {.skip = 0});
    size_t lines = pass.blank_lines;
    for (const std::string& raw : pass.raw_rows) lines += count_lines(raw);
    REQUIRE(lines == count_lines(body));
  }
}

}  // namespace
}  // namespace tenon::test
