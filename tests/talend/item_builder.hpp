#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::test {

/// Builds the text of a Talend job around one mapper, `tMap_1` or `tJoin_1`.
class ItemBuilder {
 public:
  using Settings = std::vector<std::pair<std::string, std::string>>;

  struct Column {
    std::string name;
    std::string type = "String";  ///< Without `id_`. One that ends in `!` is not nullable.
    std::string expression;
    Settings attributes;
  };

  struct Table {
    std::string name;
    std::vector<Column> columns;
    Settings attributes;
    std::string filter;
    Settings settings;  ///< Of the component at the other end.
    std::string kind;   ///< Of that component; by default the delimited file `NAME.csv`.
  };

  /// The first input is the main flow.
  std::vector<Table> inputs;
  std::vector<Column> vars;
  std::vector<Table> outputs;
  std::vector<Column> context;  ///< `expression` is the value.
  std::string mapper = "tMap";
  std::string mapper_name = "tMap_1";
  std::string mapper_xml;  ///< More of the mapper's settings.

  [[nodiscard]] std::string xml() const {
    std::string nodes;
    std::string tables = element("varTables", {{"name", "Var"}}, fields("mapperTableEntries", vars));
    std::string schemas;
    for (const Table& table : inputs) {
      nodes += neighbour(table, "tFileInputDelimited") +
               link(table, table.name + "_end", mapper_name, &table == inputs.data() ? "0" : "8");
      tables += mapper_table("inputTables", table);
    }
    for (const Table& table : outputs) {
      nodes += neighbour(table, "tFileOutputDelimited") + link(table, mapper_name, table.name + "_end", "0");
      tables += mapper_table("outputTables", table);
      schemas += schema(table);
    }
    const std::string data = mapper == "tMap" ? element("nodeData", {}, tables) : "";
    nodes +=
        element("node", {{"componentName", mapper}}, setting("UNIQUE_NAME", mapper_name) + mapper_xml + schemas + data);
    return process(context, nodes);
  }

  static std::string process(const std::vector<Column>& values, const std::string& nodes) {
    std::string variables;
    for (const Column& column : values) {
      variables += element("contextParameter",
                           {{"name", column.name}, {"type", "id_" + column.type}, {"value", column.expression}});
    }
    return element("talendfile:ProcessType", {{"xmlns:talendfile", "talend"}, {"defaultContext", "Default"}},
                   element("context", {{"name", "Default"}}, variables) + nodes);
  }

  static std::string setting(const std::string& name, const std::string& value, const Settings& cells = {}) {
    std::string body;
    for (const auto& [column, cell] : cells) body += element("elementValue", {{"elementRef", column}, {"value", cell}});
    return element("elementParameter", {{"name", name}, {"value", value}}, body);
  }

  static std::string element(const std::string& tag, const Settings& attributes, const std::string& body = "") {
    std::string text = "<" + tag;
    for (const auto& [name, value] : attributes) {
      text += " " + name + "=\"";
      for (const char byte : value) {
        const bool special = std::string_view("\"&<\n").find(byte) != std::string_view::npos;
        text += special ? "&#" + std::to_string(byte) + ";" : std::string(1, byte);
      }
      text += '"';
    }
    return text + ">" + body + "</" + tag + ">\n";
  }

  static std::string fields(const std::string& tag, const std::vector<Column>& columns) {
    std::string text;
    for (const Column& column : columns) {
      Settings attributes = column.attributes;
      attributes.insert(attributes.end(), {{"name", column.name},
                                           {"type", "id_" + column.type.substr(0, column.type.find('!'))},
                                           {"nullable", column.type.ends_with('!') ? "false" : "true"},
                                           {"pattern", "\"dd/MM/yyyy\""}});
      if (tag != "column") attributes.emplace_back("expression", column.expression);
      text += element(tag, attributes);
    }
    return text;
  }

  static std::string connector(const Table& table) { return table.name == "REJECT" ? "REJECT" : "FLOW"; }

  static std::string schema(const Table& table) {
    return element("metadata", {{"name", table.name}, {"connector", connector(table)}},
                   fields("column", table.columns));
  }

  static std::string mapper_table(const std::string& tag, const Table& table) {
    Settings attributes = table.attributes;
    attributes.insert(attributes.end(),
                      {{"name", table.name}, {"activateExpressionFilter", "true"}, {"expressionFilter", table.filter}});
    return element(tag, attributes, fields("mapperTableEntries", table.columns));
  }

 private:
  static std::string neighbour(const Table& table, const std::string& usual_kind) {
    std::string body = setting("UNIQUE_NAME", table.name + "_end") + setting("FILENAME", '"' + table.name + ".csv\"");
    for (const auto& [name, value] : table.settings) body += setting(name, value);
    return element("node", {{"componentName", table.kind.empty() ? usual_kind : table.kind}}, body + schema(table));
  }

  static std::string link(const Table& table, const std::string& source, const std::string& target, const char* style) {
    return element("connection", {{"connectorName", connector(table)},
                                  {"label", table.name},
                                  {"metaname", table.name},
                                  {"lineStyle", style},
                                  {"source", source},
                                  {"target", target}});
  }
};

}  // namespace tenon::test
