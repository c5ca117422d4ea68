#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "cli/commands/sweep.hpp"
#include "cli/output/exit.hpp"
#include "core/base/bytes.hpp"
#include "storage/file/file.hpp"
#include "storage/source/glob.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// How soon an interrupt is seen. A run times itself, so this adds nothing to its time.
constexpr std::chrono::milliseconds kPollInterval{10};

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent) : path_(fs::absolute(parent) / "tenon-sweep-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw_system_error("create a folder in", parent.string());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
};

/// Starts this program again, with its messages discarded: its ledger has them.
pid_t spawn(std::vector<std::string> arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  std::signal(SIGCHLD, SIG_DFL);  // if this were inherited as ignored, the exit status would be lost
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw_system_error("start", "a run of the sweep");
  return child;
}

/// Returns the status as waitpid gives it. An interrupt ends the child first.
int wait_for(pid_t child) {
  int status = 0;
  try {
    for (; ::waitpid(child, &status, WNOHANG) == 0; std::this_thread::sleep_for(kPollInterval)) throw_if_interrupted();
  } catch (const Error&) {
    ::kill(child, SIGTERM);
    ::waitpid(child, &status, 0);
    throw;
  }
  throw_if_interrupted();
  return status;
}

uint64_t hash_of_file(const fs::path& path) {
  File file = File::open(path);
  std::vector<char> block(kMiB);
  uint64_t digest = 0;
  while (const size_t size = file.read(block)) {
    digest = XXH3_64bits_withSeed(block.data(), size, digest);
    throw_if_interrupted();
  }
  return digest;
}

uint64_t hash_of_output(const OutputSpec& output) {
  if (output.partition_by.empty()) return hash_of_file(output.path);
  uint64_t sum = 0;
  list_data_files(output.path, [&](const std::string& file) {
    sum += XXH3_64bits_withSeed(file.data(), file.size(), hash_of_file(fs::path(output.path) / file));
  });
  return sum;
}

Error failure_of(int status, const nlohmann::ordered_json& ledger) {
  if (WIFSIGNALED(status)) return SystemError(fmt::format("the run was killed by signal {}", WTERMSIG(status)));
  return {WEXITSTATUS(status), ledger.contains("error") ? ledger.at("error") : "the run could not write its ledger"};
}

}  // namespace

Job with_outputs_in(const fs::path& folder, Job job) {
  for (size_t output = 0; output < job.outputs.size(); ++output) {
    OutputSpec& spec = job.outputs[output];
    std::string& path = spec.path;
    if (!spec.database.empty()) {  // a trial must leave the table alone
      path = "table.csv";
      spec.database = spec.table = spec.replace_where = "";
      spec.mode = WriteMode::none;
      spec.key.clear();
      spec.create = false;
    }
    while (path.ends_with('/')) path.pop_back();
    path = folder / std::to_string(output) / fs::path(path).filename();
  }
  return job;
}

Trial run_trial(const Job& job, std::vector<std::string> arguments, const fs::path& temp, size_t memory,
                size_t threads) {
  const TemporaryFolder folder(temp);
  const fs::path ledger_path = folder.path() / "ledger.json";
  if (threads != 0) arguments.insert(arguments.begin(), {"--threads", std::to_string(threads)});
  arguments.insert(arguments.begin(), {"tenon", "sweep", kTrialFlag, folder.path(), "--ledger", ledger_path, "--quiet",
                                       "--memory", fmt::format("{}B", memory)});
  const int status = wait_for(spawn(std::move(arguments)));

  Trial trial{.memory = memory, .threads = threads};
  const auto ledger = nlohmann::ordered_json::parse(std::ifstream(ledger_path), nullptr, false);
  if (status != 0) {
    trial.failure = failure_of(status, ledger);
    return trial;
  }
  ledger.at("threads").get_to(trial.threads_used);
  ledger.at("seconds").get_to(trial.seconds);
  ledger.at("peak_memory").get_to(trial.peak_memory);
  ledger.at("bytes_spilled").get_to(trial.bytes_spilled);
  for (const auto& lookup : ledger.at("lookups")) trial.plans.push_back(lookup.at("plan"));
  const Job moved = with_outputs_in(folder.path(), job);
  for (const OutputSpec& output : moved.outputs) trial.digests.push_back(hash_of_output(output));
  return trial;
}

}  // namespace tenon
