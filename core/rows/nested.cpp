#include "core/rows/nested.hpp"

#include <fmt/format.h>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/write_column.hpp"

namespace tenon {

void put_json_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (static_cast<uint8_t>(byte) >= ' ') {
      out += byte;
    } else {
      out += byte == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(byte));
    }
  }
  out += '"';
}

void put_json_leaf(std::string_view cell, const Coding& coding, bool as_name, Arena& arena, std::string& out) {
  arena.clear();
  const std::string_view text = cell_text(cell, arena);
  const Kind kind = coding.type().kind;
  if (!as_name && (kind == Kind::boolean || (is_number(kind) && ascii::is_digit(text.back())))) {
    out += text;
  } else {
    put_json_string(text, out);
  }
}

void add_leaf_cell(Raw text, ColumnBuffer& cells) {
  cells.add(1, max_cell_bytes(text.size()), [&](char* out, size_t /*row*/) -> char* {
    if (is_null(text)) return nullptr;
    return text.empty() ? write_quoted(out, text, '"') : write_cell(out, text);
  });
}

ColumnBuffer store_leaves(const ColumnBuffer& cells, const Coding& coding, std::string_view place) {
  static const auto kStored = std::make_shared<const StoredType>();
  std::vector<Raw> raws(cells.size());
  cells.view().locate(raws);
  Type type = coding.type();
  type.stored = kStored;
  ColumnBuffer values{.width = coding.width};
  if (const auto slot = store_cells(raws, type, coding, values)) throw nested_misfit(place, raws[*slot]);
  if (values.present != cells.present) throw nested_misfit(place, "");
  return values;
}

DataError nested_misfit(std::string_view place, std::string_view text) {
  return DataError(fmt::format(
      "{}: {} does not fit in the nested type that the column has in its source. Give it the type text in `types`.",
      place, quote(text)));
}

}  // namespace tenon
