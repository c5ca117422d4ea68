#include "tools/talend/item.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <pugixml.hpp>

#include <algorithm>
#include <set>

#include "core/base/ascii.hpp"
#include "core/base/unicode.hpp"
#include "tenon/error.hpp"

namespace tenon::talend {
namespace {

using Element = pugi::xml_node;

// The values of `lineStyle` that carry rows.
constexpr int kMainLine = 0;
constexpr int kLookupLine = 8;
constexpr int kMergeLine = 10;

constexpr size_t kMostParts = 5000;  // components and connections; flows are followed by recursion

bool is_named(Element element, std::string_view name) {
  const std::string_view full = element.name();
  return full.substr(full.find(':') + 1) == name;
}

std::vector<Element> children(Element parent, std::string_view name) {
  std::vector<Element> found;
  for (const Element child : parent.children()) {
    if (is_named(child, name)) found.push_back(child);
  }
  return found;
}

std::string text(Element element, const char* attribute) {
  std::string value = element.attribute(attribute).value();
  for (std::string_view rest = value; !rest.empty();) {
    const Character character = first_character(rest);
    if (character.code == kInvalidCode) {
      throw JobError(
          fmt::format("the {} at byte {} is not UTF-8. Export the job again.", attribute, element.offset_debug()));
    }
    rest.remove_prefix(character.bytes);
  }
  return value;
}

std::string java(Element element, const char* attribute) { return std::string(ascii::trim(text(element, attribute))); }

bool flag(Element element, const char* attribute) { return text(element, attribute) == "true"; }

bool is_switched_off(Element element) {
  return std::ranges::any_of(children(element, "elementParameter"), [](Element setting) {
    return text(setting, "name") == "ACTIVATE" && text(setting, "value") == "false";
  });
}

Fields read_fields(Element parent, std::string_view tag) {
  Fields fields;
  for (const Element element : children(parent, tag)) {
    const int precision = element.attribute("precision").as_int(-1);
    fields.push_back({text(element, "name"), text(element, "type"), flag(element, "nullable"),
                      precision < 0 ? std::nullopt : std::optional(precision), java(element, "pattern"),
                      java(element, "defaultValue"), java(element, "expression"), flag(element, "key"),
                      text(element, "originalDbColumnName"), text(element, "sourceType")});
    if (fields.back().db_name.empty()) fields.back().db_name = fields.back().name;
  }
  return fields;
}

Table read_table(Element element) {
  Pairs globals;
  for (const Element entry : children(element, "globalMapKeysValues")) {
    globals.emplace_back(java(entry, "name"), java(entry, "expression"));
  }
  return {.name = text(element, "name"),
          .fields = read_fields(element, "mapperTableEntries"),
          .filter = flag(element, "activateExpressionFilter") ? java(element, "expressionFilter") : "",
          .matching_mode = text(element, "matchingMode"),
          .inner_join = flag(element, "innerJoin"),
          .reloads = text(element, "lookupMode").find("RELOAD") != std::string::npos,
          .globals = globals,
          .catches_filtered = flag(element, "reject"),
          .catches_unmatched = flag(element, "rejectInnerJoin"),
          .catches_errors = flag(element, "isErrorRejectTable"),
          .joined_to = text(element, "isJoinTableOf"),
          .is_on_disk = flag(element, "persistent")};
}

bool names_secret(std::string_view name) {
  static const RE2 kSigns("(?i)pass|pwd|secret|token", RE2::Latin1);
  return RE2::PartialMatch(name, kSigns);
}

/// `secrets` gets the Java that gives each password.
Component read_component(Element node, std::set<std::string>& secrets) {
  Component component{.kind = text(node, "componentName")};
  component.maps = component.kind == "tMap";
  for (const Element setting : children(node, "elementParameter")) {
    const std::string name = text(setting, "name");
    if (names_secret(name)) {
      secrets.insert(java(setting, "value"));
      continue;
    }
    component.settings[name] = java(setting, "value");
    for (const Element cell : children(setting, "elementValue")) {
      component.cells[name + "." + text(cell, "elementRef")].push_back(text(cell, "value"));
    }
  }
  component.name = component.setting("UNIQUE_NAME");
  for (const Element schema : children(node, "metadata")) {
    component.schemas.push_back({text(schema, "name"), text(schema, "connector"), read_fields(schema, "column")});
  }
  for (const Element data : children(node, "nodeData")) {
    for (const Element table : children(data, "inputTables")) component.inputs.push_back(read_table(table));
    for (const Element table : children(data, "varTables")) component.vars = read_table(table).fields;
    for (const Element table : children(data, "outputTables")) component.outputs.push_back(read_table(table));
  }
  return component;
}

/// A tMap's schemas share one connector and differ in name, and those of other components differ in connector.
Fields schema_of(const Component& source, std::string_view name, std::string_view connector) {
  const auto best = std::ranges::max_element(source.schemas, {}, [&](const Component::Metadata& schema) {
    return std::pair(schema.connector == connector, schema.name == name);
  });
  return best == source.schemas.end() ? Fields() : best->fields;
}

Trigger::When trigger_time(std::string_view connector) {
  using When = Trigger::When;
  if (connector.ends_with("ERROR")) return When::failure;
  if (connector == "RUN_IF") return When::condition;
  if (connector == "ITERATE") return When::each;
  return connector == "COMPONENT_OK" ? When::component_done : When::subjob_done;
}

void read_connection(Element connection, Item& item) {
  const auto position = [&](const char* end) -> size_t {
    return std::ranges::find(item.components, text(connection, end), &Component::name) - item.components.begin();
  };
  const size_t source = position("source");
  const size_t target = position("target");
  if (std::max(source, target) == item.components.size() || is_switched_off(connection)) return;
  const std::string connector = text(connection, "connectorName");
  const int style = connection.attribute("lineStyle").as_int(kMainLine);
  if (style != kMainLine && style != kLookupLine && style != kMergeLine) {
    return item.triggers.push_back(
        {trigger_time(connector), source, target, connection.attribute("outputId").as_int()});
  }
  const std::string name = text(connection, "label");
  item.links.push_back({name, connector, style == kLookupLine, source, target,
                        schema_of(item.components[source], text(connection, "metaname"), connector), name,
                        connection.attribute("mergeOrder").as_int()});
}

void read_context(Element context, const std::set<std::string>& secrets, Item& item) {
  for (const Element parameter : children(context, "contextParameter")) {
    const std::string name = text(parameter, "name");
    const std::string value = text(parameter, "value");
    ContextValue& entry = item.context[name] = {name, text(parameter, "type")};
    // People often keep a password in a plain string.
    entry.is_secret =
        entry.type == "id_Password" || names_secret(name) || holds_secret(value) || secrets.contains("context." + name);
    if (entry.is_secret) continue;
    const bool quoted = value.size() > 1 && value.starts_with('"') && value.ends_with('"');
    if (value != "null") entry.text = quoted ? value.substr(1, value.size() - 2) : value;
  }
}

Item read_item(std::string_view xml, std::string_view context_name) {
  constexpr std::string_view kRemedy = "Give an .item file from the process folder of a Talend project.";
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(xml.data(), xml.size()); !result) {
    const auto line = std::ranges::count(xml.substr(0, static_cast<size_t>(result.offset)), '\n') + 1;
    throw JobError(fmt::format("line {} is not XML: {}. {}", line, result.description(), kRemedy));
  }
  const Element root = document.find_node([](Element element) { return is_named(element, "ProcessType"); });
  if (!root) throw JobError(fmt::format("this is not a Talend job. {}", kRemedy));

  const std::vector<Element> nodes = children(root, "node");
  const std::vector<Element> connections = children(root, "connection");
  if (nodes.size() + connections.size() > kMostParts) {
    throw JobError(fmt::format("it has more than {} components and connections. Split it in Talend.", kMostParts));
  }

  Item item;
  std::set<std::string> secrets;
  for (const Element node : nodes) {
    Component component = read_component(node, secrets);
    if (!is_switched_off(node)) {
      item.components.push_back(std::move(component));
    } else if (component.is_on("DUMMY")) {
      // Talend lets the rows pass through a component that is switched off in the middle of a flow.
      item.components.push_back({.name = component.name, .kind = "tDummyRow", .schemas = component.schemas});
    }
  }
  for (const Element connection : connections) read_connection(connection, item);
  for (const std::string& wanted : {text(root, "defaultContext"), std::string(context_name)}) {
    for (const Element context : children(root, "context")) {
      if (text(context, "name") == wanted) read_context(context, secrets, item);
    }
  }
  return item;
}

}  // namespace

std::string Component::setting(std::string_view key) const {
  const auto found = settings.find(key);
  return found == settings.end() ? std::string() : found->second;
}

std::vector<std::string> Component::column(const std::string& key, const std::string& heading) const {
  const auto found = cells.find(key + "." + heading);
  return found == cells.end() ? std::vector<std::string>() : found->second;
}

Pairs Component::rows(const std::string& key, const std::string& left, const std::string& right) const {
  const std::vector<std::string> lefts = column(key, left);
  const std::vector<std::string> rights = column(key, right);
  Pairs pairs;
  for (size_t i = 0; i < std::min(lefts.size(), rights.size()); ++i) pairs.emplace_back(lefts[i], rights[i]);
  return pairs;
}

size_t Component::uses_of_sequence(std::string_view sequence) const {
  const std::string quoted = fmt::format("\"{}\"", sequence);
  size_t uses = 0;
  const auto count = [&](std::string_view code) {
    // This also finds resetSequence and removeSequence.
    for (size_t at = code.find("equence"); (at = code.find(quoted, at)) != std::string_view::npos; ++at) ++uses;
  };
  for (const auto& [key, value] : settings) count(value);
  for (const auto& [key, values] : cells) std::ranges::for_each(values, count);
  std::ranges::for_each(vars, count, &Field::expression);
  for (const auto* tables : {&inputs, &outputs}) {
    for (const Table& table : *tables) {
      count(table.filter);
      std::ranges::for_each(table.fields, count, &Field::expression);
    }
  }
  return uses;
}

const Component* Item::find(std::string_view name) const {
  const auto found = std::ranges::find(components, name, &Component::name);
  return found == components.end() ? nullptr : &*found;
}

const Link* Item::link_into(const Component& component, std::string_view name) const {
  const auto found = std::ranges::find_if(links, [&](const Link& link) {
    return &components[link.target] == &component && (name.empty() || link.name == name);
  });
  return found == links.end() ? nullptr : &*found;
}

std::vector<const Link*> Item::links_out_of(const Component& component) const {
  std::vector<const Link*> found;
  for (const Link& link : links) {
    if (&components[link.source] == &component) found.push_back(&link);
  }
  return found;
}

Item parse_item(std::string_view xml, std::string_view file, std::string_view context) {
  try {
    return read_item(xml, context);
  } catch (const JobError& error) {
    throw JobError(fmt::format("{}: {}", file, error.what()));
  }
}

bool holds_secret(std::string_view text) {
  static const RE2 kSigns(R"((?i)(password|pwd|secret\w*|credentials)[`"\\\]]*(\s*=\s*[^\s=]|[\s(]*'[^']))"
                          R"(|identified\s+(by|with)\s|://[^/@\s]*:[^/@\s]*@|jdbc:oracle:\w+:\w+/)",
                          RE2::Latin1);
  return RE2::PartialMatch(text, kSigns);
}

}  // namespace tenon::talend
