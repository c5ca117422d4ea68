#include "core/dimension/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/flags/flags.hpp"
#include "core/value/zone.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

bool same_zone(const Type& a, const Type& b) {
  return a.zone && b.zone ? a.zone->rules() == b.zone->rules() : a.zone == b.zone;
}

void add_if_missing(Schema& schema, const std::string& name, const Type& type) {
  if (name.empty() || find_name(name, schema.names)) return;
  schema.names.push_back(name);
  schema.types.push_back(type);
}

/// The columns that only the merge writes, and that can be left empty in the rows that it does not touch.
std::vector<std::string> optional_names(const MergeSpec& spec) {
  std::vector<std::string> names;
  for (const auto& [subject, prior] : spec.previous) names.push_back(prior);
  names.insert(names.end(), {spec.version_column, spec.inferred, wants_changed_at(spec) ? changed_at_name(spec) : ""});
  return names;
}

}  // namespace

Pairs key_names(const MergeSpec& spec, const Schema& changes) {
  Pairs names;
  for (const std::string& part : spec.key) {
    const auto [ours, theirs] = split_name(part);
    names.push_back(find_name(part, changes.names) ? std::pair(part, part) : std::pair(ours, theirs.value_or(ours)));
  }
  return names;
}

std::string end_name(const MergeSpec& spec) {
  return !spec.through.empty() ? spec.through : !spec.until.empty() ? spec.until : "valid_to";
}

std::string changed_at_name(const MergeSpec& spec) {
  return spec.changed_at == "none" ? "" : !spec.changed_at.empty() ? spec.changed_at : "changed_at";
}

// Each of these makes changes that leave no bound at their time, which an earlier night could then undo unseen.
bool wants_changed_at(const MergeSpec& spec) {
  if (!spec.changed_at.empty()) return !changed_at_name(spec).empty();
  return !spec.overwrite.empty() || !spec.first_from.empty() || !spec.inferred.empty();
}

Type spelt_as(Type type, const Type& column) {
  type.decimal_mark = column.decimal_mark;
  type.thousands_mark = column.thousands_mark;
  if (column.zone) type.zone = column.zone;
  return type;
}

std::string_view spelling_difference(const Type& a, const Type& b) {
  if (to_string(a) != to_string(b)) return "--type";
  if (a.kind == Kind::instant && !same_zone(a, b)) return "--zone";
  if (!is_number(a.kind) || same_marks(a, b)) return "";
  return a.decimal_mark != b.decimal_mark ? "--decimal-mark" : "--thousands-mark";
}

Schema new_dimension(const MergeSpec& spec, const Schema& changes) {
  std::vector<std::string> own{spec.from, end_name(spec), spec.current_flag};
  for (const std::string& name : optional_names(spec)) own.push_back(name);

  std::vector<std::string> copied = spec.infer ? std::vector<std::string>(changes.size()) : changes.names;
  const auto rename = [&](const std::string& name, const std::string& to) {
    if (const auto column = find_name(name, changes.names)) copied[*column] = to;
  };
  for (const std::string& name : own) rename(name, "");
  for (const std::string& name : {spec.surrogate, spec.at_column, spec.sequence}) rename(name, "");
  const Pairs key = key_names(spec, changes);
  for (const auto& [ours, theirs] : key) rename(ours, "");
  const Type untyped = spelt_as({.declared = false}, changes.types.front());
  Schema schema;
  add_if_missing(schema, spec.surrogate, untyped);
  for (const auto& [ours, theirs] : key) {
    const auto column = find_name(theirs, changes.names);
    if (column) copied[*column] = ours == theirs ? changes.names[*column] : ours;
    if (!column) add_if_missing(schema, ours, untyped);  // so that the changes are blamed for lacking it
  }
  for (size_t column = 0; column < changes.size(); ++column) {
    if (copied[column].empty()) continue;
    schema.names.push_back(copied[column]);
    schema.types.push_back(changes.types[column]);
  }
  for (const std::string& name : own) add_if_missing(schema, name, untyped);
  return schema;
}

void add_columns(const MergeSpec& spec, const Schema& changes, const std::vector<bool>& has_use, Schema& dimension) {
  const Type untyped = spelt_as({.declared = false}, dimension.types.front());
  for (size_t column = 0; column < changes.size() && !spec.infer; ++column) {
    const std::string& name = changes.names[column];
    const bool is_named = find_name(name, spec.overwrite) || find_name(name, spec.keep);
    if (is_named || !has_use[column]) add_if_missing(dimension, name, untyped);
  }
  for (const std::string& name : optional_names(spec)) add_if_missing(dimension, name, untyped);
}

void check_reads_back(const MergeSpec& spec, const Schema& schema, Format format) {
  const auto refuse = [](const std::string& cause) {
    throw JobError(fmt::format("the same command could not read the new dimension back: {}.", cause));
  };
  const Dialect& dialect = spec.dimension.dialect;
  const bool is_text = format != Format::parquet;
  if (format == Format::csv && !spec.output_dialect) {
    if (dialect.skip.value_or(0) != 0) refuse("it has no lines to skip. Use --changes-skip for CHANGES alone");
    if (dialect.footer != 0 || !dialect.widths.empty()) {
      refuse("it has neither a footer nor fixed widths. Use --changes-footer and --changes-widths for CHANGES alone");
    }
    if (dialect.names.empty() ? !dialect.header : dialect.names != schema.names) {
      refuse(
          fmt::format("its columns are {}. Use --changes-names and --changes-header for CHANGES alone, or give these "
                      "in --dimension-names",
                      quote(fmt::to_string(fmt::join(schema.names, ",")))));
    }
  }
  const std::shared_ptr<const Zone> zone = dialect.zone.empty() ? nullptr : find_zone(dialect.zone);
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& written = schema.types[column];
    Type read = written;
    read.decimal_mark = is_text ? dialect.decimal_mark : '.';
    read.thousands_mark = is_text ? dialect.thousands_mark.value_or(0) : written.thousands_mark;
    read.zone = zone;
    const std::string_view flag = spelling_difference(written, read);
    if (!is_text && (written.pattern || flag == "--decimal-mark")) {
      refuse(
          fmt::format("Parquet keeps neither a pattern nor a decimal comma, as {} has. Keep the dimension as delimited "
                      "text or a store",
                      quote(schema.names[column])));
    }
    if (!flag.empty()) {
      refuse(fmt::format("{} is copied as CHANGES writes it, so give both the same {}", quote(schema.names[column]),
                         flag));
    }
  }
}

}  // namespace tenon
