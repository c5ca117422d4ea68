#include "core/flow/samples.hpp"

#include <algorithm>
#include <utility>

#include "core/base/unicode.hpp"
#include "core/flow/router.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/rows.hpp"

namespace tenon {
namespace {

constexpr size_t kExcerptBytes = 400;  // a few lines of a screen
constexpr size_t kLongestCharacter = 4;

constexpr size_t kSampleRows = 5;  // enough to see what they have in common
constexpr uint32_t kNoRow = ~uint32_t{0};

}  // namespace

std::string excerpt(std::string_view text) {
  if (text.size() <= kExcerptBytes) return std::string(text);
  size_t end = kExcerptBytes;
  while (end > kExcerptBytes - kLongestCharacter && is_continuation(text[end])) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string cell_excerpt(std::string_view cell) {
  Arena arena;
  return excerpt(cell_text(cell, arena));
}

Pairs row_excerpts(std::string_view row, std::span<const std::string> names) {
  Rows rows{.width = names.size()};
  rows.text.append(row);
  rows.find_cells();
  Pairs cells;
  for (const std::string& name : names) cells.emplace_back(name, cell_excerpt(rows.cell(0, cells.size())));
  return cells;
}

void RejectSampler::add(const Batch& routed) {
  for (uint32_t row = 0; row < routed.size(); ++row) {
    const Fate fate = routed.states[row].fate;
    if (fate == Fate::delivered) {
      ++delivered_;
      continue;
    }
    add_reject(routed, row);
    if (must_be_caught(fate) && !mapping_.catches(fate)) return;
  }
}

void RejectSampler::add_reject(const Batch& batch, uint32_t row) {
  const Batch::State& state = batch.states[row];
  const Miss miss = state.fate == Fate::unmatched ? batch.tables[state.table].misses[row] : Miss::none;
  auto group = std::ranges::find_if(groups_, [&](const Group& other) {
    return other.table == state.table && other.rejects.fate == state.fate && other.rejects.miss == miss;
  });
  if (group == groups_.end()) {
    const std::string lookup = state.table == kMainTable ? "" : mapping_.lookups[state.table - 1].source.name;
    group = groups_.insert(group, {state.table, kNoRow, {.fate = state.fate, .lookup = lookup, .miss = miss}});
  }
  ++group->rejects.rows;
  if (group->rejects.samples.size() == kSampleRows) return;
  const Chunk* const chunk = batch.chunk();  // a row in the tail of a right or full join has none
  if (chunk != nullptr && std::exchange(group->last_source_row, state.source_row) == state.source_row) return;
  group->rejects.samples.push_back(
      {batch.place(row), excerpt(batch.message(row)), chunk == nullptr ? "" : excerpt(batch.raw_text(row, false))});
}

void RejectSampler::move_to(Ledger& ledger) {
  ledger.delivered_rows += std::exchange(delivered_, 0);
  for (Group& group : groups_) {
    RejectLedger& more = group.rejects;
    const auto known = std::ranges::find_if(ledger.rejects, [&](const RejectLedger& other) {
      return other.fate == more.fate && other.lookup == more.lookup && other.miss == more.miss;
    });
    if (known == ledger.rejects.end()) {
      ledger.rejects.push_back(std::move(more));
      continue;
    }
    known->rows += more.rows;
    more.samples.resize(std::min(more.samples.size(), kSampleRows - known->samples.size()));
    known->samples.insert(known->samples.end(), more.samples.begin(), more.samples.end());
  }
  groups_.clear();
}

}  // namespace tenon
