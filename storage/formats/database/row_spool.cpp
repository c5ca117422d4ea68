#include "storage/formats/database/row_spool.hpp"

#include "tenon/error.hpp"

namespace tenon {

void RowSpool::append(std::string_view rows) {
  const uint64_t size = last_page_.size() + rows.size();
  if (size <= kPageBytes) return last_page_.append(rows);
  if (!file_) file_ = File::temporary(scratch_folder(temp_));
  file_->write({reinterpret_cast<const char*>(&size), sizeof size});
  file_->write(last_page_.view());
  file_->write(rows);
  written_ += sizeof size + size;
  last_page_.clear();
}

bool RowSpool::next(Bytes& page) {
  page.clear();
  if (!file_ || read_ == written_) {
    page.swap(last_page_);
    return !page.empty();
  }
  const auto take = [&](std::span<char> out) {
    if (file_->read_at(read_, out) != out.size()) throw SystemError(file_->name() + " was cut short");
    read_ += out.size();
  };
  uint64_t size = 0;
  take({reinterpret_cast<char*>(&size), sizeof size});
  page.resize(size);
  take({page.data(), page.size()});
  return true;
}

}  // namespace tenon
