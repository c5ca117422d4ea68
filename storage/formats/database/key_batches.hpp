#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/arena.hpp"
#include "core/base/codec.hpp"
#include "core/value/value.hpp"
#include "storage/formats/database/cursor.hpp"

// A query with `${keys.COLUMN}` runs once for each batch of keys, and each such placeholder becomes a list of values.
//
// A server may return more than was asked: its collation may be looser, and two lists also give keys that mix their
// values. So a row is kept only from the batch that has its key. No row comes twice, and a key's rows come together
// from one run of the query, in its order.

namespace tenon {

/// The `type` of a Param that stands for such a list. Its `text` is the column's name.
inline constexpr std::string_view kKeyList = "keys";

/// A column of a result whose values the query asks for.
struct KeyColumn {
  std::string name;  ///< As the placeholder spells it.
  size_t column = 0;
  Kind kind = Kind::text;  ///< As the server holds it.
};

/// A key that is wanted. Each view has a part for each KeyColumn.
struct AskedKey {
  std::string_view normal;   ///< From `spell_key`, and so the same for all keys that tenon takes to be equal.
  std::string_view written;  ///< The same, but with text as its source has it, since the server may have it so too.
};

/// `text` must be padded.
inline void append_key_part(Bytes& key, std::string_view text) {
  key.end_at(put_string(key.room(kMaxVarintBytes + text.size()), text));
}

/// Gives keys, and then nothing. Those with the same `normal` must come together. Views last until the next call.
using KeyStream = std::function<std::optional<AskedKey>()>;

/// The one text for a value of `kind`, and for all that equal it, in a form that a server reads for a column of
/// `column_kind`. It is empty where no value of that column can equal it, as for null, or for 1.5 among ints.
[[nodiscard]] std::string_view spell_key(const Value& value, Kind kind, Kind column_kind, Compare compare,
                                         Arena& arena);

/// What the reader of a query has besides. With key lists, it has no rows until it is given keys.
class KeyedQuery {
 public:
  virtual ~KeyedQuery() = default;

  /// Empty for a query with no key lists.
  [[nodiscard]] virtual std::span<const KeyColumn> key_columns() const = 0;
  /// `keys` is called during the reader's one pass.
  virtual void ask_for(KeyStream keys, Compare compare) = 0;
};

/// The columns that the request's lists name, each once. Throws JobError for one that cannot be asked for.
[[nodiscard]] std::vector<KeyColumn> find_key_columns(const Request& request, std::span<const ResultColumn> columns,
                                                      const Schema& schema);

/// Runs `cursor` for one batch after another. It rewrites `request`, which must be the cursor's own, for each.
[[nodiscard]] std::unique_ptr<Cursor> in_batches(std::unique_ptr<Cursor> cursor, Request& request,
                                                 std::vector<KeyColumn> columns, KeyStream keys, Compare compare);

/// The most that a batch holds, in tenon and in the client library.
inline constexpr size_t kKeyBatchBytes = 2 * kMiB;

}  // namespace tenon
