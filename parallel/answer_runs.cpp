#include "parallel/answer_runs.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <queue>

namespace tenon {
namespace {

constexpr size_t kLeastPageBytes = kKiB;
constexpr size_t kMostPageBytes = 240 * kKiB;
constexpr uint32_t kNoChunk = std::numeric_limits<uint32_t>::max();
constexpr std::string_view kPurpose = "the answers of this much spilled data";

// Sorting a chunk's answers takes this much more for each byte, where they are as short as they can be.
constexpr size_t kSortOverhead = 3;

}  // namespace

AnswerRuns::AnswerRuns(Context& context, size_t runs, uint64_t chunks, size_t memory)
    : context_(context),
      page_bytes_(context.buffer_bytes(std::clamp(memory / 2 / (runs + 1), kLeastPageBytes, kMostPageBytes))),
      lease_(context.budget),
      scratch_(context.scratch),
      runs_(runs),
      next_chunks_(runs),
      chunk_bytes_(chunks) {
  lease_.add(runs * (2 * page_bytes_ + sizeof(Run)) + chunks * sizeof(uint64_t), kPurpose);
}

AnswerPageWriter AnswerRuns::writer(size_t run) {
  return {page_bytes_, page_bytes_ * (run + 1) / runs_.size(), [this, run](Position first, std::string_view page) {
            lease_.add(Scratch::kBytesPerPage + sizeof(Page), kPurpose);
            runs_[run].pages.push_back({scratch_.put(page), first, static_cast<uint32_t>(page.size())});
            for (const char* in = page.data(); in != page.data() + page.size();) {
              const AnswerGroup group = AnswerGroup::get(in);
              chunk_bytes_[group.chunk].fetch_add(group.entries.size(), std::memory_order_relaxed);
            }
          }};
}

void AnswerRuns::seal() {
  scratch_.seal();
  for (Run& run : runs_) run.pages.shrink_to_fit();
}

void AnswerRuns::note_next_chunk(size_t index) {
  const Run& run = runs_[index];
  if (run.offset < run.page.size()) {
    const char* in = run.page.data() + run.offset;
    next_chunks_[index] = AnswerGroup::get(in).chunk;
  } else {
    next_chunks_[index] = run.next_page < run.pages.size() ? run.pages[run.next_page].first.chunk : kNoChunk;
  }
}

void AnswerRuns::turn_page(Run& run) {
  const auto start_reading = [&] {
    const Page& page = run.pages[run.next_page];
    run.ahead.clear();
    static_cast<void>(run.ahead.room(std::max<size_t>(page_bytes_, page.bytes)));
    run.reading = scratch_.read_ahead(page.bytes, [this, &run, id = page.id] { scratch_.read(id, run.ahead); });
  };
  if (!run.reading.started()) start_reading();
  run.reading.finish();
  run.page.swap(run.ahead);
  run.offset = 0;
  // A page with one very long row is read only when it is needed.
  if (++run.next_page < run.pages.size() && run.pages[run.next_page].bytes <= page_bytes_) start_reading();
}

void AnswerRuns::drop_long_page(Run& run) const {
  if (run.offset < run.page.size() || run.page.size() <= page_bytes_) return;
  run.page = Bytes();
  run.offset = 0;
}

std::string_view AnswerRuns::next_group(size_t index, uint32_t chunk) {
  Run& run = runs_[index];
  drop_long_page(run);
  if (next_chunks_[index] != chunk) return {};
  if (run.offset == run.page.size()) turn_page(run);
  const char* in = run.page.data() + run.offset;
  const std::string_view entries = AnswerGroup::get(in).entries;
  run.offset = static_cast<size_t>(in - run.page.data());
  note_next_chunk(index);
  return entries;
}

void AnswerRuns::take(uint32_t chunk, size_t& allowance, AnswerStream& stream) {
  if (!last_chunk_ || chunk <= *last_chunk_) {
    for (size_t index = 0; index < runs_.size(); ++index) {
      runs_[index].reading = {};
      runs_[index].next_page = runs_[index].offset = 0;
      runs_[index].page.clear();
      note_next_chunk(index);
    }
  }
  last_chunk_ = chunk;

  const uint64_t bytes = chunk < chunk_bytes_.size() ? kSortOverhead * chunk_bytes_[chunk] : 0;
  if (bytes > allowance) {
    merge(chunk, stream);
    return;
  }
  allowance -= bytes;
  Bytes& entries = stream.start();
  for (size_t index = 0; index < runs_.size(); ++index) {
    if (next_chunks_[index] != chunk) continue;
    for (std::string_view group; !(group = next_group(index, chunk)).empty();) entries.append(group);
  }
}

void AnswerRuns::merge(uint32_t chunk, AnswerStream& stream) {
  /// A run's next entry. Until its page is needed only its row is known, and it sorts ahead of that row's entries.
  struct Head {
    AnswerEntry entry;
    std::string_view rest;
    size_t run = 0;
    bool loaded = false;
  };
  const auto after = [](const Head& a, const Head& b) { return b.entry.before(a.entry); };
  std::priority_queue<Head, std::vector<Head>, decltype(after)> heads(after);
  const auto push_next = [&](size_t index, std::string_view rest, bool load) {
    Run& run = runs_[index];
    if (rest.empty() && !load && next_chunks_[index] == chunk && run.offset == run.page.size()) {
      drop_long_page(run);
      heads.push({{.row = run.pages[run.next_page].first.row, .is = AnswerEntry::Is::failure}, {}, index, false});
      return;
    }
    if (rest.empty()) rest = next_group(index, chunk);
    if (rest.empty()) return;
    const char* in = rest.data();
    const AnswerEntry entry = AnswerEntry::get(in);
    heads.push({entry, rest.substr(static_cast<size_t>(in - rest.data())), index, true});
  };

  auto merged = std::make_shared<Scratch>(context_.scratch);
  std::vector<PageId> pages;
  // Each chunk in flight holds one such page, in no more memory than the pages of all the runs take.
  const size_t page_bytes = context_.buffer_bytes(
      std::clamp(page_bytes_ * runs_.size() / context_.budget.tokens() / 2, kLeastPageBytes, kMostPageBytes));
  AnswerPageWriter out(page_bytes, page_bytes,
                       [&](Position /*first*/, std::string_view page) { pages.push_back(merged->put(page)); });
  for (size_t index = 0; index < runs_.size(); ++index) push_next(index, {}, false);
  while (!heads.empty()) {
    const Head head = heads.top();
    heads.pop();
    if (head.loaded) out.add(chunk, head.entry);
    push_next(head.run, head.rest, !head.loaded);
  }
  out.flush();
  merged->seal();

  stream.start([merged, pages = std::move(pages), next = size_t{0}](Bytes& page) mutable {
    if (next == pages.size()) return false;
    page.clear();
    merged->read(pages[next++], page);
    return true;
  });
}

}  // namespace tenon
