#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/codec.hpp"
#include "core/join/block.hpp"
#include "core/join/operands.hpp"

namespace tenon {

/// Where a probe was made: its chunk, and how many rows of that chunk reached the lookup's stage before it.
/// Every pass over the main flow numbers its rows alike, so an answer finds its way back by this alone.
struct Position {
  uint32_t chunk = 0;
  uint64_t row = 0;

  friend auto operator<=>(const Position&, const Position&) = default;
};

/// What a batch asks of one lookup. Rows with a null key or a null `at` ask nothing.
struct Probes {
  std::vector<std::string_view> keys;
  std::vector<Point> ats;                   ///< Empty without a range.
  std::vector<std::vector<Value>> context;  ///< For each slot of `BoundLookup::context`, a value for each probe.

  [[nodiscard]] size_t size() const { return keys.size(); }
  void resize(const BoundLookup& lookup, size_t count);
};

/// Makes the probes of a batch, and rejects the rows whose key or `at` fails.
class ProbeReader {
 public:
  ProbeReader(const BoundLookup& lookup, Kind domain);

  void read(Batch& batch);
  /// Stops short of making the probes. `rows` are then all that are still being joined.
  void read_operands(Batch& batch);
  [[nodiscard]] const OperandReader& first_key_part() const { return key_.first_part(); }

  [[nodiscard]] const Probes& probes() const { return probes_; }
  /// The batch's row for each probe.
  [[nodiscard]] Selection rows() const { return rows_; }
  /// The row's key and `at`, as a message shows them.
  [[nodiscard]] std::string describe(uint32_t row) const;
  [[nodiscard]] std::string describe_key(uint32_t row) const { return key_.describe(row); }

 private:
  const BoundLookup& lookup_;
  Kind domain_;
  KeyReader key_;
  std::optional<OperandReader> at_;
  Probes probes_;
  std::vector<uint32_t> rows_;
  std::vector<Failure> failures_;
};

inline char* put_position(char* out, Position position) {
  return put_varint(put_varint(out, position.chunk), position.row);
}

/// Appends a position and a key, with which every spilled probe starts, and returns the end.
inline char* put_probe_head(char* out, Position position, std::string_view key) {
  return put_string(put_position(out, position), key);
}
inline constexpr size_t kMaxProbeHeadBytes = 3 * kMaxVarintBytes;

/// Reads what `put_probe_head` wrote, and returns the key.
[[nodiscard]] inline std::string_view get_probe_head(const char*& in, Position& position) {
  position.chunk = static_cast<uint32_t>(get_varint(in));
  position.row = get_varint(in);
  return get_string(in);
}

/// The most that `write_probes` writes for one.
[[nodiscard]] size_t most_probe_bytes(const Mapping& mapping, const BoundLookup& lookup, const Probes& probes,
                                      size_t probe);

/// Appends the probes that `rows` of a batch made to a block, to be spilled. `first` is the position of its first row.
void write_probes(const Mapping& mapping, const BoundLookup& lookup, const Probes& probes, Selection rows,
                  Position first, Hasher hasher, Block& block);

/// Replaces `probes`, which then borrow the bytes, by up to `positions.size()` from the start of `page`, and removes
/// those from it.
void read_probes(const Mapping& mapping, const BoundLookup& lookup, std::string_view& page, Probes& probes,
                 std::span<Position> positions);

/// Moves past one probe that `write_probes` wrote. Returns its key, and sets `at` if the lookup has a range.
[[nodiscard]] std::string_view skip_probe(const Mapping& mapping, const BoundLookup& lookup, const char*& in,
                                          Point& at);

}  // namespace tenon
