#include "storage/source/reader.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"

namespace tenon {

void apply_types(const SourceSpec& source, Schema& schema) {
  std::vector<bool> typed(schema.size());
  for (const auto& [name, spelling] : source.types) {
    const std::optional<size_t> column = find_name(name, schema.names);
    if (!column) {
      throw JobError(fmt::format("the `types` of {} name {}, which is not one of its columns. {}", source.name,
                                 quote(name), suggest(name, schema.names)));
    }
    if (typed[*column]) {
      throw JobError(fmt::format("the `types` of {} name column {} twice.", source.name, quote(schema.names[*column])));
    }
    typed[*column] = true;
    try {
      schema.types[*column] = parse_type(spelling);
    } catch (const JobError& error) {
      throw JobError(fmt::format("the `types` of {}, column {}: {}", source.name, quote(name), error.what()));
    }
  }
  // Untyped columns get these too, since a key or a range may yet give them a type.
  const auto zone = source.dialect.zone.empty() ? nullptr : find_zone(source.dialect.zone);
  for (Type& type : schema.types) {
    if (!type.stored || type.kind == Kind::text) {
      type.decimal_mark = source.dialect.decimal_mark;
      type.thousands_mark = source.dialect.thousands_mark.value_or(0);
    }
    if (zone) type.zone = zone;
  }
}

}  // namespace tenon
