#include "parallel/steps/turns.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "core/base/ascii.hpp"
#include "core/job/placeholders.hpp"
#include "core/steps/steps.hpp"
#include "storage/formats/database/table.hpp"
#include "storage/formats/database/transactions.hpp"
#include "storage/sink/destination.hpp"

namespace tenon {
namespace {

struct TableTurn {
  Request request;
  std::string name;
};

/// What the steps may lock, in the order in which it is taken.
class Turns {
 public:
  explicit Turns(Engine& whole) : whole_(whole) {}

  void add(const JobStep& step) {
    if (const auto* const job = std::get_if<Job>(&step.work)) add_job(step, *job);
    if (const auto* const merge = std::get_if<MergeSpec>(&step.work)) add_merge(step, *merge);
    // Its statements may lock rows.
    if (const auto* const sql = std::get_if<SqlSpec>(&step.work)) has_other_writes_ |= !sql->database.empty();
  }

  bool take() {
    if (paths_.size() + tables_.size() + (has_other_writes_ ? 1 : 0) < 2) return false;
    for (const std::filesystem::path& path : paths_) whole_.publication.lock(path, whole_.report_waiting());
    if (tables_.size() < 2) return false;
    for (const auto& entry : tables_) {
      const TableTurn& turn = entry.second;
      whole_.transactions->of(turn.request).use([&](Connection& connection) {
        const DatabaseTable table(connection, turn.request, turn.name);
        if (!table.columns().empty()) table.take_turn(connection);
      });
    }
    return true;
  }

 private:
  void add_job(const JobStep& step, const Job& job) {
    // A job that runs by itself lets go of a store as soon as it has built it.
    for (const LookupSpec& lookup : job.lookups) {
      const bool has_source = !lookup.source.paths.empty() || !lookup.source.database.empty();
      if (has_source && !step.name.empty()) add_path(lookup.source.store, job.folder);
    }
    for (const OutputSpec& output : job.outputs) {
      if (output.database.empty()) {
        if (output.mode == WriteMode::append || !output.partition_by.empty()) add_path(output.path, job.folder);
      } else if (output.mode == WriteMode::append || step.name.empty()) {
        has_other_writes_ = true;  // a job by itself begins no transaction yet, so that its queries can stream
      } else {
        add_table(step, "output " + output.name, output.database, output.table, job);
      }
    }
  }

  void add_merge(const JobStep& step, const MergeSpec& merge) {
    const std::string& dimension = merge.dimension.paths.front();
    if (!merge.dimension.database.empty()) {
      add_table(step, "dimension " + dimension, merge.dimension.database, dimension, {.params = merge.params});
    } else if (merge.output.empty() || resolve_links(merge.output) == resolve_links(dimension)) {
      add_path(dimension, {});
    }
  }

  void add_path(const std::string& name, const std::filesystem::path& folder) {
    if (name.empty() || name.starts_with(kTempFolder) || is_stream(name, folder)) return;
    const std::filesystem::path path = resolve_links(folder / name);
    // The lock is a file beside it, and a store or a folder of partitions may lie where none can be made.
    if (::access(path.parent_path().c_str(), W_OK) == 0 || errno == ENOENT) paths_.insert(path);
  }

  void add_table(const JobStep& step, const std::string& owner, const std::string& database, const std::string& name,
                 const Job& job) {
    // Its own name comes first, since two jobs may spell its schema or its address differently.
    std::string own = parse_table_name(name).back().text;
    std::ranges::transform(own, own.begin(), ascii::to_lower);
    Request request = whole_.transactions->request(owner, database, job);
    request.name += " of " + step_title(step);
    tables_.try_emplace({own, request.address.text, name}, TableTurn{request, name});
  }

  Engine& whole_;
  std::set<std::filesystem::path> paths_;
  std::map<std::tuple<std::string, std::string, std::string>, TableTurn> tables_;
  bool has_other_writes_ = false;  // to a database, with no turn to take here
};

}  // namespace

bool take_turns(Engine& whole, const StepList& list) {
  Turns turns(whole);
  for (const JobStep& step : list.steps) {
    try {
      turns.add(step);
    } catch (const Error& error) {
      throw_in_step(step, error);
    }
  }
  return turns.take();
}

}  // namespace tenon
