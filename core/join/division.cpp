#include "core/join/division.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace tenon {
namespace {

// What a cell's probes have been: any at all, and one that the rows which cover the cell would answer.
constexpr uint8_t kProbed = 1;
constexpr uint8_t kProbedUnderCover = 3;

/// How many of `sorted` are below `value`. It does not branch on the data, which would be mispredicted.
template <typename T>
uint32_t count_below(std::span<const T> sorted, T value) {
  if (sorted.empty()) return 0;
  const T* base = sorted.data();
  for (size_t left = sorted.size(); left > 1; left -= left / 2)
    base += left / 2 & -static_cast<size_t>(base[left / 2] < value);
  return static_cast<uint32_t>(base - sorted.data()) + static_cast<uint32_t>(*base < value);
}

}  // namespace

Division::Sample Division::sample_of(const Placement& row, Hasher hasher) {
  return {hasher(row.key), std::string(row.key), row.from, row.until, row.rank.empty() ? 0 : ordinal_of(row.rank)};
}

Division::Division(std::span<const Sample> samples, size_t cells, size_t most_cells, Hasher hasher, const Rules& rules)
    : hasher_(hasher), rules_(rules) {
  choose_bounds(samples, cells, most_cells);
  measure(samples);
  probed_ = std::vector<std::atomic<uint8_t>>(size());
  winners_.resize(size());
}

// A place that many samples share begins a cell, and the next place another, so that its rows have one to themselves.
void Division::choose_bounds(std::span<const Sample> samples, size_t cells, size_t most_cells) {
  using Place = std::pair<const Sample*, const Point*>;
  std::vector<Place> places;
  for (const Sample& sample : samples) {
    places.emplace_back(&sample, &sample.from);
    if (sample.until) places.emplace_back(&sample, &*sample.until);
  }
  const auto before = [](const Place& a, const Place& b) {
    return std::tie(a.first->hash, a.first->key, *a.second) < std::tie(b.first->hash, b.first->key, *b.second);
  };
  std::sort(places.begin(), places.end(), before);

  const auto share = static_cast<ptrdiff_t>((places.size() + cells - 1) / cells);
  for (auto place = places.begin(), cell = place; place != places.end() && size() < most_cells;) {
    const auto next = std::upper_bound(place, places.end(), *place, before);
    if (place - cell >= share || next - place >= share) {
      const Sample& sample = *place->first;
      const auto index = static_cast<uint32_t>(bounds_.size());
      if (keys_.empty() || keys_.back().key != sample.key) {
        keys_.push_back({sample.hash, sample.key, index, index});
        hashes_.push_back(sample.hash);
      }
      ++keys_.back().end;
      bounds_.push_back({*place->second, sample.ordinal});
      majors_.push_back(place->second->major);
      cell = place;
    }
    place = next;
  }
}

void Division::measure(std::span<const Sample> samples) {
  uint64_t met = 0;
  uint64_t covered = 0;
  for (const Sample& sample : samples) {
    const Span span = span_of({sample.key, sample.from, sample.until});
    met += span.last + 1 - span.first;
    covered += span.covered_end - span.covered_begin;
  }
  // Picking takes a pass over the rows, which is worth it once they would fill half a cell.
  picks_winners_ = rules_.needed != Needed::all && 2 * covered * size() > samples.size();
  copies_ = static_cast<double>(picks_winners_ ? met - covered : met) / static_cast<double>(samples.size());
}

Division::Span Division::span_of(const Placement& row) const {
  const uint64_t hash = hasher_(row.key);
  auto key = keys_.begin() + count_below<uint64_t>(hashes_, hash);
  while (key != keys_.end() && key->hash == hash && key->key < row.key) ++key;
  const uint32_t begin = key == keys_.end() ? static_cast<uint32_t>(bounds_.size()) : key->begin;
  if (key == keys_.end() || key->hash != hash || key->key != row.key) return {begin, begin};

  const auto bounds_below = [&](const Point& at) {
    uint32_t count = begin + count_below(std::span(majors_).subspan(begin, key->end - begin), at.major);
    while (count < key->end && bounds_[count].at < at) ++count;
    return count;
  };
  const auto lies_at = [&](uint32_t bound, const Point& at) { return bound < key->end && bounds_[bound].at == at; };
  const uint32_t below = bounds_below(row.from);
  const uint32_t first = below + static_cast<uint32_t>(lies_at(below, row.from));
  // Rows without an end that start right where a cell does differ only in rank, as those that cover one do.
  if (!row.until) return {first, first, first, first + (first - below), &*key};

  const uint32_t last = first == key->end || *row.until <= bounds_[first].at ? first : bounds_below(*row.until);
  return {first, last, below + 1, std::max(last + static_cast<uint32_t>(lies_at(last, *row.until)), below + 1), &*key};
}

uint32_t Division::add_probe(const Placement& probe) {
  const Span span = span_of(probe);
  // Without a range, a cell that begins with one key may go on with others.
  const uint8_t seen = span.key != nullptr ? kProbedUnderCover : kProbed;
  std::atomic<uint8_t>& probed = probed_[span.first];
  if (probed.load(std::memory_order_relaxed) < seen) probed.fetch_or(seen, std::memory_order_relaxed);
  return span.first;
}

void Division::end_probes() {
  covered_probes_.assign(1, 0);
  for (const std::atomic<uint8_t>& probed : probed_) {
    covered_probes_.push_back(covered_probes_.back() + static_cast<uint32_t>(probed == kProbedUnderCover));
  }
}

// The tree is a segment tree: its leaves are the cells, and a row is offered to the few nodes that make up its run.
void Division::compete(const Placement& row, Winners<std::string_view>& tree) const {
  const Span span = span_of(row);
  tree.resize(2 * size());
  for (size_t low = size() + span.covered_begin, high = size() + span.covered_end; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) tree[low++].offer(row.rank, rules_.needed);
    if (high % 2 == 1) tree[--high].offer(row.rank, rules_.needed);
  }
}

void Division::add_winners(Winners<std::string_view>& tree) {
  for (size_t node = 2; node < tree.size(); ++node) {
    for (const std::string_view rank : tree[node / 2].ranks) tree[node].offer(rank, rules_.needed);
  }
  for (size_t node = size(); node < tree.size(); ++node) {
    for (const std::string_view rank : tree[node].ranks) winners_[node - size()].offer(rank, rules_.needed);
  }
  tree.clear();
}

void Division::end_winners() {
  Bytes padded;
  for (uint32_t cell = 0; cell < size(); ++cell) {
    for (const std::string& rank : winners_[cell].ranks) {
      if (rank.empty()) continue;
      padded.clear();
      padded.append(rank);
      won_.emplace_back(ordinal_of(padded.view()), cell);
    }
  }
  std::sort(won_.begin(), won_.end());
  winners_.clear();
}

void Division::route(const Placement& row, std::vector<uint32_t>& cells) const {
  cells.clear();
  const auto add = [&](uint32_t cell) {
    if (covered_probes_.empty() || probed_[cell].load(std::memory_order_relaxed) != 0) cells.push_back(cell);
  };
  const Span span = span_of(row);
  const uint64_t ordinal = row.rank.empty() ? 0 : ordinal_of(row.rank);
  if (rules_.ranged && span.key != nullptr) {
    const auto is_at = [&](const Bound& bound) {
      return bound.ordinal == ordinal || (rules_.looks_ahead && bound.at == row.from);
    };
    if (span.first > span.key->begin && is_at(bounds_[span.first - 1])) add(span.first - 1);
    if (span.last < span.key->end && bounds_[span.last].ordinal == ordinal) add(span.last + 1);
  }
  if (!picks_winners_ || span.covered_begin == span.covered_end) {
    for (uint32_t cell = span.first; cell <= span.last; ++cell) add(cell);
    return;
  }

  if (span.first < span.covered_begin) add(span.first);
  if (span.last >= span.covered_end) add(span.last);
  auto won = std::lower_bound(won_.begin(), won_.end(), std::pair(ordinal, uint32_t{0}));
  for (; won != won_.end() && won->first == ordinal; ++won) add(won->second);
  if (rules_.marks != nullptr && covered_probes_[span.covered_end] > covered_probes_[span.covered_begin]) {
    rules_.marks->mark(ordinal);
  }
}

void drop_outranked(Block& block, size_t first, Needed needed) {
  constexpr size_t kLooks = 8;  // a key that most of them have is common
  std::vector<Block::Item>& items = block.items;
  const size_t count = items.size() - first;
  if (needed == Needed::all || count <= 2) return;
  const auto start_of = [&](size_t item) { return item == 0 ? 0 : items[item - 1].end; };
  const auto look = [&](size_t number) { return first + number * count / kLooks; };

  // A vote that finds the majority if there is one.
  size_t common = first;
  for (size_t number = 0, lead = 0; number < kLooks; ++number) {
    if (lead == 0) common = look(number);
    lead = items[look(number)].hash_top == items[common].hash_top ? lead + 1 : lead - 1;
  }
  size_t votes = 0;
  for (size_t number = 0; number < kLooks; ++number) {
    votes += static_cast<size_t>(items[look(number)].hash_top == items[common].hash_top);
  }
  if (votes < kLooks / 2) return;

  const std::string key(Record(block.bytes.data() + start_of(common)).key());
  BestTwo<std::string> best;
  for (size_t item = first; item < items.size(); ++item) {
    const Record record(block.bytes.data() + start_of(item));
    if (record.key() == key) best.offer(record.rank(), needed);
  }
  size_t kept = first;
  for (uint32_t begin = start_of(first); const Block::Item item : std::span(items).subspan(first)) {
    const Record record(block.bytes.data() + begin);
    const uint32_t size = item.end - std::exchange(begin, item.end);
    if (record.key() == key && record.rank() != best.ranks[0] && record.rank() != best.ranks[1]) continue;
    std::memmove(block.bytes.data() + start_of(kept), record.bytes(), size);
    items[kept] = {start_of(kept) + size, item.hash_top};
    ++kept;
  }
  items.resize(kept);
  block.bytes.resize(start_of(kept));
}

}  // namespace tenon
