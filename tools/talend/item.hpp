#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/job.hpp"

namespace tenon::talend {

/// A column of a schema, or an entry of a tMap's table.
struct Field {
  std::string name;
  std::string type;  ///< Such as `id_String`.
  bool nullable = true;
  std::optional<int> precision;
  std::string pattern;     ///< Java, as are the next two.
  std::string fallback;    ///< The schema's default value.
  std::string expression;  ///< Empty where the entry has none.
  bool is_key = false;
  std::string db_name;  ///< What a table or a query calls it.
  std::string db_type;
};

using Fields = std::vector<Field>;

/// An input or output table of a tMap.
struct Table {
  std::string name;
  Fields fields;
  std::string filter;  ///< Empty unless it is switched on.

  std::string matching_mode;
  bool inner_join = false;
  bool reloads = false;
  Pairs globals;  ///< What a reload puts in `globalMap` first: a key and a value, both Java.

  bool catches_filtered = false;
  bool catches_unmatched = false;
  bool catches_errors = false;
  std::string joined_to;  ///< The output whose flow also takes this table's rows.

  std::vector<std::string> missing_columns;  ///< Those that a tJoin's settings name, though the table lacks them.
  bool is_on_disk = false;                   ///< Whether a lookup has "Store temp data".
};

struct Component {
  struct Metadata {
    std::string name;
    std::string connector;
    Fields fields;
  };

  std::string name;
  std::string kind;  ///< Such as `tMap`.
  std::map<std::string, std::string, std::less<>> settings;
  /// The cells of each setting that is a table, under `SETTING.COLUMN`.
  std::map<std::string, std::vector<std::string>, std::less<>> cells;
  std::vector<Metadata> schemas;

  bool maps = false;          ///< Whether it is a tMap, or has been given the tables of one.
  std::vector<Table> inputs;  ///< The main flow, and then the lookups in order.
  Fields vars;
  std::vector<Table> outputs;
  std::vector<std::string> notes;  ///< How those tables differ from what it did.
  std::string refusal;             ///< Why it could not be given any.

  /// Empty where the setting is absent.
  [[nodiscard]] std::string setting(std::string_view key) const;
  [[nodiscard]] bool is_on(std::string_view key) const { return setting(key) == "true"; }
  /// One column of a table setting.
  [[nodiscard]] std::vector<std::string> column(const std::string& key, const std::string& heading) const;
  /// The rows of a table setting, as far as it has both columns.
  [[nodiscard]] Pairs rows(const std::string& key, const std::string& left, const std::string& right) const;
  /// How often its Java names a sequence.
  [[nodiscard]] size_t uses_of_sequence(std::string_view sequence) const;
};

/// A connection that carries rows.
struct Link {
  std::string name;
  std::string connector;  ///< `FLOW`, `REJECT` and so on.
  bool is_lookup = false;
  size_t source = 0;  ///< A position in `Item::components`, as `target` is.
  size_t target = 0;
  Fields fields;
  std::string port;  ///< The output table that its rows come from, if its source maps.
  int order = 0;     ///< Its place among the links into a tUnite.
};

/// A connection that starts its target.
struct Trigger {
  enum class When : uint8_t { component_done, subjob_done, condition, failure, each };

  When when = When::subjob_done;
  size_t source = 0;
  size_t target = 0;
  int order = 0;  ///< Its place among those of its source.
};

struct ContextValue {
  std::string name;  ///< Another's, if a tRunJob passed it on.
  std::string type;
  std::optional<std::string> text;  ///< Absent where there is none, and for a secret.
  bool is_secret = false;
};

/// The active parts of a Talend job. All its text is UTF-8.
struct Item {
  std::vector<Component> components;
  std::vector<Link> links;
  std::vector<Trigger> triggers;
  std::map<std::string, ContextValue, std::less<>> context;

  /// Null where there is none, as for the next.
  [[nodiscard]] const Component* find(std::string_view name) const;
  [[nodiscard]] const Link* link_into(const Component& component, std::string_view name = {}) const;
  [[nodiscard]] std::vector<const Link*> links_out_of(const Component& component) const;
};

/// Reads an .item file with one set of its context, by default the default set. No password is kept. Throws JobError
/// that starts with `file`.
[[nodiscard]] Item parse_item(std::string_view xml, std::string_view file, std::string_view context = {});

/// Whether text, such as SQL or an address, seems to have a password in it.
[[nodiscard]] bool holds_secret(std::string_view text);

}  // namespace tenon::talend
