#include "storage/formats/csv/footer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "tenon/error.hpp"

namespace tenon {
namespace {

/// The size of the footer in `tail`, which is the last `kMostFooterBytes` of a file, or else all of it.
size_t footer_size(std::string_view tail, size_t lines, const std::string& name) {
  constexpr std::string_view kBlank = " \t,;|\r\n";
  std::string_view above = tail;
  for (; lines > 0 && !above.empty(); --lines) {
    above = above.substr(0, above.find_last_not_of(kBlank) + 1);
    above = above.substr(0, above.find_last_of("\r\n") + 1);
  }
  if (above.empty() && tail.size() == kMostFooterBytes) {
    throw DataError(
        fmt::format("the footer of {} is longer than {} KiB. Check `footer`, or leave such rows out with `where`.",
                    name, kMostFooterBytes / kKiB));
  }
  return tail.size() - above.size();
}

class AboveFooter final : public Stream {
 public:
  AboveFooter(Lookahead text, size_t lines, std::string name)
      : text_(std::move(text)), lines_(lines), name_(std::move(name)) {}

  size_t read(std::span<char> buffer) override {
    if (cleared_ == 0 && !found_) look_ahead();
    if (cleared_ == 0) return 0;
    const size_t count = text_.read(buffer.first(std::min(buffer.size(), cleared_)));
    cleared_ -= count;
    return count;
  }

 private:
  void look_ahead() {
    const std::string_view ahead = text_.peek(2 * kMostFooterBytes);
    const std::string_view tail = ahead.substr(ahead.size() - std::min(ahead.size(), kMostFooterBytes));
    found_ = ahead.size() < 2 * kMostFooterBytes;
    cleared_ = ahead.size() - (found_ ? footer_size(tail, lines_, name_) : tail.size());
  }

  Lookahead text_;
  size_t lines_;
  std::string name_;
  size_t cleared_ = 0;  ///< How many of the next bytes are known to be above the footer.
  bool found_ = false;
};

}  // namespace

Lookahead without_footer(Lookahead text, size_t lines, const std::string& name) {
  return Lookahead(std::make_unique<AboveFooter>(std::move(text), lines, name));
}

uint64_t footer_offset(const File& file, uint64_t size, size_t lines, const std::string& name) {
  std::string tail(std::min<uint64_t>(size, kMostFooterBytes), '\0');
  tail.resize(file.read_at(size - tail.size(), tail));
  return size - footer_size(tail, lines, name);
}

}  // namespace tenon
