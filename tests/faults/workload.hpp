#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tests/support/shell.hpp"

namespace tenon::test {

/// The bytes of files, by path.
using Files = std::map<std::string, std::string>;

/// What is to go wrong, as preload/inject.cpp describes.
struct Fault {
  std::string kind;
  std::string action = "once";
  std::string script{};  ///< For the actions that run a shell. It has no single quotes, and `$PPID` is the program.
  std::string lacks{};
  bool sampled = false;  ///< Lets `TENON_SWEEP_STEP` try only one call in so many, past the first few.
};

/// A command that changes what is under `out/`, with scratch under `scratch/`, and the states before and after it.
class Workload : public Folder {
 public:
  /// `spill` is a spilling join with two outputs, `cramped spill` the same with compressed scratch, and `compressed`
  /// and `parquet` the same with such files. `partitions` replaces some of a folder's, `direct` joins a store, and
  /// `file merge` merges in place. The others write a store: `build` and `rebuild`, `merge`, which writes it anew, and
  /// `patch`, a merge that shares its tables. A merge can be `with delta`. `steps` does several of these as one.
  /// `other formats` is `spill` with JSON Lines and a workbook.
  explicit Workload(std::string_view name, size_t rows = kUsualRows);

  [[nodiscard]] const std::string& command() const { return command_; }
  /// The command with its `nth` call gone wrong.
  [[nodiscard]] std::string faulty(const Fault& fault, size_t nth) const;

  /// Runs `script` from the state before.
  [[nodiscard]] Outcome attempt(std::string_view script) const;
  /// Calls `check` after a run with the first call gone wrong, then the second, and so on while there are that many.
  void sweep(const Fault& fault, const std::function<void(const Outcome&)>& check) const;

  [[nodiscard]] Files files() const;
  [[nodiscard]] const Files& files_before() const { return before_; }
  /// Whether the outputs or the store's rows are those that an unharmed run leaves.
  [[nodiscard]] bool is_done() const { return result() == after_; }
  /// Whether they are those from before the run, whatever lies beside them.
  [[nodiscard]] bool is_undone() const { return result() == result_before_; }

  /// Requires the right result, or else status 3, a message that names a path or `--memory`, and no change.
  void require_done_or_refused(const Outcome& outcome) const;

 private:
  static constexpr size_t kUsualRows = 6000;

  [[nodiscard]] std::string result() const;

  std::string name_;
  std::string command_;
  Files before_;
  std::string result_before_;
  std::string after_;
};

}  // namespace tenon::test
