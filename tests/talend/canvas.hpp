#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/talend/item_builder.hpp"

namespace tenon::test {

/// Builds a Talend job of any shape. A component's kind is its name up to the underscore.
class Canvas {
 public:
  using Columns = std::vector<ItemBuilder::Column>;
  using Settings = ItemBuilder::Settings;
  using Tables = std::map<std::string, Settings>;

  Columns context;  ///< `expression` is the value.

  Canvas& add(const std::string& name, const Columns& columns = {}, const Settings& settings = {},
              const Tables& tables = {}) {
    std::string body = ItemBuilder::schema({name, columns});
    for (const auto& [key, value] : settings) body += ItemBuilder::setting(key, value);
    for (const auto& [key, cells] : tables) body += ItemBuilder::setting(key, "", cells);
    return add_node(name, body);
  }

  /// A delimited input or output, by the start of its name.
  Canvas& file(const std::string& name, const std::string& path, const Columns& columns = {}, Settings settings = {}) {
    settings.emplace_back("FILENAME", '"' + path + '"');
    return add(name, columns, settings);
  }

  /// `more` goes inside the last input table.
  Canvas& map(const std::string& name, const std::vector<ItemBuilder::Table>& inputs, const ItemBuilder::Table& output,
              const std::string& more = "") {
    std::string tables;
    for (const ItemBuilder::Table& table : inputs) tables += ItemBuilder::mapper_table("inputTables", table);
    tables.insert(tables.rfind("</"), more);
    tables += ItemBuilder::mapper_table("outputTables", output);
    return add_node(name, ItemBuilder::schema(output) + ItemBuilder::element("nodeData", {}, tables));
  }

  /// The first of `attributes` that has a name counts.
  Canvas& flow(const std::string& source, const std::string& name, const std::string& target,
               Settings attributes = {}) {
    attributes.insert(
        attributes.end(),
        {{"connectorName", "FLOW"}, {"label", name}, {"metaname", name}, {"source", source}, {"target", target}});
    nodes_ += ItemBuilder::element("connection", attributes);
    return *this;
  }

  Canvas& trigger(const std::string& source, const std::string& connector, const std::string& target) {
    return flow(source, connector, target, {{"connectorName", connector}, {"lineStyle", "1"}});
  }

  /// A copy, to add to.
  [[nodiscard]] Canvas variant() const { return *this; }

  [[nodiscard]] std::string xml() const { return ItemBuilder::process(context, nodes_); }

  [[nodiscard]] Outcome import_in(const Folder& folder) const {
    folder.write("process/job_0.1.item", xml());
    return shell(folder, "rm -f job*.toml && tenon import process/job_0.1.item");
  }

  /// What `command` prints after an import. Both must succeed.
  [[nodiscard]] std::string result_in(const Folder& folder, const std::string& command = "tenon run job.toml") const {
    const Outcome imported = import_in(folder);
    INFO(imported.err);
    REQUIRE(imported.status == 0);
    const Outcome ran = shell(folder, command);
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    return ran.out;
  }

  /// Checks that the import lists `message`, and that the job then refuses to run.
  void check_lists(const Folder& folder, const std::string& message) const {
    const Outcome imported = import_in(folder);
    CHECK(imported.status == 1);
    CHECK_THAT(imported.err, ContainsSubstring("untranslated: " + message));
    CHECK_THAT(shell(folder, "tenon run job.toml").err, ContainsSubstring("the import left parts out"));
  }

 private:
  Canvas& add_node(const std::string& name, const std::string& body) {
    nodes_ += ItemBuilder::element("node", {{"componentName", name.substr(0, name.find('_'))}},
                                   ItemBuilder::setting("UNIQUE_NAME", name) + body);
    return *this;
  }

  std::string nodes_;
};

}  // namespace tenon::test
