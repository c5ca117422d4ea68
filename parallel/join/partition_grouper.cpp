#include "parallel/join/partition_grouper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "core/base/codec.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "storage/source/hive.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Rows that are grouped at once. It bounds the table of their partitions.
constexpr size_t kRowsGroupedAtOnce = 4096;

/// Not every program decodes an escape in a key, and pyarrow leaves out a folder that starts with `_`.
bool can_be_key(std::string_view name) {
  return !name.empty() && !name.starts_with('_') && !name.starts_with('.') && name.size() < NAME_MAX / 2 &&
         name.find_first_of(R"(/\=%)") == std::string_view::npos && std::ranges::none_of(name, is_control);
}

}  // namespace

PartitionGrouper::PartitionGrouper(const OutputSpec& output, const Schema& schema)
    : output_(output), schema_(schema), rows_{.width = schema.size()} {
  const auto error = [&](const std::string& problem) {
    return JobError(fmt::format("output {}, partition_by: {}", quote(output.name), problem));
  };
  for (const std::string& name : output.partition_by) {
    const auto column = static_cast<size_t>(std::ranges::find(schema.names, name) - schema.names.begin());
    if (column == schema.size()) {
      throw error(fmt::format("the output has no column {}. {}", quote(name), suggest(name, schema.names)));
    }
    if (std::ranges::count(keys_, column) != 0) throw error(fmt::format("it names {} twice", quote(name)));
    if (!can_be_key(name)) {
      throw error(fmt::format(R"({} cannot name a folder. Rename it with `as`, to a short name that starts with )"
                              R"(neither _ nor . and has none of / \ = %)",
                              quote(name)));
    }
    keys_.push_back(column);
  }
  for (size_t column = 0; column < schema.size(); ++column) {
    if (std::ranges::count(keys_, column) != 0) continue;
    if (kept_.empty() || kept_.back().second != column) kept_.emplace_back(column, column);
    ++kept_.back().second;
  }
  if (kept_.empty()) throw error("it names every column, which leaves none for the files. Add one to `columns`.");
}

Schema PartitionGrouper::file_schema() const {
  Schema schema;
  for (const auto& [first, last] : kept_) {
    for (size_t column = first; column < last; ++column) {
      schema.names.push_back(schema_.names[column]);
      schema.types.push_back(schema_.types[column]);
    }
  }
  return schema;
}

void PartitionGrouper::group(Bytes& text) {
  rows_.text.swap(text);
  rows_.find_cells();
  text.clear();
  for (size_t row = 0, count = rows_.size(); row < count; row += kRowsGroupedAtOnce) {
    group_rows(row, std::min(row + kRowsGroupedAtOnce, count), text);
  }
}

void PartitionGrouper::group_rows(size_t begin, size_t end, Bytes& out) {
  struct Group {
    std::vector<size_t> rows;
    size_t bytes = 0;
  };
  std::unordered_map<std::string, Group> groups;
  Group* group = nullptr;
  std::string name;
  for (size_t row = begin; row < end; ++row) {
    if (group == nullptr || !has_partition_of_previous(row)) {
      name_partition(row, name);
      group = &groups[name];
    }
    group->rows.push_back(row);
    for (const auto& [first, last] : kept_) group->bytes += rows_.cells(row, first, last).size() + 1;
  }
  for (const auto& [partition, members] : groups) {
    char* at = put_varint(out.room(2 * kMaxVarintBytes + partition.size() + members.bytes), partition.size());
    at = put_varint(std::ranges::copy(partition, at).out, members.bytes);
    for (const size_t row : members.rows) {
      for (const auto& [first, last] : kept_) {
        at = copy_padded(at, rows_.cells(row, first, last));
        *at++ = ',';
      }
      at[-1] = '\n';
    }
    out.end_at(at);
  }
}

bool PartitionGrouper::has_partition_of_previous(size_t row) const {
  return std::ranges::all_of(keys_, [&](size_t key) { return rows_.cell(row, key) == rows_.cell(row - 1, key); });
}

void PartitionGrouper::name_partition(size_t row, std::string& name) {
  name.clear();
  arena_.clear();
  for (const size_t key : keys_) {
    if (!name.empty()) name += '/';
    const size_t begin = name.size();
    const std::optional<std::string_view> value = value_of(row, key);
    append_partition(name, schema_.names[key], value);
    if (name.size() - begin <= NAME_MAX && value != kNullPartition) continue;
    throw DataError(
        fmt::format("{}: column {} holds {}, which {}. Change it in the output's `columns`.", output_.path,
                    quote(schema_.names[key]), quote(value.value_or("")),
                    value == kNullPartition ? "would read back as null" : "is too long for the name of a folder"));
  }
}

// A value with a type has one partition however it was spelt, and the spelling that other programs read.
std::optional<std::string_view> PartitionGrouper::value_of(size_t row, size_t column) {
  const std::string_view cell = rows_.cell(row, column);
  if (cell.empty()) return std::nullopt;
  const std::string_view text = cell_text(cell, arena_);
  const Type& type = schema_.types[column];
  const std::optional<Value> value = type.kind == Kind::text || type.masked ? std::nullopt : parse_value(text, type);
  if (!value) return text;
  if (value->is_null()) return std::nullopt;
  char* const start = arena_.allocate(kMaxFormattedBytes);
  return std::string_view(start, format_value(start, *value, type.kind));
}

}  // namespace tenon
