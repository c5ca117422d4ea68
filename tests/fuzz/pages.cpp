// An input is a digit that picks a kind of page, and then what to put in it, which must come back as it was.
//
// Pages are parsed only once their checksums have passed. So damage is done to the file, and must be an error.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/arena.hpp"
#include "core/join/answer_pages.hpp"
#include "core/join/record.hpp"
#include "storage/scratch/scratch.hpp"
#include "storage/store/page.hpp"
#include "tenon/error.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

/// A few bytes of the input, now and then repeated until their size needs a longer field.
std::string_view take_text(Input& input, Arena& arena) {
  std::string text(input.until('|'));
  const size_t least_bytes = text.starts_with("##") ? 0xffff : text.starts_with('#') ? 0xff : 0;
  if (least_bytes > 0 && arena.size() < kMiB / 8) {
    const size_t size = least_bytes + text.size() - 3;
    while (text.size() < size) text += text;
    text.resize(size);
  }
  return arena.copy(text);
}

void try_store_page(Input& input, Arena& arena) {
  const std::string dictionary = input.pick<const char*>({"", "id,name\n"});
  std::vector<PageRow> rows;
  std::string text;
  for (PageRow row; !input.rest().empty(); rows.push_back(row)) {
    row.hash += static_cast<uint32_t>(std::min<uint64_t>(input.number(), UINT32_MAX - row.hash));
    row.ordinal = input.number();
    row.begin = row.end;
    (text += take_text(input, arena)) += '\n';
    row.end = static_cast<uint32_t>(text.size());
  }
  const std::string page(PageEncoder(dictionary).encode(rows, text));
  PageDecoder decoder(dictionary);
  decoder.open(page);
  HOLDS(PageDecoder::text_bytes(page) == text.size());
  HOLDS(std::ranges::equal(decoder.rows(), rows, [&](const PageRow& found, const PageRow& row) {
    return found.hash == row.hash && found.ordinal == row.ordinal &&
           decoder.text(found) == text.substr(row.begin, row.end - row.begin);
  }));
}

void try_record(Input& input, Arena& arena) {
  const auto take_point = [&] {
    return Point{static_cast<int64_t>(input.number()), UInt128{input.number() / 2} << 64 | input.number()};
  };
  const Point from = take_point();
  const Point until = take_point();
  const std::array parts{take_text(input, arena), take_text(input, arena), take_text(input, arena)};
  const auto size = [&](size_t part) { return static_cast<uint32_t>(parts[part].size()); };
  Bytes bytes;
  bytes.end_at(Record::put_head(bytes.room(Record::kMaxHeadBytes), {size(0), size(1), size(2)}));
  for (const std::string_view part : parts) bytes.append(part);
  bytes.end_at(put_point(put_point(bytes.room(2 * kMaxPointBytes), from), until));

  const Record record(bytes.data());
  HOLDS(std::array{record.key(), record.rank(), record.payload()} == parts);
  HOLDS(record.from() == from && record.until() == until && record.end(true) == bytes.data() + bytes.size());
  const auto ordered = [](const Point& point) {
    std::string text(kOrderedPointBytes, '\0');
    put_ordered_point(text.data(), point, false);
    return text;
  };
  HOLDS((ordered(from) <=> ordered(until)) == (from <=> until));
}

constexpr uint32_t kChunks[] = {0, 1, 2, 4, 9, UINT32_MAX - 1};

using Answers = std::map<uint32_t, std::vector<AnswerEntry>>;  // by chunk

/// One slice's entries, in the order in which it would write them.
Answers take_answers(Input& input, Arena& arena) {
  using Is = AnswerEntry::Is;
  Answers answers;
  for (size_t left = input.byte() % 16; left > 0; --left) {
    AnswerEntry entry{.row = input.number() / 2,
                      .is = input.pick({Is::failure, Is::nothing, Is::candidate}),
                      .reached = static_cast<uint8_t>(input.byte() % 16),
                      .several = input.pick({false, true}),
                      .rank = take_text(input, arena)};
    if (entry.is != Is::nothing) {
      entry.reached = 0;
      entry.value = take_text(input, arena);
    }
    answers[input.pick(kChunks)].push_back(entry);
  }
  for (auto& [chunk, entries] : answers) std::ranges::stable_sort(entries, &AnswerEntry::before);
  return answers;
}

void try_answer_pages(Input& input, Arena& arena) {
  std::map<uint32_t, std::string> written;
  const auto read_page = [&](Position first, std::string_view bytes) {
    const AnswerPage page(bytes);
    const char* entry = page.group(0).entries.data();
    HOLDS(first == Position{page.group(0).chunk, AnswerEntry::get(entry).row});
    for (const uint32_t chunk : kChunks) {
      if (chunk >= first.chunk) written[chunk] += page.entries_of(chunk);
    }
  };
  Answers all;
  for (size_t slices = 0; slices < 3; ++slices) {
    AnswerPageWriter writer(input.byte(), input.byte(), read_page);
    for (const auto& [chunk, entries] : take_answers(input, arena)) {
      for (const AnswerEntry& entry : entries) writer.add(chunk, all[chunk].emplace_back(entry));
    }
    writer.flush();
  }

  const auto fields = [](const AnswerEntry& e) { return std::tie(e.row, e.is, e.reached, e.several, e.rank, e.value); };
  AnswerStream stream;
  for (auto& [chunk, entries] : all) {
    stream.start([&gathered = written[chunk]](Bytes& out) { out.append(gathered); });
    std::ranges::stable_sort(entries, &AnswerEntry::before);
    for (const AnswerEntry& entry : entries) {
      const AnswerEntry* const found = stream.peek(entry.row);
      HOLDS(found != nullptr && fields(*found) == fields(entry));
      stream.pop();
    }
    HOLDS(stream.peek(entries.back().row) == nullptr);
  }
}

void try_scratch(Input& input, Arena& arena) {
  ScratchSpace space("");
  if (input.pick({false, true})) space.compress();
  const bool cut = input.pick({false, true});
  const uint64_t place = input.number();
  const uint8_t flipped = input.byte();

  // The file has no name, but it takes the lowest descriptor that is free.
  const int descriptor = File::standard_output().descriptor();
  Scratch scratch(space);
  std::vector<std::pair<PageId, std::string_view>> pages;
  do {
    const std::string_view page = take_text(input, arena);
    pages.emplace_back(scratch.put(page), page);
  } while (!input.rest().empty());
  scratch.seal();

  const auto count_errors = [&] {
    return std::ranges::count_if(pages, [&](const auto& page) {
      Bytes found;
      try {
        scratch.read(page.first, found);
      } catch (const SystemError&) {
        return true;
      }
      HOLDS(found.view() == page.second);
      return false;
    });
  };
  HOLDS(count_errors() == 0);
  File file = File::try_open("/proc/self/fd/" + std::to_string(descriptor), O_RDWR, "scratch").value();
  const uint64_t offset = place % file.size();
  char byte = 0;
  file.read_at(offset, {&byte, 1});
  file.write_at(offset, std::string(1, static_cast<char>(byte ^ flipped)));
  if (cut) HOLDS(::ftruncate(file.descriptor(), static_cast<off_t>(offset)) == 0);
  // The index at the end of the file has been read already, so damage there may do no harm.
  HOLDS(count_errors() > 0 || offset > 0 || (flipped == 0 && !cut));
}

}  // namespace

void try_input(Input input) {
  Arena arena;
  input.pick({try_store_page, try_record, try_answer_pages, try_scratch})(input, arena);
}

}  // namespace tenon::fuzz
