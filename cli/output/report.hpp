#pragma once

#include <string>
#include <string_view>

#include "tenon/steps.hpp"

namespace tenon {

/// How every report starts.
inline constexpr std::string_view kReportStart = "<!doctype html><!-- a report by tenon -->";

/// The page that `--report` writes, which needs no script and no other file. `list` is empty if it could not be read.
[[nodiscard]] std::string report_html(std::string_view title, const StepList& list, const Ledger& ledger);

}  // namespace tenon
