#include "storage/formats/parquet/chunk_encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

constexpr size_t kPageShare = 16;  // of an encoder's memory
constexpr size_t kLeastUses = 3;   // of each entry on average, for a dictionary to pay
// A column whose dictionary has filled up will likely fill the next, so this many row groups do not try one.
constexpr int kGroupsToWait = 7;

/// Writes the low `bits` of each number, and zeros up to a multiple of eight numbers. `out` must be padded.
template <typename Number>
char* pack_bits(std::span<const Number> numbers, unsigned bits, char* out) {
  const auto put_eight = [&](const Number* eight) {
    const auto four = [bits](const Number* at) {
      return at[0] | uint64_t{at[1]} << bits | uint64_t{at[2]} << 2 * bits | uint64_t{at[3]} << 3 * bits;
    };
    put_fixed(out, four(eight) | UInt128{four(eight + 4)} << 4 * bits);
    out += bits;
  };
  for (; numbers.size() >= 8; numbers = numbers.subspan(8)) put_eight(numbers.data());
  std::array<Number, 8> last{};
  std::ranges::copy(numbers, last.begin());
  if (!numbers.empty()) put_eight(last.data());
  return out;
}

/// Parquet's hybrid of runs and packed bits, as one run of either kind.
template <typename Number>
void put_run(std::span<const Number> numbers, unsigned bits, Bytes& out) {
  if (numbers.empty()) return;
  const size_t eights = (numbers.size() + 7) / 8;
  char* const start = out.room(kMaxVarintBytes + eights * bits);
  if (std::ranges::equal(numbers.first(numbers.size() - 1), numbers.subspan(1))) {
    char* const value = put_varint(start, numbers.size() * 2);
    put_fixed(value, numbers.front());
    out.end_at(value + (bits + 7) / 8);
  } else {
    out.end_at(pack_bits(numbers, bits, put_varint(start, eights * 2 + 1)));
  }
}

/// Levels have their length before them.
void put_levels(std::span<const uint8_t> levels, int most, Bytes& out) {
  if (most == 0) return;
  const size_t start = out.size();
  out.resize(start + sizeof(uint32_t));
  put_run(levels, std::bit_width(static_cast<unsigned>(most)), out);
  put_fixed(out.data() + start, static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
}

}  // namespace

ChunkEncoder::ChunkEncoder(const Coding& coding, const parquet::ColumnDescriptor& column, size_t memory_bytes)
    : coding_(coding),
      most_definition_(column.max_definition_level()),
      most_repetition_(column.max_repetition_level()),
      page_bytes_(memory_bytes / kPageShare),
      dictionary_(coding.width, coding.form == Coding::Form::boolean || column.path()->ToDotVector().size() > 1
                                    ? 0
                                    : memory_bytes - kPageCopies * page_bytes_),
      coded_(dictionary_.memory_bytes() > 0),
      bounds_(coding, column) {}

size_t ChunkEncoder::most_slots() const {
  return coded_ || coding_.width == 0 ? page_bytes_ : std::max<size_t>(page_bytes_ / coding_.width, 1);
}

void ChunkEncoder::add(const ColumnView& view, size_t rows, PageSpool& spool) {
  for (size_t done = 0; done < rows;) {
    const ColumnView rest = view.from(done);
    const size_t wanted = std::min(rows - done, most_slots() - definitions_.size());
    const size_t taken = coded_ ? dictionary_.encode(rest, wanted, codes_) : add_plain(rest, wanted);
    if (rest.present == nullptr) {
      definitions_.insert(definitions_.end(), taken, 1);
    } else {
      definitions_.insert(definitions_.end(), rest.present, rest.present + taken);
    }
    done += taken;
    if (coded_ && taken < wanted) {
      plain_groups_ = kGroupsToWait;
      leave_dictionary(spool);
    } else if (definitions_.size() == most_slots() || plain_.size() >= page_bytes_) {
      end_page(spool);
    }
  }
}

// Some readers need a page to begin where a row does.
void ChunkEncoder::add(const ColumnView& view, const Levels& levels, PageSpool& spool) {
  for (size_t slot = 0; slot < levels.definition.size(); ++slot) {
    if (levels.repetition[slot] == 0 && plain_.size() + definitions_.size() >= page_bytes_) end_page(spool);
    definitions_.push_back(static_cast<uint8_t>(levels.definition[slot]));
    repetitions_.push_back(static_cast<uint8_t>(levels.repetition[slot]));
    static_cast<void>(add_plain(view.from(slot), 1));
  }
}

/// Stops after a value that fills the page, if they vary, and returns how many rows it took.
size_t ChunkEncoder::add_plain(const ColumnView& view, size_t rows) {
  const size_t width = coding_.width;
  if (width != 0 && view.present == nullptr && !view.dictionary) {
    plain_.append({view.values, rows * width});
    return rows;
  }
  if (width != 0 && width <= sizeof(uint64_t) && !view.dictionary) {
    char* out = plain_.room(rows * width);
    const char* in = view.values;
    for (const uint8_t present : std::span(view.present, rows)) {
      std::memcpy(out, std::exchange(in, in + width), sizeof(uint64_t));
      out += present * width;
    }
    plain_.end_at(out);
    return rows;
  }
  std::array<Raw, 256> room;
  const auto raws = std::span(room).first(std::min(rows, room.size()));
  view.locate(raws);
  size_t taken = 0;
  size_t size = plain_.size();
  for (; taken < raws.size() && (width != 0 || size < page_bytes_ || taken == 0); ++taken) {
    size += raws[taken].size() + (width != 0 || is_null(raws[taken]) ? 0 : sizeof(uint32_t));
  }
  char* out = plain_.room(size - plain_.size());
  for (const Raw raw : raws.first(taken)) {
    if (is_null(raw)) continue;
    out = copy_padded(width != 0 ? out : put_fixed(out, static_cast<uint32_t>(raw.size())), raw);
  }
  plain_.end_at(out);
  return taken;
}

/// Ends the pages of codes. If the first is still open and they do not pay, it becomes plain instead.
void ChunkEncoder::leave_dictionary(PageSpool& spool) {
  size_t plain_bytes = 0;
  for (size_t i = 0; chunk_.pages.empty() && i < codes_.size(); ++i) plain_bytes += dictionary_.entry(codes_[i]).size();
  if (chunk_.pages.empty() && plain_bytes <= kLeastUses * dictionary_.entries().size()) {
    char* out = plain_.room(plain_bytes);
    for (const Dictionary::Code code : codes_) out = copy_padded(out, dictionary_.entry(code));
    plain_.end_at(out);
    coded_ = false;
    end_page(spool);
    plain_ = Bytes();  // it may have grown far past a page
  } else {
    end_page(spool);
    bounds_.add(dictionary_.entries());
    const PageHeader header{
        .type = PageHeader::Type::dictionary, .values = dictionary_.size(), .encoding = PageHeader::Encoding::plain};
    chunk_.pages.insert(chunk_.pages.begin(), spool.add(header, dictionary_.entries()));
    chunk_.has_dictionary = true;
    coded_ = false;
  }
  dictionary_.clear();
}

void ChunkEncoder::end_page(PageSpool& spool) {
  if (definitions_.empty()) return;
  Bytes body;
  static_cast<void>(
      body.room(kPadding + definitions_.size() + plain_.size() + codes_.size() * sizeof(Dictionary::Code)));
  put_levels(repetitions_, most_repetition_, body);
  put_levels(definitions_, most_definition_, body);
  if (coded_) {
    const auto bits = static_cast<unsigned>(std::bit_width((std::max<size_t>(dictionary_.size(), 1) - 1) | 1));
    body.push_back(static_cast<char>(bits));
    put_run<Dictionary::Code>(codes_, bits, body);
  } else if (coding_.form == Coding::Form::boolean) {
    const std::span bools(reinterpret_cast<const uint8_t*>(plain_.data()), plain_.size());
    body.end_at(pack_bits(bools, 1, body.room(bools.size())));
  } else {
    body.append(plain_.view());
  }
  bounds_.add(plain_.view());

  const auto encoding = coded_ ? PageHeader::Encoding::rle_dictionary : PageHeader::Encoding::plain;
  chunk_.pages.push_back(
      spool.add({.type = PageHeader::Type::data, .values = definitions_.size(), .encoding = encoding}, body.view()));
  ++chunk_.data_pages[coded_ ? parquet::Encoding::RLE_DICTIONARY : parquet::Encoding::PLAIN];
  chunk_.slots += std::ssize(definitions_);
  uint32_t nulls = 0;
  for (const uint8_t level : definitions_) nulls += static_cast<uint32_t>(level != most_definition_);
  nulls_ += nulls;
  definitions_.clear();
  repetitions_.clear();
  codes_.clear();
  if (plain_.capacity() > kPageCopies * page_bytes_) plain_ = Bytes();
  plain_.clear();
}

EncodedChunk ChunkEncoder::end_group(PageSpool& spool) {
  if (coded_) leave_dictionary(spool);
  end_page(spool);
  chunk_.statistics = bounds_.take();
  chunk_.statistics.set_null_count(std::exchange(nulls_, 0));
  coded_ = plain_groups_ == 0 && dictionary_.memory_bytes() > 0;
  plain_groups_ = std::max(plain_groups_ - 1, 0);
  return std::exchange(chunk_, {});
}

}  // namespace tenon
