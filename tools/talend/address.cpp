#include "tools/talend/address.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/job/placeholders.hpp"
#include "tools/talend/settings.hpp"

namespace tenon::talend {
namespace {

struct Product {
  std::string_view name;
  const char* kinds;  ///< A regular expression for part of a component's kind, or of its TYPE.
  std::string_view address;
  std::string_view driver = {};
  char quote = '"';
  bool writable = false;
  bool whole_seconds = false;
};

constexpr std::string_view kPostgresAddress = "postgresql://${user}:${password}@${host}:${port}/${database}";

// The first that fits holds.
constexpr Product kProducts[] = {
    {"postgresql", "(?i)postgres", kPostgresAddress, "", '"', true},
    {"warehouse", "(?i)redshift|greenplum", kPostgresAddress},
    {"mysql", "(?i)mysql|aurora",
     "odbc:DRIVER=${driver};SERVER=${host};PORT=${port};DATABASE=${database};UID=${user};PWD=${password}",
     "MariaDB Unicode", '`', true, true},
    {"sqlite", "(?i)sqlite", "odbc:DRIVER=${driver};Database=${database}", "SQLite3", '"', true},
    {"sql_server", "(?i)mssql",
     "odbc:DRIVER=${driver};SERVER=${host},${port};DATABASE=${database};UID=${user};PWD=${password}",
     "ODBC Driver 18 for SQL Server"},
    {"odbc", "", "odbc:DSN=${dsn};UID=${user};PWD=${password}"},
};

std::string first_setting(const Component& component, std::string_view key, std::string_view other) {
  return component.setting(component.settings.contains(key) ? key : other);
}

}  // namespace

Server server_of(Draft& draft, const Component& component) {
  const Component* login = &component;
  if (component.is_on("USE_EXISTING_CONNECTION")) login = draft.item.find(component.setting("CONNECTION"));
  if (login == nullptr) {
    draft.fail(component.name, "the connection that it names is not in this job, so its address is unknown");
    login = &component;
  }
  draft.use(*login);
  const Product& product = *std::ranges::find_if(kProducts, [&](const Product& each) {
    return RE2::PartialMatch(login->kind + " " + login->setting("TYPE"), each.kinds);
  });
  Settings settings(draft, *login);
  const std::map<std::string, std::string> java{{"host", first_setting(*login, "HOST", "SERVER")},
                                                {"port", login->setting("PORT")},
                                                {"database", login->setting("DBNAME")},
                                                {"user", login->setting("USER")}};
  // A context variable counts by its value, since the jobs that one calls may each give it another.
  std::string identity(product.name);
  for (const auto& [part, code] : java) {
    const auto variable = draft.item.context.find(code.substr(code.find('.') + 1));
    identity += "\n" + code + (variable == draft.item.context.end() ? "" : variable->second.text.value_or(""));
  }
  const std::string prefix = draft.progress.params.claim(identity, product.name);

  Server server{.schema = first_setting(*login, "SCHEMA_DB", "DB_SCHEMA"),
                .quote = product.quote,
                .writable = product.writable,
                .whole_seconds = product.whole_seconds};
  server.address = fill_placeholders(product.address, [&](const std::string& part) {
    std::string name = prefix + "_" + part;
    if (part == "driver") return draft.text_param(name, std::string(product.driver));
    if (part == "password" || part == "dsn") {
      name = part == "dsn" ? draft.progress.params.claim(name, name) : "env." + absl::AsciiStrToUpper(name);
      draft.wanted[name] = fmt::format("the {} of {}", part == "dsn" ? "ODBC data source" : "password", login->name);
      return "${" + name + "}";
    }
    std::string text;
    draft.attempt(settings.place(part), [&] {
      const std::vector<Piece> pieces = settings.pieces(java.at(part));
      const bool is_plain = pieces.size() <= 1 && (pieces.empty() || pieces[0].sort == Piece::Sort::text);
      text =
          is_plain ? draft.text_param(name, pieces.empty() ? "" : pieces[0].text) : settings.with_placeholders(pieces);
    });
    return text;
  });
  if (settings.is_set("PROPERTIES")) draft.note(login->name, "its JDBC parameters are not in the address");
  return server;
}

}  // namespace tenon::talend
