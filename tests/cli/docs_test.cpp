// Runs the examples in the README and the manual. docs/developing.md says how to write them.

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/markdown.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> kPrograms{"tenon", "scripts/tenon", "cd", "cat", "cmp", "printf"};

constexpr std::string_view kExpressionJob = R"(
[main]
path = "row.csv"
[[output]]
name = "result"
path = "-"
columns = ['''{} as result''']
header = false
delimiter = "tab"
null = "null"
)";

std::string program_of(const std::string& command) { return command.substr(0, command.find(' ')); }

/// Relative to the checkout.
std::vector<fs::path> pages() {
  std::vector<fs::path> found{"README.md", "examples/README.md"};
  for (const auto& file : fs::recursive_directory_iterator(source_folder() / "docs")) {
    if (file.path().extension() == ".md") found.push_back(file.path().lexically_relative(source_folder()));
  }
  return found;
}

Markdown read_page(const fs::path& page) { return Markdown(read_file(source_folder() / page).value()); }

/// The files of `examples/`, relative to the checkout, less what running them leaves in subfolders.
std::vector<fs::path> example_files() {
  std::vector<fs::path> found;
  for (const auto& example : fs::directory_iterator(source_folder() / "examples")) {
    if (!example.is_directory()) continue;
    for (const auto& file : fs::directory_iterator(example)) {
      if (file.is_regular_file()) found.push_back(file.path().lexically_relative(source_folder()));
    }
  }
  return found;
}

std::vector<std::string> lines_of(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

std::string without_indents(const std::string& text) {
  std::string bare;
  for (const std::string& line : lines_of(text)) bare.append(std::string(absl::StripAsciiWhitespace(line))) += '\n';
  return bare;
}

bool is_part_of_an_example(const std::string& text) {
  const std::string part = without_indents(text);
  return std::ranges::any_of(example_files(), [&](const fs::path& file) {
    return without_indents(read_file(source_folder() / file).value()).find(part) != std::string::npos;
  });
}

/// Whether `printed` is `shown`, where each `...` stands for any text.
bool fits(std::string_view shown, std::string_view printed) {
  constexpr std::string_view kAny = "...";
  const size_t gap = shown.find(kAny);
  if (gap == std::string_view::npos) return shown == printed;
  if (!printed.starts_with(shown.substr(0, gap))) return false;
  for (size_t rest = gap; rest <= printed.size(); ++rest) {
    if (fits(shown.substr(gap + kAny.size()), printed.substr(rest))) return true;
  }
  return false;
}

/// One reader's way through a page: a shell that starts in a checkout with only the examples and `scripts/tenon`.
class Reader {
 public:
  Reader() {
    for (const fs::path& file : example_files()) folder_.write(here_ / file, read_file(source_folder() / file).value());
    fs::create_directory(here_ / "scripts");
    fs::create_symlink(tenon_binary(), here_ / "scripts/tenon");
  }

  void follow(const Markdown::Block& block) {
    if (block.above.find("<!-- not run: ") != std::string::npos) return;
    if (block.language == "pycon") return;  // the tests of the Python package run these
    if (!block.file.empty()) {
      save(block);
    } else if (block.language == "sh") {
      for (const std::string& command : lines_of(block.text)) type_unless_it_builds(command);
    } else if (block.language == "console") {
      replay(block.text);
    } else if (block.language == "expr") {
      for (const std::string& line : lines_of(block.text)) evaluate(line);
    } else if (!is_part_of_an_example(block.text)) {
      FAIL_CHECK("This block is neither run nor part of a file in examples/. See docs/developing.md.");
    }
  }

 private:
  /// Returns what a terminal would show. A `cd` lasts for the rest of the page.
  std::string type(const std::string& command) {
    // A page may also show commands that install things or reach a server, which a forgotten mark must not let run.
    if (std::ranges::count(kPrograms, program_of(command)) == 0) {
      FAIL_CHECK("$ " << command << "\nis not one that the tests run. See docs/developing.md.");
      return {};
    }
    folder_.write("here", here_.string());
    const Outcome outcome = shell(folder_, fmt::format("cd \"$(cat here)\" && {{ {}\n}} 2>&1 && pwd >&2", command));
    INFO("$ " << command << '\n' << outcome.out << outcome.err);
    CHECK(outcome.status == 0);
    if (outcome.status == 0) here_ = lines_of(outcome.err).at(0);
    return outcome.out;
  }

  void type_unless_it_builds(const std::string& command) {
    const std::string program = program_of(command);
    if (program.starts_with("scripts/") && program != "scripts/tenon") {
      CHECK(fs::exists(source_folder() / program));
    } else {
      type(command);
    }
  }

  void save(const Markdown::Block& block) {
    folder_.write(here_ / block.file, block.text);
    if (block.language == "toml") type("tenon check " + block.file);
  }

  void replay(const std::string& transcript) {
    REQUIRE(transcript.starts_with("$ "));
    for (size_t start = 0; start < transcript.size();) {
      const size_t end = std::min(transcript.find("\n$ ", start), transcript.size() - 1) + 1;
      size_t command_end = transcript.find('\n', start);
      while (transcript[command_end - 1] == '\\') command_end = transcript.find('\n', command_end + 1);
      const std::string command = transcript.substr(start + 2, command_end - start - 2);
      const std::string shown = transcript.substr(command_end + 1, end - command_end - 1);
      const std::string printed = type(command);
      if (!fits(shown, printed)) FAIL_CHECK("$ " << command << "\nprints\n" << printed << "and not\n" << shown);
      start = end;
    }
  }

  void evaluate(const std::string& line) {
    INFO(line);
    const std::pair<std::string, std::string> sides = absl::StrSplit(line, " // ");
    folder_.write("row.csv", "n\n1\n");
    folder_.write("job.toml", fmt::format(kExpressionJob, sides.first));
    const Outcome outcome = shell(folder_, "tenon run job.toml --quiet");
    INFO(outcome.err);
    const std::string result = outcome.status == 1 ? "error\n" : outcome.status == 2 ? "refused\n" : outcome.out;
    CHECK(result == sides.second + '\n');
  }

  Folder folder_;
  fs::path here_ = folder_.path() / "checkout";
};

TEST_CASE("the examples in the manual do what it says", "[docs]") {
  for (const fs::path& page : pages()) {
    Reader reader;
    for (const Markdown::Block& block : read_page(page).blocks) {
      INFO(page.string() << " line " << block.line);
      reader.follow(block);
    }
  }
}

TEST_CASE("each relative link in the manual leads to a file and its heading", "[docs]") {
  for (const fs::path& page : pages()) {
    for (const std::string& link : read_page(page).links) {
      if (link.starts_with("https://")) continue;
      INFO(page.string() << " links to " << link);
      const std::pair<std::string, std::string> parts = absl::StrSplit(link, '#');
      const fs::path target = parts.first.empty() ? page : page.parent_path() / parts.first;
      REQUIRE(fs::exists(source_folder() / target));
      if (!parts.second.empty()) CHECK(read_page(target).anchors.contains(parts.second));
    }
  }
}

TEST_CASE("the README links to every page of the manual", "[docs]") {
  const std::vector<std::string> links = read_page("README.md").links;
  for (const fs::path& page : pages()) {
    INFO(page.string());
    if (*page.begin() == "docs") CHECK(std::ranges::count(links, page.string()) > 0);
  }
}

}  // namespace
}  // namespace tenon::test
