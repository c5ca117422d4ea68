#include "tools/talend/neighbours.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/names.hpp"
#include "core/expr/expression.hpp"
#include "tenon/error.hpp"
#include "tools/talend/components.hpp"

namespace tenon::talend {
namespace {

/// Reads the files of the held rows that `is_wanted` picks. A holder's columns go by position, and a link's by name.
Input held_input(Draft& draft, const Link& link, bool by_position, const std::function<bool(const Held&)>& is_wanted) {
  std::vector<Held> parts;
  std::ranges::copy_if(draft.progress.held, std::back_inserter(parts), is_wanted);
  std::ranges::stable_sort(parts, {}, &Held::order);
  Input input = plain_input(link.name, link.fields);
  SourceSpec& source = input.source;
  source.dialect = {.delimiter = ',', .skip = 0, .nulls = {kHeldNull}};
  const std::string place = "input " + link.name;
  for (const Held& part : parts) {
    source.paths.push_back(part.path);
    if (by_position && part.columns.size() != link.fields.size()) {
      draft.fail(place,
                 fmt::format("it has {} columns, and {} has {}", link.fields.size(), part.link, part.columns.size()));
    }
  }
  if (parts.empty()) {
    draft.fail(place, "no earlier step gives its rows");
    source.paths = {draft.path_param(link.name)};
  } else {
    draft.job.params[kTempParam] = {draft.progress.stem + ".temp"};
  }
  for (size_t i = 0; i < input.columns.size(); ++i) {
    NamedTerm& column = input.columns[i];
    if (by_position) source.dialect.names.push_back(column.name);
    // The file cannot tell null text from empty text, but the step that wrote it may have known.
    const bool may_be_null = std::ranges::any_of(parts, [&](const Held& part) {
      const size_t at =
          by_position ? i : std::ranges::find(part.columns, column.name, &NamedTerm::name) - part.columns.begin();
      return at >= part.columns.size() || part.columns[at].term.nullable();
    });
    if (may_be_null || column.term.type != JavaType::string) continue;
    column.term.is_null = Term::kNever;
    column.term.blurred = false;
  }
  return input;
}

/// Follows the rows of one output table to everything that takes them.
class Outlets {
 public:
  Outlets(Draft& draft, const OutputSpec& output, const Columns& columns)
      : draft_(draft), output_(output), columns_(columns) {}

  void follow(const Link& link) {
    if (!seen_.insert(&link).second) return;
    const Component& target = draft_.item.components[link.target];
    const Translation& translation = translation_of(target);
    if (target.maps || translation.holds) hold(link, target);
    if (target.maps) return;
    if (!translation.takes()) {
      const std::string path = draft_.path_param(link.name);
      add_plain(link.name, path);
      return draft_.note("output " + link.name,
                         fmt::format("the rows for {} go to the CSV file {}", target.name, path));
    }
    draft_.use(target);
    const size_t outputs = draft_.job.outputs.size();
    if (translation.write != nullptr) translation.write(draft_, target, {link, named(link.name), columns_});
    for (const Link* const next : draft_.item.links_out_of(target)) {
      if (carries_output(draft_.item, *next)) follow(*next);
    }
    // Rows that end here still count as taken, so that no output catches them as filtered.
    if (draft_.job.outputs.size() == outputs) hold(link, target);
  }

  OutputSpec& add_plain(const std::string& name, const std::string& path) {
    OutputSpec& output = draft_.job.outputs.emplace_back(named(name));
    output.path = path;
    for (const NamedTerm& column : columns_) output.columns.push_back(plain_entry(column));
    return output;
  }

 private:
  [[nodiscard]] OutputSpec named(const std::string& name) const {
    OutputSpec output = output_;
    output.name = name;
    return output;
  }

  void hold(const Link& link, const Component& holder) {
    if (held_path_.empty()) {
      held_path_ = draft_.temp_path(link.name);
      add_plain(link.name, held_path_).dialect.nulls = {kHeldNull};
    }
    if (held_.insert(&link).second)
      draft_.progress.held.push_back({&holder, link.name, link.order, held_path_, columns_});
  }

  Draft& draft_;
  const OutputSpec& output_;
  const Columns& columns_;
  std::set<const Link*> seen_;
  std::set<const Link*> held_;
  std::string held_path_;  // one file serves all who read these rows later
};

}  // namespace

const Fields& written_schema(const Item& item, const Link& link) {
  const std::vector<Component::Metadata>& schemas = item.components[link.target].schemas;
  const auto found = std::ranges::find_if(
      schemas, [](const Component::Metadata& each) { return each.connector != "REJECT" && !each.fields.empty(); });
  return found == schemas.end() ? link.fields : found->fields;
}

const NamedTerm& Delivery::column(const std::string& name) const {
  const auto found = std::ranges::find(columns, name, &NamedTerm::name);
  if (found == columns.end()) throw JobError("the flow into it has no column " + quote(name));
  return *found;
}

Input plain_input(const std::string& name, const Fields& fields, const std::vector<std::string>& names) {
  Input input{.source = {.name = name}};
  for (const Field& field : fields) {
    const std::string& read_as = names.empty() ? field.name : names[input.columns.size()];
    Term term{.code = spell_name(name) + "." + spell_name(read_as), .type = java_type(field.type)};
    // A String or a Date can be null whatever its schema says, but is taken at its word.
    if (field.nullable) term.is_null = infix(term.code, "==", "null");
    term.blurred = field.nullable && (term.type == JavaType::string || term.type == JavaType::object);
    term.is_copy = term.varies = true;
    input.source.types.emplace_back(read_as, tenon_type(term.type));
    input.columns.push_back({field.name, term, read_as});
  }
  return input;
}

void trim_columns(const Component& reader, const std::string& all, const std::string& each, Input& input) {
  const Pairs trims = reader.rows(each, "SCHEMA_COLUMN", "TRIM");
  for (NamedTerm& column : input.columns) {
    const bool is_asked = reader.is_on(all) || std::ranges::count(trims, Pairs::value_type(column.name, "true")) != 0;
    if (!is_asked || column.term.type != JavaType::string) continue;
    column.term.code = fill("trim({0})", {column.term.code});
    column.term.is_copy = false;
  }
}

Term unset_term(const Field& field) {
  const JavaType type = java_type(field.type);
  if (!field.nullable && is_primitive_number(type)) return assign({"0", JavaType::int32}, type);
  if (!field.nullable && type == JavaType::boolean) return {"false", type};
  if (!field.nullable && type == JavaType::character) return {text_literal(" "), type};
  return {"null", JavaType::null, "true"};
}

std::string column_entry(const std::string& code, const std::string& name, bool is_copy) {
  const bool keeps_name = code == spell_name(name) || (is_copy && code.ends_with("." + spell_name(name)));
  return keeps_name ? code : fmt::format("{} as {}", code, spell_name(name));
}

std::string plain_entry(const NamedTerm& column) {
  const Term& term = column.term;
  const std::string type = tenon_type(term.type);
  if (!term.is_copy || type == "text") return column_entry(term.code, column.name, term.is_copy);
  return column_entry(fill(type + "({0})", {term.code}), column.name);
}

Input read_own_rows(Draft& draft, const Component& holder, const Link& link) {
  return held_input(draft, link, true, [&](const Held& held) { return held.holder == &holder; });
}

Input read_hash(Draft& draft, const Component& reader, const Link& link) {
  const auto owner = [](const Component& hash) { return hash.is_on("LINK_WITH") ? hash.setting("LIST") : hash.name; };
  const Component* const named = draft.item.find(reader.setting("LIST"));
  const auto is_wanted = [&](const Held& held) {
    return named != nullptr && held.holder->kind == "tHashOutput" && owner(*held.holder) == owner(*named);
  };
  Input input = held_input(draft, link, true, is_wanted);
  if (reader.is_on("RELEASE_CACHE")) std::erase_if(draft.progress.held, is_wanted);
  return input;
}

Input read_buffer(Draft& draft, const Component& /*reader*/, const Link& link) {
  return held_input(draft, link, true, [](const Held& held) { return held.holder->kind == "tBufferOutput"; });
}

Input import_input(Draft& draft, const Component& mapper, const Table& table) {
  const Link* const into = draft.item.link_into(mapper, table.name);
  if (into == nullptr) {
    draft.fail("input " + table.name, "nothing is connected to it");
    Input input = plain_input(table.name, table.fields);
    input.source.paths = {draft.path_param(table.name)};
    return input;
  }
  Link link = *into;
  if (link.fields.empty()) link.fields = table.fields;
  if (link.fields.empty()) draft.fail("input " + link.name, "its schema has no columns");
  if (carries_output(draft.item, link)) {
    return held_input(draft, link, false,
                      [&](const Held& held) { return held.holder == &mapper && held.link == link.name; });
  }
  const Component& source = draft.item.components[link.source];
  const Translation& translation = translation_of(source);
  if (translation.read != nullptr && link.connector != "REJECT") {
    draft.use(source);
    return translation.read(draft, source, link);
  }
  Input input = plain_input(link.name, link.fields);
  input.source.paths = {draft.path_param(link.name)};
  const std::string remedy = fmt::format("put the rows of {} in the CSV file {}, with a header and ISO dates",
                                         source.name, input.source.paths[0]);
  if (translation.read != nullptr || translation.takes()) {
    draft.fail("input " + link.name, "this flow has no translation; " + remedy);
  } else {
    draft.note("input " + link.name, remedy);
  }
  return input;
}

void import_outputs(Draft& draft, const std::vector<const Link*>& links, const OutputSpec& output,
                    const Columns& columns) {
  Outlets outlets(draft, output, columns);
  if (links.empty()) outlets.add_plain(output.name, draft.path_param(output.name));
  for (const Link* const link : links) outlets.follow(*link);
}

std::optional<std::string> copy_of(const Item& item, const Component& mapper, std::string_view flow,
                                   std::string_view column) {
  // Talend finishes with all the rows of such a component before it gives the first.
  const auto stores_rows = [](const Component& component) {
    return component.is_on("IS_VIRTUAL_COMPONENT") || std::ranges::any_of(component.inputs, &Table::is_on_disk);
  };
  std::vector<const Link*> path;
  for (const Component* at = &mapper; path.empty() || path.back()->name != flow;) {
    const bool ends = !path.empty() && !carries_output(item, *path.back());
    if (ends || stores_rows(*at) || path.size() > item.links.size()) return std::nullopt;
    path.push_back(item.link_into(*at, at->inputs.empty() ? "" : at->inputs[0].name));
    if (path.back() == nullptr) return std::nullopt;
    at = &item.components[path.back()->source];
  }
  const auto original = std::ranges::find(path.back()->fields, column, &Field::name);
  if (original == path.back()->fields.end()) return std::nullopt;
  std::string name(column);
  for (size_t i = path.size() - 1; i > 0; --i) {
    const Component& between = item.components[path[i]->target];
    if (!between.maps) continue;
    const auto output = std::ranges::find(between.outputs, path[i - 1]->port, &Table::name);
    if (output == between.outputs.end()) return std::nullopt;
    const auto copy = std::ranges::find(output->fields, path[i]->name + "." + name, &Field::expression);
    if (copy == output->fields.end() || copy->type != original->type) return std::nullopt;
    name = copy->name;
  }
  return name;
}

bool is_also_written(const Item& item, const Link* link) {
  if (link == nullptr) return false;
  const Component& reader = item.components[link->source];
  if (translation_of(reader).read == nullptr || reader.kind == "tHashInput") return true;  // it may be
  return std::ranges::any_of(item.components, [&](const Component& writer) {
    if (translation_of(writer).write == nullptr) return false;
    std::string table = absl::AsciiStrToLower(writer.setting("TABLE"));
    std::erase(table, '"');
    const std::string file = writer.setting("FILENAME");
    return (!table.empty() && absl::AsciiStrToLower(reader.setting("QUERY")).find(table) != std::string::npos) ||
           (!file.empty() && file == reader.setting("FILENAME"));
  });
}

}  // namespace tenon::talend
