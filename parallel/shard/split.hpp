#pragma once

#include <exception>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "parallel/runtime/feed.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

struct Cuts {
  std::vector<Cut> starts;   ///< Of each share, from the first.
  std::exception_ptr fault;  ///< The DataError that ended the search, if `starts` has fewer than were wanted.
};

/// Reads a source of plain files as far as it must to tell where the first `wanted` of `count` shares start.
///
/// Share N starts with the first row that begins N / `count` or more of the way through the bytes of the files. In
/// Parquet it is the first row group that begins so far through the rows, and only footers are read.
/// That depends on nothing else, so runs with any limits agree on it.
[[nodiscard]] Cuts find_cuts(Engine& engine, Feed& feed, size_t count, size_t wanted);

/// What is settled once for all the shards of a run. Nothing in it is particular to one machine.
struct Split {
  /// How a source stood. Each digest is empty where it does not apply.
  struct Source {
    std::string files;  ///< A digest of their names, sizes and times of modification.
    std::string store;  ///< A digest of its manifest.
  };

  std::string job;  ///< A digest of every setting and param.
  std::string now;
  std::vector<Source> sources;                            ///< By table.
  std::vector<Cut> starts;                                ///< By shard.
  std::map<std::string, std::vector<std::string>> parts;  ///< The files of each output, for whoever gathers them.
  bool drafts = false;  ///< Whether shards write each part under its `draft_path`, for the scheduler to rename.
};

/// As JSON.
[[nodiscard]] std::string encode_split(const Split& split);
/// Throws JobError for any other text than `encode_split` gave.
[[nodiscard]] Split decode_split(std::string_view text);

[[nodiscard]] std::string digest_of(std::string_view text);

}  // namespace tenon
