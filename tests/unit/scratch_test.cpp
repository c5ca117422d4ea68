#include <fcntl.h>

#include <filesystem>
#include <string>
#include <vector>

#include "storage/scratch/page_list.hpp"
#include "storage/scratch/scratch.hpp"
#include "tenon/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"

namespace tenon::test {
namespace {

/// Pages of many sizes, some longer than any buffer, each with bytes of its own.
std::string page_text(size_t number) {
  std::string text(1 + number * number * 37, '\0');
  for (size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(i * 131 / 7 + number);
  return text;
}

/// The scratch file that this process has open in `folder`. It has no name, so it is found by its descriptor.
File open_scratch_file(const Folder& folder) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry, closed).parent_path() == std::filesystem::canonical(folder.path())) {
      return File::try_open(entry, O_RDWR, "scratch").value();
    }
  }
  throw std::logic_error("no scratch file is open");
}

TEST_CASE("scratch pages read back alike, whenever the page cache is left and compression starts", "[scratch]") {
  constexpr size_t kPages = 150;
  const size_t leave_at = GENERATE(size_t{0}, size_t{90}, size_t{150});
  const size_t compress_at = GENERATE(size_t{0}, size_t{40}, size_t{150});
  const Folder folder;
  ScratchSpace space(folder.path());
  Scratch scratch(space);
  std::vector<PageId> ids;
  for (size_t number = 0; number < kPages; ++number) {
    if (number == leave_at) space.bypass_cache();
    if (number == compress_at) space.compress();
    ids.push_back(scratch.put(page_text(number)));
  }
  scratch.seal();
  CHECK(std::filesystem::is_empty(folder.path()));

  size_t wrong = 0;
  for (size_t number = kPages; number-- > 0;) {
    Bytes page;
    scratch.read_ahead(0, [&] { scratch.read(ids[number], page); }).finish();
    wrong += static_cast<size_t>(page.view() != page_text(number));
  }
  CHECK(wrong == 0);
}

TEST_CASE("a list finds more pages than several tables hold", "[scratch]") {
  constexpr size_t kPages = 70'000;
  const Folder folder;
  ScratchSpace space(folder.path());
  Scratch scratch(space);
  PageList<PageId> list(scratch);
  while (list.size() < kPages) list.add(scratch.put(std::to_string(list.size())));
  scratch.seal();

  PageCursor cursor(list);
  CHECK(cursor[kPages - 1].table == 2);
  size_t wrong = 0;
  for (size_t step = 0; step < kPages; step += 7) {
    const size_t number = step * 7919 % kPages;
    Bytes page;
    scratch.read(cursor[number], page);
    wrong += static_cast<size_t>(page.view() != std::to_string(number));
  }
  CHECK(wrong == 0);
}

TEST_CASE("scratch is compressed once two thirds of its disk's room have gone", "[scratch]") {
  constexpr size_t kGiB = 1024 * kMiB;
  ScratchSpace space("");
  space.bytes_written = 10 * kGiB;
  space.note_room(6 * kGiB);
  CHECK(!space.compresses());
  space.note_room(4 * kGiB);
  CHECK(space.compresses());
}

TEST_CASE("a damaged scratch page is an error", "[scratch]") {
  const Folder folder;
  ScratchSpace space(folder.path());
  if (GENERATE(false, true)) space.compress();
  Scratch scratch(space);
  const PageId id = scratch.put(page_text(20));
  scratch.seal();
  File file = open_scratch_file(folder);

  SECTION("a flipped byte") { file.write_at(100, "?"); }
  SECTION("a cut") { std::filesystem::resize_file("/proc/self/fd/" + std::to_string(file.descriptor()), 100); }
  Bytes page;
  CHECK_THROWS_AS(scratch.read(id, page), SystemError);
}

}  // namespace
}  // namespace tenon::test
