#include "storage/formats/xlsx/workbook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "core/base/names.hpp"

namespace tenon {
namespace {

// Room for thousands of sheets, and for far more styles than Excel allows.
constexpr size_t kMaxHeldBytes = 2 * kMiB;
constexpr size_t kEntryBytes = 96;  // of a list or a map, beside its text

std::string attribute_named(pugi::xml_node element, std::string_view name) {
  for (const pugi::xml_attribute attribute : element.attributes()) {
    if (without_prefix(attribute.name()) == name) return attribute.value();
  }
  return {};
}

}  // namespace

Workbook::Workbook(File file, const FileStamp& stamp, std::string name, const WorkbookLimits& limits)
    : archive_(std::move(file), stamp, std::move(name)), limits_(limits) {
  const auto path_of = [](const std::vector<Relation>& relations, std::string_view kind) {
    const auto found = std::ranges::find(relations, kind, &Relation::kind);
    return found == relations.end() ? std::string() : found->path;
  };
  const std::string path = path_of(relations_of(""), "officeDocument");
  const std::vector<Relation> relations = relations_of(path);
  if (path.ends_with(".xml")) read_sheets(path, relations);
  if (sheet_names_.empty()) {
    throw DataError(
        fmt::format("{} has no sheet that tenon can read. If it is .ods or .xlsb, save it as .xlsx.", archive_.name()));
  }

  // Some programs name a table of strings that they have no need to write.
  std::optional<Elements> strings;
  if (auto xml = archive_.open(path_of(relations, "sharedStrings"))) {
    strings.emplace(std::move(xml), archive_.name(), "sst", "si", limits.element_bytes);
  }
  tables_ = std::make_shared<CellTables>(
      CellTables{.strings = SharedStrings(std::move(strings), limits.string_bytes, limits.temp)});
  if (const std::string styles = path_of(relations, "styles"); !styles.empty()) read_styles(styles);
  for_each_element(elements(path, "workbook", "workbookPr"), [&](pugi::xml_node properties) {
    if (properties.attribute("date1904").as_bool()) tables_->dates = DateSystem::from_1904;
  });
  for_each_element(elements(path, "workbook", "calcPr"), [&](pugi::xml_node properties) {
    tables_->asks_to_compute = properties.attribute("fullCalcOnLoad").as_bool();
  });
}

std::unique_ptr<Stream> Workbook::open(const std::string& path) {
  std::unique_ptr<Stream> xml = archive_.open(path);
  if (!xml) throw damaged_workbook(archive_.name(), "it lacks " + quote(path));
  return xml;
}

Elements Workbook::elements(const std::string& path, std::string_view parent, std::string_view child) {
  return {open(path), archive_.name(), parent, child, limits_.element_bytes};
}

Elements Workbook::rows_of(size_t sheet) {
  return {open(sheet_paths_[sheet]), fmt::format("{}, sheet {}", archive_.name(), quote(sheet_names_[sheet])),
          "sheetData", "row", limits_.element_bytes};
}

std::vector<Workbook::Relation> Workbook::relations_of(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(path).parent_path();
  std::vector<Relation> relations;
  auto xml = archive_.open(folder / "_rels" / (fs::path(path).filename().native() + ".rels"));
  if (!xml) return relations;
  const auto add = [&](pugi::xml_node element) {
    std::string target = element.attribute("Target").value();
    std::ranges::replace(target, '\\', '/');
    const Relation& added =
        relations.emplace_back(Relation{.id = element.attribute("Id").value(),
                                        .kind = fs::path(element.attribute("Type").value()).filename(),
                                        .path = (folder / target).lexically_normal().relative_path()});
    hold(kEntryBytes + added.id.size() + added.kind.size() + added.path.size());
  };
  for_each_element({std::move(xml), archive_.name(), "Relationships", "Relationship", limits_.element_bytes}, add);
  return relations;
}

void Workbook::read_sheets(const std::string& path, const std::vector<Relation>& relations) {
  std::map<std::string_view, const Relation*> by_id;
  for (const Relation& relation : relations) by_id[relation.id] = &relation;
  for_each_element(elements(path, "sheets", "sheet"), [&](pugi::xml_node sheet) {
    const std::string id = attribute_named(sheet, "id");
    const auto found = by_id.find(id);
    if (id.empty() || (found != by_id.end() && found->second->kind != "worksheet")) return;  // a macro or a chart
    Bytes name;
    name.append(sheet.attribute("name").value());
    unescape(name, 0);
    if (found == by_id.end()) throw damaged_workbook(archive_.name(), "it lacks the sheet " + quote(name.view()));
    hold(kEntryBytes + sheet_names_.emplace_back(name.view()).size() +
         sheet_paths_.emplace_back(found->second->path).size());
  });
}

void Workbook::read_styles(const std::string& path) {
  std::map<uint32_t, Shown> own;
  for_each_element(elements(path, "numFmts", "numFmt"), [&](pugi::xml_node format) {
    own[format.attribute("numFmtId").as_uint()] = shown_by_code(format.attribute("formatCode").value());
    hold(kEntryBytes);
  });
  for_each_element(elements(path, "cellXfs", "xf"), [&](pugi::xml_node style) {
    const uint32_t id = style.attribute("numFmtId").as_uint();
    const auto found = own.find(id);
    tables_->styles.push_back(found != own.end() ? found->second : shown_by_builtin(id));
    hold(2 * sizeof(Shown));
  });
}

void Workbook::hold(size_t bytes) {
  held_bytes_ += bytes;
  if (held_bytes_ <= kMaxHeldBytes) return;
  throw DataError(
      fmt::format("{} has too many sheets or styles: their lists are over {} MiB. Copy the sheet to a new workbook.",
                  archive_.name(), kMaxHeldBytes / kMiB));
}

}  // namespace tenon
