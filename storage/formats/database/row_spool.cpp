#include "storage/formats/database/row_spool.hpp"

namespace tenon {
namespace {

constexpr size_t kSpoolPageBytes = 64 * kKiB;

}  // namespace

void RowSpool::append(std::string_view rows) {
  if (!last_page_.empty() && last_page_.size() + rows.size() > kSpoolPageBytes) {
    pages_.add(scratch_.put(last_page_.view()));
    last_page_.clear();
  }
  if (rows.size() > kSpoolPageBytes) return pages_.add(scratch_.put(rows));
  last_page_.append(rows);
}

bool RowSpool::next(Bytes& page) {
  page.clear();
  if (pages_read_ == pages_.size()) {
    page.swap(last_page_);
    return !page.empty();
  }
  if (pages_read_ == 0) scratch_.seal();
  scratch_.read(cursor_[pages_read_++], page);
  return true;
}

}  // namespace tenon
