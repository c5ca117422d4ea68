#include "storage/store/store_reader.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/base/codec.hpp"
#include "storage/store/page_writer.hpp"

namespace tenon {
namespace {

using Space = PageKey::Space;
using Wanted = std::span<const WantedKeys::Entry>;

/// A page to fetch; with number 0, the shared page that would have the hash.
struct Fetch {
  uint32_t hash;
  uint32_t number;
};

// What a hash that is not long is taken to give. It can give twice as much, which a chunk's share has room for.
constexpr size_t kBytesPerHash = 2 * kPageBytes;

void add_row(Chunk& chunk, uint64_t line, std::string_view row) {
  chunk.rows.text.end_at(copy_padded(chunk.rows.text.room(row.size()), row));
  chunk.origins.push_back({.line = line});
}

/// Calls `decode_item(in)` until it has used all of `chunk.raw`. It adds rows with `add_row`.
template <typename DecodeItem>
void decode_items(Chunk& chunk, size_t width, DecodeItem decode_item) {
  chunk.start_decoding();
  chunk.rows.reset(width);
  for (const char* in = chunk.raw.data(); in != chunk.raw.data() + chunk.raw.size();) decode_item(in);
  if (!chunk.origins.empty()) chunk.rows.find_cells();
  chunk.raw.clear();
}

/// The part of a pass that runs in order. It copies every page into chunks, or else lists the pages to fetch.
class PageWalk {
 public:
  PageWalk(const Store& store, const WantedKeys* wanted)
      : cursor_(store.pages()), valid_(cursor_.seek({wanted != nullptr ? Space::indexes : Space::pages, 0, 0})) {
    if (wanted == nullptr) return;
    wanted_ = wanted->entries();
    timed_ = wanted->timed();
  }

  void copy_pages(Bytes& raw, size_t chunk_bytes) {
    for (size_t bytes = 0; valid_ && bytes < chunk_bytes; valid_ = cursor_.next()) {
      hash_ = cursor_.key().hash;
      bytes += PageDecoder::text_bytes(cursor_.value());
      raw.end_at(put_varint(raw.room(kMaxVarintBytes), cursor_.value().size()));
      raw.append(cursor_.value());
    }
  }

  void list_fetches(Bytes& raw, size_t chunk_bytes) {
    for (size_t bytes = 0; bytes < chunk_bytes; fetches_.pop_front()) {
      while (fetches_.empty() && !wanted_.empty()) plan_fetches();
      if (fetches_.empty()) return;
      raw.end_at(put_fixed(raw.room(sizeof(Fetch)), fetches_.front().first));
      bytes += fetches_.front().second;
    }
  }

  [[nodiscard]] double fraction() const { return static_cast<double>(hash_) / UINT32_MAX; }

 private:
  /// Plans for the next wanted hash, or for one more index of it.
  void plan_fetches() {
    hash_ = wanted_.front().hash;
    if (ats_.empty()) {
      const auto end = std::ranges::find_if(wanted_, [&](const auto& entry) { return entry.hash != hash_; });
      ats_ = {wanted_.begin(), end};
      if (valid_ && cursor_.key().hash < hash_) valid_ = cursor_.seek({Space::indexes, hash_, 0});
      if (!at_index()) fetches_.emplace_back(Fetch{hash_, 0}, kBytesPerHash);
    }
    if (at_index()) {
      follow_index();
      valid_ = cursor_.next();
    }
    if (!at_index()) wanted_ = wanted_.subspan(std::exchange(ats_, {}).size());
  }

  [[nodiscard]] bool at_index() const { return valid_ && cursor_.key().hash == hash_; }

  void follow_index() {
    uint32_t number = cursor_.key().number;
    for (const PageBounds& page : decode_index(cursor_.value())) {
      const auto first = std::ranges::lower_bound(ats_, page.from, {}, &WantedKeys::Entry::at);
      const bool needed = !timed_ || (first != ats_.end() && first->at <= page.to);
      if (needed) fetches_.emplace_back(Fetch{hash_, number}, page.text_bytes);
      ++number;
    }
  }

  PageDatabase::Cursor cursor_;
  bool valid_;
  uint32_t hash_ = 0;
  Wanted wanted_;  // those still to plan for
  Wanted ats_;     // those of them that have `hash_`
  bool timed_ = false;
  std::deque<std::pair<Fetch, size_t>> fetches_;  // each with the bytes that it may give
};

class StoreReader final : public Reader {
 public:
  StoreReader(std::shared_ptr<const Store> store, Schema schema, std::shared_ptr<const WantedKeys> wanted,
              const ReadLimits& limits)
      : wanted_(std::move(wanted)), chunk_bytes_(limits.chunk_bytes) {
    store_ = std::move(store);
    schema_ = std::move(schema);
    parts_ = {{.name = store_->folder().string()}};
    const uint64_t all = store_->manifest().text_bytes;
    sizes_.text_bytes = wanted_ ? std::min<uint64_t>(all, wanted_->entries().size() * kPageBytes) : all;
  }

  void start_pass(const ReadScope& /*scope*/) override { walk_.reset(); }

  bool next(Chunk& chunk) override {
    if (!walk_) walk_.emplace(*store_, wanted_.get());
    chunk.part = 0;
    chunk.raw.clear();
    if (wanted_) {
      walk_->list_fetches(chunk.raw, chunk_bytes_);
    } else {
      walk_->copy_pages(chunk.raw, chunk_bytes_);
    }
    return !chunk.raw.empty();
  }

  void decode(Chunk& chunk) const override {
    std::unique_ptr<PageFetcher> fetcher = take_fetcher();
    PageDatabase::Cursor& cursor = fetcher->cursor;
    PageDecoder& page = fetcher->page;
    bool open = false;  // whether `page` is the one at `cursor`
    decode_items(chunk, schema_.size(), [&](const char*& in) {
      if (!wanted_) {
        page.open(get_string(in));
        for (const PageRow& row : page.rows()) add_row(chunk, row.ordinal, page.text(row));
        return;
      }
      const auto fetch = get_fixed<Fetch>(in);
      if (const PageKey key{Space::pages, fetch.hash, fetch.number}; !open || cursor.key() < key) {
        open = cursor.seek(key);
        if (!open) {  // this key and all that follow lie past the last page
          in = chunk.raw.data() + chunk.raw.size();
          return;
        }
        page.open(cursor.value());
      }
      for (const PageRow& row : page.rows()) {
        if (row.hash == fetch.hash) add_row(chunk, row.ordinal, page.text(row));
      }
    });
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(fetcher));
  }

  [[nodiscard]] std::optional<double> fraction_read() const override { return walk_ ? walk_->fraction() : 0; }

 private:
  /// What a thread needs to decode a chunk, which is too costly to make for each.
  struct PageFetcher {
    explicit PageFetcher(const Store& store) : cursor(store.pages()), page(store.manifest().dictionary) {}
    PageDatabase::Cursor cursor;
    PageDecoder page;
  };

  [[nodiscard]] std::unique_ptr<PageFetcher> take_fetcher() const {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<PageFetcher>(*store_);
    std::unique_ptr<PageFetcher> fetcher = std::move(idle_.back());
    idle_.pop_back();
    return fetcher;
  }

  std::shared_ptr<const WantedKeys> wanted_;
  size_t chunk_bytes_;
  std::optional<PageWalk> walk_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<PageFetcher>> idle_;
};

}  // namespace

void OrdinalReader::pack(Bytes& raw, uint64_t line, std::string_view row) {
  raw.end_at(put_varint(put_varint(raw.room(2 * kMaxVarintBytes), line), row.size()));
  raw.append(row);
}

void OrdinalReader::decode(Chunk& chunk) const {
  decode_items(chunk, schema_.size(), [&](const char*& in) {
    const uint64_t line = get_varint(in);
    add_row(chunk, line, get_string(in));
  });
}

std::unique_ptr<Reader> read_store(std::shared_ptr<const Store> store, Schema schema,
                                   std::shared_ptr<const WantedKeys> wanted, const ReadLimits& limits) {
  return std::make_unique<StoreReader>(std::move(store), std::move(schema), std::move(wanted), limits);
}

std::optional<std::filesystem::path> store_as_source(const SourceSpec& source, const Job& job,
                                                     const Publication* earlier) {
  if (source.rows) return std::nullopt;
  if (source.paths.empty() && source.database.empty() && !source.store.empty()) return job.folder / source.store;
  if (source.paths.size() != 1) return std::nullopt;
  const std::filesystem::path folder = job.folder / source.paths.front();
  return is_store(folder) || WriterLock::find(folder, earlier) ? std::optional(folder) : std::nullopt;
}

std::unique_ptr<Reader> open_store_reader(const std::filesystem::path& folder, const SourceSpec& source,
                                          const ReadLimits& limits) {
  std::shared_ptr<const Store> store = source.open_store ? source.open_store : Store::open(folder, limits.publication);
  Schema schema = store->manifest().schema();
  SourceSpec settings = source;
  if (settings.dialect.zone.empty()) settings.dialect.zone = store->manifest().zone;
  if (settings.dialect.decimal_mark == '.') settings.dialect.decimal_mark = store->manifest().decimal_mark;
  if (!settings.dialect.thousands_mark) settings.dialect.thousands_mark = store->manifest().thousands_mark;
  apply_types(settings, schema);
  return read_store(std::move(store), std::move(schema), nullptr, limits);
}

}  // namespace tenon
