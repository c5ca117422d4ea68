// The pages of spilled answers and of stores, and reads from a store.

#include <algorithm>

#include "bench/micro/samples.hpp"
#include "core/base/arena.hpp"
#include "core/join/answer_pages.hpp"
#include "core/join/wanted_keys.hpp"
#include "storage/store/page_writer.hpp"
#include "tests/support/folder.hpp"

namespace tenon::micro {
namespace {

constexpr uint64_t kStoreRows = 200'000;

void write_and_read_answers(benchmark::State& state) {
  Arena arena;
  const std::string_view payload = arena.copy(row_text(0));
  const auto read_page = [](Position /*first*/, std::string_view page) {
    const AnswerPage answers(page);
    for (size_t group = 0; group < answers.groups(); ++group) {
      const std::string_view entries = answers.group(group).entries;
      for (const char* in = entries.data(); in != entries.data() + entries.size();) {
        benchmark::DoNotOptimize(AnswerEntry::get(in));
      }
    }
  };
  AnswerPageWriter writer(32 * kKiB, 32 * kKiB, read_page);
  for (uint32_t chunk = 0; state.KeepRunning(); ++chunk) {
    for (uint64_t row = 0; row < kBatchRows; ++row) {
      writer.add(chunk, {.row = row, .is = AnswerEntry::Is::candidate, .value = payload});
    }
  }
  count_items(state, kBatchRows);
}
BENCHMARK(write_and_read_answers);

/// The rows of a store, in its order, and a dictionary for them.
struct StoreRows {
  StoreRows() {
    for (uint64_t row = 0; row < kStoreRows; ++row) {
      rows.push_back({.hash = short_hash(key_text(row)), .ordinal = row, .text = arena.copy(row_text(row))});
    }
    std::ranges::stable_sort(rows, {}, &HashedRow::hash);
    std::string samples;
    for (size_t row = 0; samples.size() < kMiB; ++row) samples += rows[row].text;
    dictionary = train_dictionary(samples, kPageBytes);
  }

  Arena arena;
  std::vector<HashedRow> rows;
  std::string dictionary;
};

const StoreRows& store_rows() {
  static const StoreRows kRows;
  return kRows;
}

/// What the last page of that store holds. The dictionary has not seen it.
struct PageContents {
  PageContents() {
    for (const HashedRow& row : std::span(store_rows().rows).last(kPageBytes / row_text(0).size())) {
      const auto begin = static_cast<uint32_t>(text.size());
      text.append(row.text);
      rows.push_back({row.hash, row.ordinal, begin, static_cast<uint32_t>(text.size())});
    }
  }

  Bytes text;
  std::vector<PageRow> rows;
};

void encode_page(benchmark::State& state) {
  const PageContents contents;
  PageEncoder encoder(store_rows().dictionary);
  while (state.KeepRunning()) benchmark::DoNotOptimize(encoder.encode(contents.rows, contents.text.view()));
  count_bytes(state, contents.text.size());
}
BENCHMARK(encode_page);

void decode_page(benchmark::State& state) {
  const PageContents contents;
  PageEncoder encoder(store_rows().dictionary);
  const std::string_view page = encoder.encode(contents.rows, contents.text.view());
  PageDecoder decoder(store_rows().dictionary);
  while (state.KeepRunning()) {
    decoder.open(page);
    benchmark::DoNotOptimize(decoder.text(decoder.rows().front()));
  }
  count_bytes(state, contents.text.size());
}
BENCHMARK(decode_page);

void build_store(const std::filesystem::path& folder) {
  WriterLock lock(folder, [] {});
  StoreDraft draft(lock, nullptr);
  const Manifest manifest{.dictionary = store_rows().dictionary};
  PageWriter writer(draft, manifest, kPageBytes);
  for (const HashedRow& row : store_rows().rows) writer.add(row);
  writer.finish();
  draft.finish(manifest);
  commit_together(std::array{&lock});
}

/// Finds a batch of keys in order of hash, as the direct plan does. The files are in the page cache.
void read_store(benchmark::State& state) {
  const test::Folder folder;
  build_store(folder.path() / "store");
  const std::shared_ptr<const Store> store = Store::open(folder.path() / "store");
  std::vector<uint32_t> hashes;
  hashes.reserve(kBatchRows);
  for (size_t i = 0; i < kBatchRows; ++i) hashes.push_back(short_hash(key_text(draw(i, kStoreRows))));
  std::ranges::sort(hashes);
  PageDecoder decoder(store->manifest().dictionary);
  while (state.KeepRunning()) {
    PageDatabase::Cursor cursor(store->pages());
    for (const uint32_t hash : hashes) {
      if (!cursor.seek({.hash = hash})) return state.SkipWithError("a key has no page");
      decoder.open(cursor.value());
      const auto row = std::ranges::find(decoder.rows(), hash, &PageRow::hash);
      if (row == decoder.rows().end()) return state.SkipWithError("a key is not on its page");
      benchmark::DoNotOptimize(decoder.text(*row));
    }
  }
  count_items(state, kBatchRows);
}
BENCHMARK(read_store);

}  // namespace
}  // namespace tenon::micro
