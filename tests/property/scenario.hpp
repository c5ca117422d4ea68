#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tenon/job.hpp"

namespace tenon::test {

/// Here every value is the text that an output would hold, and null is empty text.
using Record = std::map<std::string, std::string>;

/// The name under which a table's Record has the field that a copy of `column` writes. That may be `""`, or a value
/// that is not of its type, where an expression sees null.
inline std::string copy_of(const std::string& column) { return "copy of " + column; }

struct TableRow {
  Record cells;  ///< Empty for a row that cannot be split.
  uint64_t line = 0;
  std::string raw;
  bool malformed = false;
};

/// A generated file, and what a reader should find in it.
struct Table {
  std::string file;
  std::vector<std::string> columns;
  std::vector<TableRow> rows;
  uint64_t blank_lines = 0;
  std::vector<std::string> computed{};  ///< The columns that its rows have beyond those in the file.

  [[nodiscard]] std::vector<std::string> all_columns() const {
    std::vector<std::string> all = columns;
    all.insert(all.end(), computed.begin(), computed.end());
    return all;
  }
};

/// Gives the value of `table.column`, or with no table that of a var or a `_` column.
using Resolve = std::function<std::string(const std::string& table, const std::string& name)>;

/// Thrown by a Meaning where its expression fails.
struct Failed : std::exception {};

/// What an expression computes, written in C++ so that the model shares no parser or evaluator with the engine.
using Meaning = std::function<std::string(const Resolve&)>;

/// A random job with its inputs.
struct Scenario {
  Job job;
  std::map<std::string, Table> tables;      ///< By the name of the source.
  std::map<std::string, Meaning> meanings;  ///< By the text of each expression in the job.
};

[[nodiscard]] Scenario generate_scenario(uint64_t seed);

}  // namespace tenon::test
