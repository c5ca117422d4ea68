#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/rows/chunk.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// Names, numbered in the order in which they came.
class NameIndex {
 public:
  NameIndex() = default;
  NameIndex(const NameIndex&) = delete;
  NameIndex& operator=(const NameIndex&) = delete;
  ~NameIndex() = default;

  [[nodiscard]] std::optional<uint32_t> find(std::string_view name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }
  /// The name must be new.
  uint32_t add(std::string_view name) {
    const auto number = static_cast<uint32_t>(names_.size());
    numbers_.emplace(names_.emplace_back(name), number);
    return number;
  }
  [[nodiscard]] const std::deque<std::string>& names() const { return names_; }

 private:
  std::deque<std::string> names_;  ///< They never move, since the keys below point into them.
  std::unordered_map<std::string_view, uint32_t> numbers_;
};

/// A column of JSON Lines.
struct JsonField {
  std::string name;
  bool bare = false;   ///< Whether the sample has values for it, and none is a string.
  bool whole = false;  ///< Whether an object here is one value, because no column is for any of its fields.
};

/// Finds the columns of a source in its first lines.
class FieldSampler {
 public:
  /// `named` are columns whatever the lines hold, and an object of such a name is one value. They must outlive this.
  explicit FieldSampler(const std::vector<std::string>& named) : named_(named) {}

  /// Takes whole, padded lines, and passes over any that are malformed. Throws DataError, which names `file`, if they
  /// have too many fields.
  void add(std::string_view lines, const std::string& file);
  /// In the order of their first appearance, and then the rest of `named`. Throws DataError if there is none.
  [[nodiscard]] std::vector<JsonField> finish(const std::string& first_file) const;

 private:
  class Visitor;
  struct Seen {
    bool string = false;
    bool bare = false;
  };

  const std::vector<std::string>& named_;
  NameIndex index_;
  std::vector<Seen> seen_;
  size_t name_bytes_ = 0;
  std::string first_fault_;
};

/// Turns lines into rows. Any number of threads may decode at once.
class JsonDecoder {
 public:
  JsonDecoder(const std::vector<JsonField>& fields, Dialect dialect);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// By default every field is used. `used` may go on past the fields.
  void use_columns(const std::vector<bool>& used);
  /// By default a value in a field that is not a column makes its row malformed, so that it is never lost unseen.
  void ignore_unknown_fields(bool ignore) { ignores_unknown_ = ignore; }

  /// Does the work of `Reader::decode`. `chunk.raw` is whole lines. This must outlive the chunk's messages.
  void decode(Chunk& chunk) const;

 private:
  class RowBuilder;

  std::vector<std::string> names_;
  std::vector<std::string> keys_;  ///< Each name as JSON, with its colon.
  NameIndex index_;
  Dialect dialect_;
  std::vector<uint8_t> whole_;
  std::vector<uint8_t> used_;
  bool ignores_unknown_ = false;
};

}  // namespace tenon
