#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/talend/draft.hpp"

// A tMap's neighbours are the components that feed its inputs and take its outputs.

namespace tenon::talend {

/// What feeds one input table.
struct Input {
  SourceSpec source;
  Columns columns;  ///< As they are in a row that is present.
  bool drops_bad_rows = false;
  std::string file_list;                     ///< The tFileList whose files it reads.
  std::map<std::string, std::string> asked;  ///< The columns whose values its query asks for, and the Java for each.
};

/// Rows on their way to a component that writes them.
struct Delivery {
  const Link& link;
  OutputSpec output;  ///< With its name, and which rows it takes.
  const Columns& columns;

  /// Throws JobError.
  [[nodiscard]] const NamedTerm& column(const std::string& name) const;
};

/// The columns that the target of `link` writes.
[[nodiscard]] const Fields& written_schema(const Item& item, const Link& link);

/// Rows that no translated component gives become a path param, for a CSV file with their schema.
[[nodiscard]] Input import_input(Draft& draft, const Component& mapper, const Table& table);

/// Adds a copy of `output` for each component that writes the rows of `links`, and one for the later steps that read
/// them. Those that go on to anything else, or that have no link, go to a path param.
void import_outputs(Draft& draft, const std::vector<const Link*>& links, const OutputSpec& output,
                    const Columns& columns);

/// Whether the job also writes the file or a table that `link`, which may be null, is read from.
[[nodiscard]] bool is_also_written(const Item& item, const Link* link);

// These read what earlier steps left: for a tUnite or a tRunJob, for a tHashInput, and for a tBufferInput.

[[nodiscard]] Input read_own_rows(Draft& draft, const Component& holder, const Link& link);
[[nodiscard]] Input read_hash(Draft& draft, const Component& reader, const Link& link);
[[nodiscard]] Input read_buffer(Draft& draft, const Component& reader, const Link& link);

// The rest serves those that translate a kind of neighbour.

/// How a file between two steps spells null. Without a token, a row of nulls would be a blank line.
inline constexpr const char* kHeldNull = "<null>";

/// A source with a typed column for each field. It calls them `names`, if there are any.
[[nodiscard]] Input plain_input(const std::string& name, const Fields& fields,
                                const std::vector<std::string>& names = {});
/// Trims the text columns that `all`, or the table setting `each`, asks for.
void trim_columns(const Component& reader, const std::string& all, const std::string& each, Input& input);
/// The value of a Java variable that nothing was assigned to.
[[nodiscard]] Term unset_term(const Field& field);

/// An entry of an output's `columns`.
[[nodiscard]] std::string column_entry(const std::string& code, const std::string& name, bool is_copy = false);
/// One that writes a value in its type's own spelling, and loses nothing.
[[nodiscard]] std::string plain_entry(const NamedTerm& column);

/// Talend lets a tMap name the flows that its main rows came through. This is the column of its main input that holds
/// a copy of `flow.column`, if one does.
[[nodiscard]] std::optional<std::string> copy_of(const Item& item, const Component& mapper, std::string_view flow,
                                                 std::string_view column);

}  // namespace tenon::talend
