#include "tools/talend/components.hpp"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <deque>

#include "tools/talend/databases.hpp"
#include "tools/talend/files.hpp"
#include "tools/talend/rewrite.hpp"

namespace tenon::talend {
namespace {

using Harmless = Translation::Harmless;

constexpr std::string_view kAnyDatabase =
    "(DB|JDBC|Access|Amazon(Aurora|Mysql|Oracle)|AS400|DB2|Exasol|Firebird|Greenplum|Hive|HSQLDb|Impala|Informix|"
    "Ingres|Interbase|JavaDB|MaxDB|MSSql|Mysql|Netezza|Oracle|PostgresPlus|Postgresql|Redshift|SAPHana|Snowflake|"
    "SQLite|Sybase|Teradata|Vertica)";

// The first row that fits holds.
constexpr Translation kTranslations[] = {
    {.kinds = "tMap"},
    {.kinds = "tJoin", .rewrite = rewrite_join},
    {.kinds = "tFilterRow", .rewrite = rewrite_filter},
    {.kinds = "tFilterColumns", .rewrite = rewrite_projection},
    {.kinds = "tUniqRow", .rewrite = rewrite_unique},
    {.kinds = "tJavaRow", .rewrite = rewrite_java_row},
    {.kinds = "tReplicate|tFlowMeter", .passes = true},
    {.kinds = "tDummyRow", .passes = true, .harmless = Harmless::always, .reason = "it is switched off"},

    {.kinds = "tFileInputDelimited", .read = read_delimited},
    {.kinds = "tFileInputPositional", .read = read_positional},
    {.kinds = "tFileInputExcel", .read = read_workbook},
    {.kinds = "tFileOutputDelimited", .write = write_delimited, .passes = true},
    {.kinds = "tLogRow", .write = write_log, .passes = true, .harmless = Harmless::after_failure},
    {.kinds = "tFileList", .reason = "it is translated only where a file input reads its CURRENT_FILEPATH"},

    {.kinds = "t@Input", .read = read_query},
    {.kinds = "t@Output", .rewrite = rewrite_upsert, .write = write_table, .passes = true},
    {.kinds = "t@SCD", .write = write_dimension},
    {.kinds = "t@Row",
     .act = run_statement,
     .reason = "a statement is translated only where no rows enter or leave it"},
    {.kinds = "t@(Connection|Close)", .harmless = Harmless::always, .reason = "each step connects by itself"},
    {.kinds = "t@Commit",
     .passes = true,
     .harmless = Harmless::always,
     .reason = "the steps commit together, at the end"},
    {.kinds = "t@Rollback", .harmless = Harmless::after_failure},

    {.kinds = "tUnite", .read = read_own_rows, .holds = true},
    {.kinds = "tHashOutput|tBufferOutput", .passes = true, .holds = true},
    {.kinds = "tHashInput", .read = read_hash},
    {.kinds = "tBufferInput", .read = read_buffer},
    {.kinds = "tRunJob", .read = read_own_rows, .calls = true},

    {.kinds = "tPrejob|tPostjob|tParallelize", .harmless = Harmless::always, .reason = "it only orders the steps"},
    {.kinds = "t(Log|Stat|FlowMeter|Assert)Catcher",
     .catches = true,
     .harmless = Harmless::always,
     .reason = "the ledger and the exit status say how a run went"},
    {.kinds = "tWarn|tMsgBox|tSleep|tChronometer(Start|Stop)|tLibraryLoad",
     .harmless = Harmless::always,
     .reason = "it touches no data"},
    {.kinds = "tDie|tSendMail", .harmless = Harmless::after_failure},
    {.kinds = "tJava", .harmless = Harmless::if_it_only_prints, .reason = "tenon runs no Java"},
    {.kinds = "(?s).*"},
};

}  // namespace

const Translation& translation_of(const Component& component) {
  static const std::deque<RE2> kPatterns = [] {
    std::deque<RE2> patterns;
    for (const Translation& each : kTranslations) {
      patterns.emplace_back(absl::StrReplaceAll(std::string(each.kinds), {{"@", std::string(kAnyDatabase)}}),
                            RE2::Latin1);
    }
    return patterns;
  }();
  size_t row = 0;
  while (!RE2::FullMatch(component.kind, kPatterns[row])) ++row;
  return kTranslations[row];
}

bool carries_output(const Item& item, const Link& link) {
  const Component& source = item.components[link.source];
  return source.maps ||
         (translation_of(source).passes && link.connector != "REJECT" && item.link_into(source) != nullptr);
}

}  // namespace tenon::talend
