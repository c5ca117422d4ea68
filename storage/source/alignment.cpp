#include "storage/source/alignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/names.hpp"
#include "core/mapping/mapping.hpp"
#include "core/rows/cell.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/source/hive.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

std::vector<std::string> partition_keys(const Part& part) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : partitions_of(part)) {
    if (!is_valid_utf8(key) || !is_valid_utf8(value.value_or(""))) {
      throw DataError(fmt::format("{} is in a partition whose name is not UTF-8: {}. Rename that folder.", part.name,
                                  quote(key + '=' + value.value_or(""))));
    }
    if (std::ranges::count(keys, key) != 0) {
      throw DataError(
          fmt::format("{} is in two partitions by {}. Rename one of those folders.", part.name, quote(key)));
    }
    keys.push_back(key);
  }
  return keys;
}

std::string_view cell_of(const std::optional<std::string>& text, Arena& arena) {
  if (!text || text->empty()) return arena.copy(text ? kEmptyText : std::string_view(""));
  Bytes cell;
  cell.end_at(write_cell(cell.room(max_cell_bytes(text->size())), arena.copy(*text)));
  return arena.copy(cell.view());
}

}  // namespace

std::vector<std::string> Alignment::columns_of(std::vector<std::string> names, const Part& first) {
  for (const std::string& key : partition_keys(first)) {
    if (!find_name(key, names)) names.push_back(key);
  }
  return names;
}

void Alignment::unite(std::vector<std::string>& columns, const std::vector<std::string>& names, const Part& part) {
  const std::vector<std::string> own = columns_of(names, part);
  if (own == columns) return;
  std::vector<std::string> added;
  std::ranges::copy_if(own, std::back_inserter(added),
                       [&](const std::string& name) { return !find_name(name, columns); });
  columns.insert(columns.end(), added.begin(), added.end());
}

Alignment::Alignment(const std::vector<std::string>& columns, const Part& first, const std::vector<std::string>& names,
                     const Part& part, const Leeway& leeway)
    : width_(names.size()), replay_(Replay::of(names)) {
  const auto drop = [&](const std::string& name) {
    if (!dropped_ && !is_builtin_column(name)) dropped_ = name;
  };
  const std::vector<std::string> keys = partition_keys(part);
  for (const std::string& key : keys) {
    if (!find_name(key, columns) && !find_name(key, partition_keys(first))) drop(key);
  }
  if (names != columns) {
    std::vector<bool> taken(names.size());
    bool in_place = columns.size() == names.size();
    for (const std::string& column : columns) {
      std::optional<uint32_t> field = find_name(column, names);
      const std::optional<uint32_t> partition = field ? std::nullopt : find_name(column, keys);
      // Of two names that differ only in case, a part may have just one.
      if (field && (taken[*field] || (names[*field] != column && std::ranges::count(columns, names[*field]) != 0)))
        field.reset();
      if (field) taken[*field] = true;
      in_place = in_place && field == order_.size();
      order_.push_back({field, partition});
    }
    for (size_t field = 0; field < names.size(); ++field) {
      if (!taken[field]) drop(names[field]);
    }
    if (in_place) order_.clear();
  }
  check(columns, first, part, leeway);
}

void Alignment::check(const std::vector<std::string>& columns, const Part& first, const Part& part,
                      const Leeway& leeway) const {
  const auto refuse = [&](const Part& has, const std::string& column, const Part& lacks) {
    const bool is_key = find_name(column, partition_keys(has)).has_value();
    throw DataError(fmt::format("{} has a {} {} that {} lacks. Give the files the same columns, or {}.", describe(has),
                                is_key ? "partition" : "column", quote(column), describe(lacks),
                                leeway.null_missing ? "list the pipe first" : R"(set `missing_columns = "null"`)"));
  };
  for (size_t column = 0; column < order_.size() && !leeway.null_missing; ++column) {
    const bool lacks = !order_[column].field && !order_[column].partition && !is_builtin_column(columns[column]);
    if (lacks && (!leeway.named || (*leeway.named)[column])) refuse(first, columns[column], part);
  }
  if (dropped_ && !leeway.named) refuse(part, *dropped_, first);
}

std::optional<uint32_t> Alignment::field_of(size_t column) const {
  return order_.empty() ? static_cast<uint32_t>(column) : order_[column].field;
}

std::optional<std::string> Alignment::constant_of(size_t column, const Part& part) const {
  const std::optional<uint32_t> partition = order_.empty() ? std::nullopt : order_[column].partition;
  return partition ? partitions_of(part).at(*partition).value : std::nullopt;
}

void Alignment::apply(Chunk& chunk, const Part& part) const {
  if (replay_) replay_->recall(chunk);
  if (order_.empty()) return;
  Arena arena;
  std::vector<std::string_view> constants(order_.size());
  size_t added_bytes = 0;
  for (size_t column = 0; column < order_.size(); ++column) {
    if (order_[column].field) continue;
    constants[column] = cell_of(constant_of(column, part), arena);
    added_bytes += constants[column].size() + 1;
  }

  const Rows& rows = chunk.rows;
  const size_t count = rows.size();
  Rows ordered{.width = order_.size()};
  ordered.starts.resize(count * ordered.width + 1);
  char* const text = ordered.text.room(rows.text.size() + count * added_bytes);
  char* out = text;
  uint32_t* start = ordered.starts.data();
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < ordered.width; ++column) {
      const std::optional<uint32_t> field = order_[column].field;
      out = copy_padded(out, field ? rows.cell(row, *field) : constants[column]);
      *out++ = ',';
      *++start = static_cast<uint32_t>(out - text);
    }
    out[-1] = '\n';
  }
  ordered.text.end_at(out);
  chunk.rows = std::move(ordered);
}

}  // namespace tenon
