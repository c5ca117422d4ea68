#include "tests/support/workbook.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <cstdint>

namespace tenon::test {
namespace {

/// Blocks that refer to nothing before them, so that they can be repeated.
std::string deflated(std::string text, int flush) {
  z_stream state{};
  deflateInit2(&state, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 1, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&state, text.size()) + 16, '\0');
  state.next_in = reinterpret_cast<Bytef*>(text.data());
  state.avail_in = static_cast<uInt>(text.size());
  state.next_out = reinterpret_cast<Bytef*>(out.data());
  state.avail_out = static_cast<uInt>(out.size());
  deflate(&state, flush);
  out.resize(state.total_out);
  deflateEnd(&state);
  return out;
}

uLong add_to_crc(uLong crc, std::string_view text) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

std::string zip_number(uint64_t number, size_t bytes) {
  std::string out;
  for (size_t byte = 0; byte < bytes; ++byte) out += static_cast<char>(number >> 8 * byte);
  return out;
}

LongText between(std::string_view opening, LongText text, std::string_view closing) {
  text.start.insert(0, opening);
  text.end += closing;
  return text;
}

std::string relation(std::string_view id, std::string_view kind, std::string_view target) {
  return fmt::format(R"(<Relationship Id="{}" Type="http://schemas.openxmlformats.org/officeDocument/2006/)"
                     R"(relationships/{}" Target="{}"/>)",
                     id, kind, target);
}

std::string styles_of(const std::vector<std::string>& formats) {
  constexpr size_t kFirstOwnId = 164;
  std::string codes;
  std::string styles = R"(<xf numFmtId="0"/>)";
  for (size_t index = 0; index < formats.size(); ++index) {
    const bool builtin = formats[index].size() == 2 && std::isdigit(formats[index][0]) != 0;
    const std::string id = builtin ? formats[index] : std::to_string(kFirstOwnId + index);
    if (!builtin) codes += fmt::format(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", id, xml_text(formats[index]));
    styles += fmt::format(R"(<xf numFmtId="{}"><alignment/></xf>)", id);
  }
  return fmt::format(R"(<styleSheet><numFmts>{}</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>)"
                     "<cellXfs>{}</cellXfs></styleSheet>",
                     codes, styles);
}

}  // namespace

std::string zip_of(const std::vector<std::pair<std::string, LongText>>& files) {
  std::string archive;
  std::string list;
  for (const auto& [name, text] : files) {
    std::string data = deflated(text.start, Z_FULL_FLUSH);
    uLong crc = add_to_crc(0, text.start);
    const std::string middle = deflated(text.middle, Z_FULL_FLUSH);
    const uLong middle_crc = add_to_crc(0, text.middle);
    for (size_t done = 0; done < text.count; ++done) {
      data += middle;
      crc = crc32_combine(crc, middle_crc, static_cast<z_off_t>(text.middle.size()));
    }
    data += deflated(text.end, Z_FINISH);
    const size_t size = text.start.size() + text.count * text.middle.size() + text.end.size();
    // The version that it needs, no flags, deflate, no time, and then what is known of its bytes and its name.
    const std::string facts = zip_number(20, 4) + zip_number(Z_DEFLATED, 6) + zip_number(add_to_crc(crc, text.end), 4) +
                              zip_number(data.size(), 4) + zip_number(size, 4) + zip_number(name.size(), 4);
    list += fmt::format("PK\1\2{}{}{}{}{}", zip_number(20, 2), facts, std::string(10, '\0'),
                        zip_number(archive.size(), 4), name);
    archive += fmt::format("PK\3\4{}{}{}", facts, name, data);
  }
  return archive + list + "PK\5\6" + zip_number(0, 4) + zip_number(files.size(), 2) + zip_number(files.size(), 2) +
         zip_number(list.size(), 4) + zip_number(archive.size(), 6);
}

std::string Book::file() const {
  std::vector<std::pair<std::string, LongText>> files;
  std::string names;
  std::string relations = relation("a", "styles", "styles.xml") + relation("b", "sharedStrings", "/xl/strings.xml");
  for (const auto& [name, rows] : sheets) {
    const std::string id = fmt::format("sheet{}", files.size());
    names += fmt::format(R"(<sheet name="{}" r:id="{}"/>)", xml_text(name), id);
    relations += relation(id, "worksheet", id + ".xml");
    files.emplace_back("xl/" + id + ".xml",
                       between(R"(<?xml version="1.0"?><worksheet><sheetData>)", rows, "</sheetData></worksheet>"));
  }
  const auto add = [&](const char* name, std::string xml) { files.emplace_back(name, LongText{std::move(xml)}); };
  add("_rels/.rels", "<Relationships>" + relation("a", "officeDocument", "xl/workbook.xml") + "</Relationships>");
  add("xl/_rels/workbook.xml.rels", "<Relationships>" + relations + "</Relationships>");
  add("xl/workbook.xml", fmt::format(R"(<workbook><workbookPr date1904="{}"/><sheets>{}</sheets>)"
                                     R"(<calcPr fullCalcOnLoad="{}"/></workbook>)",
                                     from_1904, names, asks_to_compute));
  add("xl/styles.xml", styles_of(formats));
  files.emplace_back("xl/strings.xml", between("<sst>", strings, "</sst>"));
  return zip_of(files);
}

std::string workbook_of(std::string rows) { return Book{.sheets = {{"Sheet1", {std::move(rows)}}}}.file(); }

std::string xml_text(std::string_view text) {
  std::string xml;
  for (const char byte : text) {
    const bool special = std::string_view("<&\"\r").find(byte) != std::string_view::npos;
    xml += special ? fmt::format("&#{};", int{byte}) : std::string(1, byte);
  }
  return xml;
}

std::string text_cell(std::string_view text) {
  return text.empty() ? "<c/>" : fmt::format(R"(<c t="inlineStr"><is><t>{}</t></is></c>)", xml_text(text));
}

std::string text_row(const std::vector<std::string>& texts) {
  std::string xml = "<row>";
  for (const std::string& text : texts) xml += text_cell(text);
  return xml + "</row>";
}

}  // namespace tenon::test
