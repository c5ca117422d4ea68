#include "storage/sink/terminal_sink.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "core/rows/cell.hpp"

namespace tenon {
namespace {

constexpr size_t kSampleBytes = 64 * kKiB;  // many screens of rows
constexpr size_t kMaxColumnWidth = 60;      // one long value must not spread every row
constexpr size_t kGap = 2;

/// A value as the terminal shows it.
struct Shown {
  std::string text;
  size_t width = 0;
};

/// Whether a terminal would act on the character, or reorder the text around it.
bool is_control(utf8proc_int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  switch (property.bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
      return true;
    default:
      return property.category == UTF8PROC_CATEGORY_CC;
  }
}

std::string escape(utf8proc_int32_t code, char first_byte) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return code < 0x80 ? fmt::format("\\x{:02x}", static_cast<uint8_t>(first_byte)) : fmt::format("\\u{:04x}", code);
}

Shown show(std::string_view text) {
  Shown shown;
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const utf8proc_ssize_t read =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    const size_t size = read > 0 ? static_cast<size_t>(read) : 1;
    if (code < 0 || is_control(code)) {
      const std::string escaped = escape(code, text.front());
      shown.text += escaped;
      shown.width += escaped.size();
    } else {
      shown.text += text.substr(0, size);
      shown.width += static_cast<size_t>(utf8proc_charwidth(code));
    }
    text.remove_prefix(size);
  }
  return shown;
}

class TerminalSink final : public Sink {
 public:
  TerminalSink(File terminal, const Schema& schema)
      : terminal_(std::move(terminal)), types_(schema.types), rows_(header_row(schema.names)) {}

  [[nodiscard]] Encoder make_encoder() const override {
    return [](Parcel& /*rows*/) {};
  }

  void write(const Parcel& encoded, Deferred& /*deferred*/) override {
    rows_.text.append(encoded.text.view());
    if (!widths_.empty() || rows_.text.size() >= kSampleBytes) print_rows();
  }

  void prepare() override { print_rows(); }

  // The sample's text and the positions of its cells, and the lines that wait to be written.
  [[nodiscard]] size_t memory_bytes() const override { return 8 * kSampleBytes; }

 private:
  Shown shown_cell(size_t row, size_t column) {
    arena_.clear();
    return show(cell_text(rows_.cell(row, column), arena_));
  }

  void measure() {
    widths_.assign(rows_.width, 1);
    for (size_t row = 0; row < rows_.size() && rows_.starts[row * rows_.width] < kSampleBytes; ++row) {
      for (size_t column = 0; column < rows_.width; ++column) {
        widths_[column] = std::max(widths_[column], std::min(shown_cell(row, column).width, kMaxColumnWidth));
      }
    }
  }

  void print_rows() {
    rows_.find_cells();
    const bool has_header = widths_.empty();
    if (has_header) measure();
    for (size_t row = 0; row < rows_.size(); ++row) {
      add_line([&](size_t column) { return shown_cell(row, column); });
      if (has_header && row == 0) {
        add_line([&](size_t column) { return Shown{std::string(widths_[column], '-'), widths_[column]}; });
      }
      if (lines_.size() >= kSampleBytes || row + 1 == rows_.size()) terminal_.write(std::exchange(lines_, {}));
    }
    rows_.text.clear();
  }

  template <typename ShowColumn>
  void add_line(ShowColumn show_column) {
    size_t spaces = 0;  // held back, so that no line ends in them
    for (size_t column = 0; column < rows_.width; ++column) {
      const Shown shown = show_column(column);
      const size_t padding = widths_[column] - std::min(widths_[column], shown.width);
      const size_t before = is_number(types_[column].kind) ? padding : 0;
      spaces += before;
      if (!shown.text.empty()) lines_.append(std::exchange(spaces, 0), ' ').append(shown.text);
      spaces += padding - before + kGap;
    }
    lines_ += '\n';
  }

  File terminal_;
  std::vector<Type> types_;
  Rows rows_;                   ///< Not yet printed. At first these begin with the header.
  std::vector<size_t> widths_;  ///< Empty until the sample is complete.
  std::string lines_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Sink> open_terminal_sink(File terminal, const Schema& schema) {
  return std::make_unique<TerminalSink>(std::move(terminal), schema);
}

}  // namespace tenon
