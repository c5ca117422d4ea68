#include "tools/explain/keyed_rows.hpp"

#include <algorithm>
#include <utility>

#include "core/flow/samples.hpp"

namespace tenon {
namespace {

BoundLookup with_only_key(BoundLookup lookup) {
  lookup.source.where.reset();
  lookup.source.adopted.clear();
  lookup.source.typed.clear();
  for (const Operand& part : lookup.row_key) lookup.source.adopted.push_back(part.slot);  // it may be computed
  lookup.range.reset();
  lookup.order.clear();
  lookup.spec.skip_malformed = true;
  return lookup;
}

}  // namespace

KeyFinder::KeyFinder(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits, Kind domain,
                     std::span<const std::string_view> keys, size_t limit)
    : only_key_(with_only_key(lookup)),
      domain_(domain),
      keys_(keys),
      limit_(limit),
      key_scan_(mapping, only_key_, limits),
      full_scan_(mapping, lookup, limits),
      source_scan_(mapping, lookup.source, limits) {}

std::span<const KeyedRows> KeyFinder::find(const Chunk& chunk, std::string_view file) {
  found_ = std::vector<KeyedRows>(keys_.size());
  find_hits(chunk, file);
  if (!hits_.empty()) keep_records(chunk, file);
  std::erase_if(hits_, [](const Hit& hit) { return hit.kept; });
  if (!hits_.empty()) explain_drops(chunk, file);
  return found_;
}

KeyFinder::Hit* KeyFinder::hit_at(uint32_t index) {
  const auto hit = std::ranges::lower_bound(hits_, index, {}, &Hit::index);
  return hit != hits_.end() && hit->index == index ? &*hit : nullptr;
}

void KeyFinder::find_hits(const Chunk& chunk, std::string_view file) {
  hits_.clear();
  key_scan_.start(chunk, file, Kind::null);
  while (key_scan_.next()) {
    for (const uint32_t row : key_scan_.rows()) {
      const std::optional<std::string_view> key = key_scan_.key(row);
      if (!key) continue;
      const auto known = std::ranges::lower_bound(keys_, *key);
      if (known == keys_.end() || *known != *key) continue;
      hits_.push_back({key_scan_.index(row), static_cast<uint32_t>(known - keys_.begin()), RowStatus::excluded});
    }
  }
}

// A row that passes every check is written as a record, unless its interval is empty.
void KeyFinder::keep_records(const Chunk& chunk, std::string_view file) {
  std::vector<std::pair<uint64_t, Hit*>> good;  // by ordinal
  block_.clear();
  full_scan_.start(chunk, file, domain_);
  while (full_scan_.next()) {
    for (const uint32_t row : full_scan_.rows()) {
      Hit* const hit = hit_at(full_scan_.index(row));
      if (hit == nullptr) continue;
      hit->status = RowStatus::empty_interval;
      good.emplace_back(full_scan_.ordinal(row), hit);
    }
    full_scan_.write_records({}, nullptr, block_);
  }
  std::ranges::sort(good);

  uint32_t start = 0;
  for (const Block::Item& item : block_.items) {
    const Record record(block_.bytes.data() + start);
    const uint32_t bytes = item.end - std::exchange(start, item.end);
    const auto row = std::ranges::lower_bound(good, record.ordinal(), {}, &std::pair<uint64_t, Hit*>::first);
    if (row == good.end() || row->first != record.ordinal()) continue;
    row->second->kept = true;
    found_[row->second->key].kept.push_back({row->second->index, record, bytes});
  }
}

// Tells malformed rows from excluded ones. A row that its source accepts can only have been dropped for its bounds.
void KeyFinder::explain_drops(const Chunk& chunk, std::string_view file) {
  std::vector<size_t> messages(keys_.size());
  source_scan_.start(chunk, file);
  while (const Batch* const batch = source_scan_.next(true)) {
    for (uint32_t row = 0; row < batch->size(); ++row) {
      Hit* const hit = hit_at(batch->states[row].source_row);
      if (hit == nullptr || hit->status != RowStatus::excluded) continue;
      hit->status = RowStatus::malformed;
      const bool passed = batch->states[row].fate == Fate::delivered;
      const std::string_view cause = passed ? "its range is not of the kind that other rows have" : batch->message(row);
      found_[hit->key].dropped.push_back(
          {hit->index, hit->status, messages[hit->key]++ < limit_ ? excerpt(cause) : ""});
    }
  }
  for (const Hit& hit : hits_) {
    if (hit.status != RowStatus::malformed) found_[hit.key].dropped.push_back({hit.index, hit.status, {}});
  }
}

}  // namespace tenon
