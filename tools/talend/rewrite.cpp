#include "tools/talend/rewrite.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "tenon/error.hpp"
#include "tools/talend/components.hpp"
#include "tools/talend/databases.hpp"
#include "tools/talend/files.hpp"
#include "tools/talend/java.hpp"

namespace tenon::talend {
namespace {

/// Throws JobError.
const Link& link_into(const Item& item, size_t position, bool lookup = false) {
  const auto found = std::ranges::find_if(
      item.links, [&](const Link& link) { return link.target == position && link.is_lookup == lookup; });
  if (found == item.links.end()) throw JobError(lookup ? "no lookup is connected to it" : "no rows reach it");
  return *found;
}

Table table_of(const Link& link) { return {link.name, link.fields}; }

/// An output table for `link`, with each column that `from` has too.
Table copy_by_name(const Link& link, const Table& from) {
  Table output = table_of(link);
  for (Field& field : output.fields) {
    if (std::ranges::count(from.fields, field.name, &Field::name) != 0) field.expression = from.name + "." + field.name;
  }
  return output;
}

/// Makes a component copy the rows of `inputs[0]` to each of its links. Gives the output tables.
std::vector<Table>& map_by_name(Item& item, size_t position, std::vector<Table> inputs) {
  Component& component = item.components[position];
  component.maps = true;
  component.inputs = std::move(inputs);
  component.outputs.clear();
  for (const Link* const link : item.links_out_of(component)) {
    component.outputs.push_back(copy_by_name(*link, component.inputs[0]));
  }
  return component.outputs;
}

/// Empty for a tMap that was added, whose links only inherit theirs.
std::string connector_of(const Item& item, size_t position, const Table& output) {
  const auto link = std::ranges::find_if(
      item.links, [&](const Link& each) { return each.source == position && each.port == output.name; });
  return item.components[position].kind == "tMap" ? "" : link->connector;
}

/// Puts a tMap that copies rows in the middle of a link. Gives the position of the link's second half.
size_t split_link(Item& item, size_t link, const std::string& name) {
  Link second = item.links[link];
  Link& first = item.links[link];
  first.is_lookup = false;
  first.target = second.source = item.components.size();
  second.port = second.name;
  item.components.push_back({.name = name, .kind = "tMap"});
  item.links.push_back(second);
  map_by_name(item, second.source, {table_of(second)});
  return item.links.size() - 1;
}

void set_expression(Table& table, const std::string& column, const Table& from, const std::string& from_column) {
  const auto bare = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
  const auto field = std::ranges::find(table.fields, bare(column), &Field::name);
  if (field == table.fields.end()) return table.missing_columns.push_back(column);
  field->expression = from.name + "." + bare(from_column);
}

/// Throws JobError.
const Field& field_named(const Table& table, const std::string& name) {
  const auto found = std::ranges::find(table.fields, name, &Field::name);
  if (found == table.fields.end()) throw JobError("the flow into it has no column " + quote(name));
  return *found;
}

/// The Java that Talend generates for one condition of a tFilterRow. A null fails all but a test for null.
std::string condition_code(const std::string& column, JavaType type, const std::string& function,
                           const std::string& symbol, std::string value) {
  std::string code = function;
  if (value == "null" && code.empty()) code = "$source $operator null";
  if (code.empty() && (is_primitive_number(type) || type == JavaType::boolean || type == JavaType::character)) {
    code = "$source == null ? false : $source $operator ($target)";
    if (value.starts_with('"') && type != JavaType::character)
      value = fmt::format("{}.valueOf({})", java_name(type), value);
  }
  if (code.empty()) code = "$source == null ? false : $source.compareTo($target) $operator 0";
  if (type == JavaType::decimal && !value.empty() && (ascii::is_digit(value[0]) || value[0] == '-')) {
    value = fmt::format("new BigDecimal(\"{}\")", value);
  }
  return absl::StrReplaceAll(code, {{"$source", column}, {"$target", value}, {"$operator", symbol}});
}

/// Makes a component give only the row of each key that `matching_mode` picks, and the others to a DUPLICATE link.
/// A new tMap before it numbers the rows and computes `keys`. The component then looks each key up in those same rows.
void keep_one_of_each(Item& item, size_t position, Fields keys, const std::string& matching_mode) {
  const std::string name = item.components[position].name;
  const Field number{.name = "row_number_",
                     .type = "id_Integer",
                     .nullable = false,
                     .expression = fmt::format("Numeric.sequence({}, 1, 1)", text_literal(name))};
  for (Field& key : keys) key.name += "_key_";
  keys.push_back(number);
  const size_t second = split_link(item, &link_into(item, position) - item.links.data(), name + "_keys");
  Fields& numbered = item.components.back().outputs[0].fields;
  numbered.insert(numbered.end(), keys.begin(), keys.end());
  item.links[second].fields = numbered;
  for (Field& field : item.links[second].fields) field.expression.clear();
  const Table main = table_of(item.links[second]);

  Link lookup = item.links[second];
  lookup.name += "_kept";
  lookup.is_lookup = true;
  item.links.push_back(lookup);
  Table kept{.name = lookup.name, .fields = keys, .matching_mode = matching_mode, .inner_join = true};
  for (Field& key : kept.fields) key.expression = key.name == number.name ? "" : main.name + "." + key.name;
  for (Table& output : map_by_name(item, position, {main, kept})) {
    const bool repeats = connector_of(item, position, output) == "DUPLICATE";
    output.filter = fmt::format("{0}.{2} {3} {1}.{2}", main.name, kept.name, number.name, repeats ? "!=" : "==");
  }
}

bool needs_copy(const Item& item, const Link& link) {
  if (carries_output(item, link)) return false;
  const Component& source = item.components[link.source];
  const Component& target = item.components[link.target];
  const bool is_read = translation_of(source).read != nullptr;
  return target.maps ? is_read && link.is_lookup && has_limit(source) : is_read || translation_of(target).takes();
}

}  // namespace

void rewrite_join(Item& item, size_t position) {
  const Table main = table_of(link_into(item, position));
  Table lookup = table_of(link_into(item, position, true));
  Component& join = item.components[position];
  lookup.inner_join = join.is_on("USE_INNER_JOIN");
  for (const auto& [key, from] : join.rows("JOIN_KEY", "LOOKUP_COLUMN", "INPUT_COLUMN")) {
    set_expression(lookup, key, main, from);
  }
  join.maps = true;
  join.inputs = {main, lookup};

  for (const Link* const link : item.links_out_of(join)) {
    Table output{.name = link->name, .fields = link->fields, .catches_unmatched = link->connector == "REJECT"};
    for (size_t i = 0; i < std::min(output.fields.size(), main.fields.size()); ++i) {
      output.fields[i].expression = main.name + "." + main.fields[i].name;
    }
    if (join.is_on("USE_LOOKUP_COLS") && !output.catches_unmatched) {
      for (const auto& [column, from] : join.rows("LOOKUP_COLS", "OUTPUT_COLUMN", "LOOKUP_COLUMN")) {
        set_expression(output, column, lookup, from);
      }
    }
    join.outputs.push_back(std::move(output));
  }
}

void rewrite_filter(Item& item, size_t position) {
  const Table input = table_of(link_into(item, position));
  Component& filter = item.components[position];
  const Pairs subjects = filter.rows("CONDITIONS", "INPUT_COLUMN", "FUNCTION");
  const Pairs tests = filter.rows("CONDITIONS", "OPERATOR", "RVALUE");
  if (subjects.size() != tests.size()) throw JobError("one of its conditions is not complete");
  std::vector<std::string> parts;
  for (size_t i = 0; i < tests.size(); ++i) {
    const auto& [column, function] = subjects[i];
    parts.push_back(condition_code(input.name + "." + column, java_type(field_named(input, column).type), function,
                                   tests[i].first, std::string(ascii::trim(tests[i].second))));
  }
  if (filter.is_on("USE_ADVANCED")) parts.push_back(filter.setting("ADVANCED_COND") + "\n");  // it may end in a comment
  if (parts.empty()) parts.emplace_back("true");
  const std::string test =
      fmt::format("({})", fmt::join(parts, filter.setting("LOGICAL_OP") == "||" ? ") || (" : ") && ("));

  for (Table& output : map_by_name(item, position, {input})) {
    const bool rejects = connector_of(item, position, output) == "REJECT";
    output.filter = rejects ? "!(" + test + ")" : test;
    if (rejects) filter.notes.emplace_back("the errorMessage of a rejected row is empty");
  }
}

void rewrite_projection(Item& item, size_t position) {
  map_by_name(item, position, {table_of(link_into(item, position))});
}

void rewrite_unique(Item& item, size_t position) {
  const Table input = table_of(link_into(item, position));
  const Component& unique = item.components[position];
  if (unique.is_on("ONLY_ONCE_EACH_DUPLICATED_KEY")) throw JobError("tenon gives every duplicate, not one of each key");
  Fields keys;
  const Pairs exact = unique.rows("UNIQUE_KEY", "SCHEMA_COLUMN", "CASE_SENSITIVE");
  for (const auto& [column, is_key] : unique.rows("UNIQUE_KEY", "SCHEMA_COLUMN", "KEY_ATTRIBUTE")) {
    if (is_key != "true") continue;
    Field& key = keys.emplace_back(field_named(input, column));
    const bool folds = key.type == "id_String" && std::ranges::count(exact, Pairs::value_type(column, "true")) == 0;
    key.expression = fmt::format("{}({}.{})", folds ? "StringHandling.DOWNCASE" : "", input.name, column);
  }
  if (keys.empty()) throw JobError("it has no key");
  keep_one_of_each(item, position, keys, "FIRST_MATCH");
}

// Talend updates a row again for each repeat of its key, so the last one counts. An upsert takes each key once.
void rewrite_upsert(Item& item, size_t position) {
  const Link& into = link_into(item, position);
  const Table input = table_of(into);
  Fields keys;
  for (const Field& field : upsert_key(item, into)) {
    keys.push_back(field_named(input, field.name));
    keys.back().expression = input.name + "." + field.name;
  }
  if (keys.empty()) return;
  const size_t second = split_link(item, &into - item.links.data(), item.components[position].name);
  keep_one_of_each(item, item.links[second].source, keys, "UNIQUE_MATCH");
  // Every row goes on to the next component, and not only the last of its key.
  Component& numberer = item.components.back();
  for (Link& link : item.links) {
    if (link.source != position || link.connector == "REJECT") continue;
    link.source = item.components.size() - 1;
    numberer.outputs.push_back(copy_by_name(link, input));
  }
}

void rewrite_java_row(Item& item, size_t position) {
  constexpr const char* kRule = "it is translated only where each statement assigns an expression to output_row";
  const Table input = table_of(link_into(item, position));
  Component& component = item.components[position];
  const std::vector<const Link*> links = item.links_out_of(component);
  if (links.size() != 1) throw JobError(kRule);
  std::vector<Statement> statements;
  try {
    statements = parse_statements(component.setting("CODE"));
  } catch (const JobError&) {
    throw JobError(kRule);  // the parser would quote the code, which may have a password
  }
  Table output = table_of(*links[0]);
  for (const Statement& statement : statements) {
    const auto field = std::ranges::find_if(output.fields, [&](const Field& each) {
      return statement.target == "output_row." + each.name || statement.target == output.name + "." + each.name;
    });
    if (field == output.fields.end()) throw JobError(kRule);
    field->expression = statement.source;
  }
  component.maps = true;
  component.inputs = {input};
  component.outputs = {output};
}

void rewrite_as_maps(Item& item) {
  const size_t own = item.components.size();
  for (size_t position = 0; position < own; ++position) {
    try {
      if (const auto rewrite = translation_of(item.components[position]).rewrite) rewrite(item, position);
    } catch (const JobError& error) {
      item.components[position].refusal = error.what();
    }
  }
  const size_t links = item.links.size();
  for (size_t link = 0; link < links; ++link) {
    if (!needs_copy(item, item.links[link])) continue;
    const Component& source = item.components[item.links[link].source];
    const Component& named = translation_of(source).read != nullptr ? source : item.components[item.links[link].target];
    split_link(item, link, named.name);
  }
}

}  // namespace tenon::talend
