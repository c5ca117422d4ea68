#include "parallel/shard/split.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/hash.hpp"
#include "parallel/runtime/pass.hpp"
#include "storage/file/file.hpp"
#include "tenon/error.hpp"

namespace tenon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cut, part, offset, line, rows_before)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split::Source, files, store)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split, job, now, sources, starts, parts, drafts)

namespace {

// A cut that had been edited or damaged would lose rows without a sign.
constexpr const char* kChecksum = "checksum";

std::string dump(const nlohmann::json& json) {
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string encode_split(const Split& split) {
  nlohmann::json json = split;
  const std::string checksum = digest_of(dump(json));
  json[kChecksum] = checksum;
  return dump(json) + '\n';
}

Split decode_split(std::string_view text) {
  const auto refusal = [] { return JobError("the split is not as tenon split printed it. Run tenon split again."); };
  try {
    nlohmann::json json = nlohmann::json::parse(text);
    const auto checksum = json.at(kChecksum).get<std::string>();
    json.erase(kChecksum);
    if (checksum != digest_of(dump(json))) throw refusal();
    return json.get<Split>();
  } catch (const nlohmann::json::exception&) {
    throw refusal();
  }
}

std::string digest_of(std::string_view text) { return fmt::format("{:016x}", Hasher()(text)); }

Cuts find_cuts(Engine& engine, Feed& feed, size_t count, size_t wanted) {
  Cuts cuts{.starts = {Cut()}};
  std::vector<Cut>& starts = cuts.starts;
  if (wanted == 1) return cuts;
  engine.begin_phase("find the cuts");
  if (const std::vector<Cut> groups = feed.reader().group_starts(); !groups.empty()) {
    while (starts.size() < wanted) {
      const auto rows = static_cast<uint64_t>(UInt128{groups.back().rows_before} * starts.size() / count);
      starts.push_back(*std::ranges::lower_bound(groups, rows, {}, &Cut::rows_before));
    }
    return cuts;
  }
  feed.narrow_to(Share());
  std::vector<uint64_t> bytes_before;  // by part
  uint64_t bytes = 0;
  for (const Part& part : feed.reader().parts()) {
    bytes_before.push_back(bytes);
    bytes += stamp_of(part.path()).value_or(FileStamp()).size;
  }

  const auto look_in = [&](const Chunk& chunk) {
    const auto offset_of = [&](size_t row) {
      return chunk.offset +
             (chunk.origins.empty() ? chunk.rows.starts[row * chunk.rows.width] : chunk.origins[row].begin);
    };
    const auto reaches_next = [&](size_t row) {
      return bytes_before[chunk.part] + offset_of(row) >=
             bytes / count * starts.size() + bytes % count * starts.size() / count;
    };
    const size_t rows = chunk.rows.size();
    for (size_t row = 0; starts.size() < wanted && rows != 0 && reaches_next(rows - 1);) {
      while (!reaches_next(row)) ++row;
      starts.push_back({.part = chunk.part,
                        .offset = offset_of(row),
                        .line = chunk.first_line + chunk.lines_before(row),
                        .rows_before = chunk.first_row - 1 + row});
    }
  };
  try {
    for_each_chunk(engine, feed, {.again = true, .until = [&] { return starts.size() == wanted; }}, look_in);
    starts.resize(wanted, kEndOfSource);
  } catch (const DataError&) {
    cuts.fault = std::current_exception();
  }
  return cuts;
}

}  // namespace tenon
