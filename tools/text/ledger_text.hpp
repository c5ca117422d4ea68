#pragma once

#include <string>

#include "tenon/ledger.hpp"

namespace tenon {

/// The short ledger that is printed after a run: a line for the main flow, each lookup and each output, or for
/// the changes and the dimension of a merge. It leaves out counts of zero, warnings and the error.
[[nodiscard]] std::string ledger_text(const Ledger& ledger);

/// The same without its last line, which gives the time and memory.
[[nodiscard]] std::string counts_text(const Ledger& ledger);

/// That last line.
[[nodiscard]] std::string cost_line(const Ledger& ledger);

}  // namespace tenon
