#include "storage/formats/parquet/footer_index.hpp"

#include <parquet/exception.h>

#include <algorithm>
#include <utility>

#include "core/base/bytes.hpp"
#include "storage/formats/parquet/thrift.hpp"

namespace tenon {
namespace {

constexpr int64_t kRowGroupsField = 4;  // in parquet.thrift's FileMetaData
constexpr size_t kLeastWindowBytes = 64 * kKiB;

char list_of_groups(int size) { return static_cast<char>(size << 4 | static_cast<int>(Thrift::Wire::record)); }

/// Goes through a footer one value after another, and holds only as much of it as the next needs.
class FooterWalk {
 public:
  FooterWalk(const FooterIndex::Read& read, uint64_t begin, uint64_t end, size_t most_bytes)
      : read_(read), at_(begin), end_(end), most_bytes_(most_bytes) {}

  [[nodiscard]] uint64_t at() const { return at_; }

  /// Moves past what `step` reads, and returns those bytes. It is called again if it runs out of them.
  template <typename Step>
  std::string_view take(Step step) try {
    for (;;) {
      Thrift in(rest_);
      step(in);
      if (!in.cut_short()) {
        at_ += in.used();
        return std::exchange(rest_, rest_.substr(in.used())).substr(0, in.used());
      }
      if (rest_.size() == end_ - at_) throw Thrift::Damaged();
      if (rest_.size() > most_bytes_) throw FooterIndex::TooLarge();
      window_.resize(std::min<uint64_t>(std::max(2 * rest_.size(), kLeastWindowBytes), end_ - at_));
      read_(at_, {window_.data(), window_.size()});
      rest_ = window_.view();
    }
  } catch (const Thrift::Damaged& error) {
    throw parquet::ParquetException(error.what());
  }

 private:
  const FooterIndex::Read& read_;
  uint64_t at_;
  uint64_t end_;
  size_t most_bytes_;
  Bytes window_;
  std::string_view rest_;  // of the window, from `at_`
};

}  // namespace

FooterIndex::FooterIndex(Read read, uint64_t begin, uint64_t end, size_t most_bytes) : read_(std::move(read)) {
  FooterWalk walk(read_, begin, end, most_bytes);
  Thrift::Wire wire = Thrift::Wire::list;
  for (int64_t id = 0; wire != Thrift::Wire::stop;) {
    std::string& kept = starts_.empty() ? head_ : tail_;
    kept += walk.take([&, before = id](Thrift& in) { wire = in.field(id = before); });
    if (id == kRowGroupsField && wire == Thrift::Wire::list && starts_.empty()) {
      uint64_t count = 0;
      Thrift::Wire element = Thrift::Wire::stop;
      walk.take([&](Thrift& in) { count = in.list(element); });
      for (starts_.push_back(walk.at()); count > 0; --count) {
        largest_group_ = std::max(largest_group_, walk.take([](Thrift& in) { in.skip(Thrift::Wire::record); }).size());
        starts_.push_back(walk.at());
        if (starts_.size() > most_bytes) throw TooLarge();
      }
    } else if (wire != Thrift::Wire::stop) {
      kept += walk.take([&](Thrift& in) { in.skip(wire); });
    }
    if (largest_bytes() > most_bytes) throw TooLarge();
  }
  if (starts_.empty()) throw parquet::ParquetException("its footer has no list of row groups");
}

std::shared_ptr<const parquet::FileMetaData> FooterIndex::without_groups() const {
  return parse_footer(head_ + list_of_groups(0) + tail_);
}

std::shared_ptr<const parquet::RowGroupMetaData> FooterIndex::group(size_t index) const {
  std::string bytes = head_ + list_of_groups(1);
  bytes.resize(bytes.size() + starts_[index + 1] - starts_[index]);
  read_(starts_[index], std::span(bytes).subspan(head_.size() + 1));
  const std::shared_ptr<const parquet::FileMetaData> file = parse_footer(bytes += tail_);
  // The group points into the file's metadata, and so keeps it.
  return {file->RowGroup(0).release(), [file](const parquet::RowGroupMetaData* group) { delete group; }};
}

std::shared_ptr<const parquet::FileMetaData> parse_footer(std::string_view bytes) {
  auto size = static_cast<uint32_t>(bytes.size());
  return parquet::FileMetaData::Make(bytes.data(), &size);
}

}  // namespace tenon
