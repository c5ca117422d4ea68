#pragma once

#include <parquet/metadata.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// How much larger metadata is once it is parsed, at most.
inline constexpr size_t kFooterGrowth = 14;

/// Where each row group is described in a file's footer.
///
/// Arrow parses a footer only whole, and then holds about a kilobyte for each column of each row group. So it is shown
/// the footer with one row group, or with none. A footer of any size can then be read.
class FooterIndex {
 public:
  /// Fills a buffer from an offset of the file.
  using Read = std::function<void(uint64_t, std::span<char>)>;
  /// What the constructor throws where the schema or one row group takes more than `most_bytes`.
  struct TooLarge : std::exception {};

  /// The footer lies from `begin` to `end`. Throws ParquetException for damage, as do the other calls.
  FooterIndex(Read read, uint64_t begin, uint64_t end, size_t most_bytes);

  [[nodiscard]] size_t groups() const { return starts_.size() - 1; }
  /// The most bytes that Arrow is shown at once.
  [[nodiscard]] size_t largest_bytes() const { return head_.size() + largest_group_ + tail_.size(); }

  [[nodiscard]] std::shared_ptr<const parquet::FileMetaData> without_groups() const;
  [[nodiscard]] std::shared_ptr<const parquet::RowGroupMetaData> group(size_t index) const;

 private:
  Read read_;
  std::string head_;  // up to the size of the list of row groups
  std::string tail_;  // after that list
  std::vector<uint64_t> starts_;
  size_t largest_group_ = 0;
};

/// Ignores any bytes after the footer. Throws ParquetException.
[[nodiscard]] std::shared_ptr<const parquet::FileMetaData> parse_footer(std::string_view bytes);

}  // namespace tenon
