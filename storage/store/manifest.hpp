#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/rows/rows.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// A column, and how it is read.
struct StoreColumn {
  std::string name;
  std::string type;       ///< As `types` spells it; empty where it has none.
  bool as_float = false;  ///< Whether it is compared with a float.

  bool operator==(const StoreColumn&) const = default;
};

/// In `Manifest::checked`, the type of a column that is known to be fit for a `prefix`.
inline constexpr std::string_view kPrefixCheck = "prefix";

/// What decides the page that a row goes to.
struct StoreLayout {
  std::vector<StoreColumn> key;
  Compare compare = Compare::standard;
  bool nulls_match = false;
  StoreColumn from;  ///< Each has no name where the range lacks that bound, or there is no range.
  StoreColumn to;
  bool inclusive = false;

  bool operator==(const StoreLayout&) const = default;
  [[nodiscard]] bool ranged() const { return !from.name.empty() || !to.name.empty(); }
};

/// Everything about one generation of a store but its rows.
///
/// A row's ordinal is its number in file order. Ordinals ascend, with gaps, and never change.
struct Manifest {
  /// The rows from `first_ordinal` on came from the lines of `name` from `first_line` on.
  struct Origin {
    std::string name;
    uint64_t first_ordinal = 0;
    uint64_t first_line = 0;
  };

  struct StoredFile {
    std::string name;
    uint64_t size = 0;
    uint64_t checksum = 0;
  };

  std::vector<StoreColumn> columns;
  bool keeps_empty_text = true;  ///< False where tenon 0.1.0 built it from delimited text, reading `""` as null.
  char decimal_mark = '.';
  std::string zone;

  StoreLayout layout;
  Kind domain = Kind::null;          ///< What untyped bounds are read as.
  std::vector<StoreColumn> checked;  ///< Readings that every row is known to pass.

  std::string source;  ///< A digest of the files and the settings that it was built from; empty for a pipe or query.
  std::vector<Origin> origins;
  bool merged = false;
  std::map<std::string, std::string> notes;  ///< Whatever the last merge left for the next.

  uint64_t rows = 0;
  uint64_t text_bytes = 0;
  uint64_t next_ordinal = 0;
  uint64_t empty_intervals = 0;
  std::vector<std::string> sample_keys;

  // What the source had besides `rows`.
  uint64_t excluded = 0;
  uint64_t malformed = 0;
  uint64_t blank_lines = 0;

  std::string dictionary;  ///< For zstd; empty for none.
  std::vector<StoredFile> files;

  /// Each column's `StoredType`, or nothing for one that has none. Where no column has, it is empty and not encoded.
  std::vector<std::string> stored_types;
  std::optional<char> thousands_mark;  ///< Encoded only if there is one.

  [[nodiscard]] Schema schema() const;
  void set_schema(const Schema& schema, const Dialect& dialect);
};

[[nodiscard]] std::string encode_manifest(const Manifest& manifest);
/// Returns nothing where the bytes fail their checksum.
[[nodiscard]] std::optional<Manifest> decode_manifest(std::string_view bytes);

}  // namespace tenon
