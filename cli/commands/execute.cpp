#include "cli/commands/execute.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/flags/flag_terms.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output/exit.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "core/base/secrets.hpp"
#include "parallel/runtime/budget.hpp"
#include "parallel/runtime/process.hpp"
#include "parallel/steps/runner.hpp"
#include "storage/source/glob.hpp"
#include "storage/store/store_folder.hpp"
#include "tenon/run.hpp"
#include "tools/text/ledger_text.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLedgerStart = "{\n  \"status\": ";

void add_paths(const Job& job, std::vector<fs::path>& paths) {
  const auto add = [&](const std::string& path, const char* stream) {
    std::error_code absent;
    if (path == "-" && fs::is_regular_file(stream, absent)) paths.emplace_back(stream);  // redirected by the shell
    if (!path.empty()) paths.push_back(job.folder / path);
  };
  const auto add_source = [&](const SourceSpec& source) {
    for (const std::string& path : source.paths) add(path, "/dev/stdin");
    if (!source.store.empty()) paths.push_back(job.folder / source.store);
  };
  if (!job.file.empty()) paths.emplace_back(job.file);
  add_source(job.main);
  for (const LookupSpec& lookup : job.lookups) add_source(lookup.source);
  for (const OutputSpec& output : job.outputs) add(output.path, "/dev/stdout");
}

/// The paths and globs that a command uses. Its own arguments count too, since a job that is wrong names nothing.
std::vector<fs::path> paths_in_use(const Arguments& arguments, const StepList& list) {
  std::vector<fs::path> paths;
  for (const Setting& argument : arguments.all()) {
    if (!argument.name.starts_with('-') || argument.name == "--split" || argument.name == "--delta")
      paths.emplace_back(argument.text);
  }
  for (const JobStep& step : list.steps) add_paths(files_of(step), paths);
  return paths;
}

/// Whether the pattern stands for the file, or for a folder that holds it, as a store's does.
bool names_file(const fs::path& pattern, const fs::path& file) {
  std::error_code absent;
  const auto resolved = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path, absent), absent); };
  const fs::path target = resolved(file);
  const fs::path used = resolved(pattern.has_filename() ? pattern : pattern.parent_path());
  const bool inside = std::mismatch(used.begin(), used.end(), target.begin(), target.end()).first == used.end();
  if (fs::equivalent(pattern, file, absent)) return true;
  return !used.empty() && (inside || glob_matches(used, target));
}

bool holds_other_than(const fs::path& file, std::string_view start) {
  if (std::error_code absent; !fs::is_regular_file(file, absent) || fs::is_empty(file, absent)) return false;
  std::string text(start.size(), '\0');
  std::ifstream(file, std::ios::binary).read(text.data(), static_cast<std::streamsize>(text.size()));
  return text != start;
}

std::string title_of(const Arguments& arguments) {
  const auto shown = [&](const char* name) {
    return looks_secret({}, arguments.text(name)) ? std::string("an address") : arguments.text(name);
  };
  if (arguments.has("JOB")) return shown("JOB");
  if (arguments.has("CHANGES")) return shown("CHANGES") + " merged into " + shown("DIMENSION");
  return shown("MAIN") + " joined to " + shown("LOOKUP");
}

/// The files that `--ledger` and `--report` name, if any.
///
/// They are emptied before the run. A path that cannot be written then costs no work, and a run that is killed
/// leaves no earlier "ok" behind.
class LedgerFiles {
 public:
  /// `list` has no steps where it could not be read, and must outlast this.
  /// Throws JobError if a file is one that the command reads or writes, and SystemError if it cannot be created.
  LedgerFiles(const Arguments& arguments, const StepList& list)
      : list_(list),
        title_(title_of(arguments)),
        ledger_{"ledger", arguments.text("--ledger")},
        report_{"report", arguments.text("--report")} {
    std::vector<fs::path> used = paths_in_use(arguments, list);
    for (const auto& [file, start] : {std::pair{&ledger_, kLedgerStart}, {&report_, kReportStart}}) {
      const fs::path& path = file->path;
      if (path.empty()) continue;
      if (std::ranges::any_of(used, [&](const fs::path& pattern) { return names_file(pattern, path); })) {
        throw JobError(fmt::format("--{}: the job uses {} already; choose another file", file->kind, path.string()));
      }
      if (const auto store = store_around(resolve_links(path))) {
        throw JobError(fmt::format("--{}: {} is inside the store {}; choose another file", file->kind, path.string(),
                                   store->string()));
      }
      used.push_back(path);
      // A job that cannot be read does not say which files are its own.
      if (list.steps.empty() && holds_other_than(path, start)) {
        print_warning(fmt::format("{} is not an earlier {}, so it is left as it is", path.string(), file->kind));
        file->path.clear();
      }
    }
    for (File* const file : {&ledger_, &report_}) {
      if (file->path.empty()) continue;
      std::error_code reported_by_open;
      fs::create_directories(file->path.parent_path(), reported_by_open);
      file->stream.open(file->path, std::ios::binary);
      file->check_stream();
    }
  }

  /// Throws SystemError.
  void write(const Ledger& ledger) {
    if (!ledger_.path.empty()) ledger_.write(ledger_json(ledger));
    if (!report_.path.empty()) report_.write(report_html(title_, list_, ledger));
  }

 private:
  struct File {
    std::string kind;  // its flag, without the dashes
    std::filesystem::path path;
    std::ofstream stream;

    void write(std::string_view text) {
      stream << text;
      stream.close();
      check_stream();
    }

    void check_stream() const {
      if (!stream)
        throw SystemError(fmt::format("cannot write the {} {}: {}", kind, path.string(), std::strerror(errno)));
    }
  };

  const StepList& list_;
  std::string title_;
  File ledger_;
  File report_;
};

bool can_show_progress(bool writes_rows) {
  const char* const terminal = std::getenv("TERM");
  const bool can_redraw = isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
  // Rows on standard output may reach the same screen, directly or through a pager.
  const bool rows_on_screen = writes_rows && !std::filesystem::is_regular_file("/dev/stdout");
  return can_redraw && !rows_on_screen;
}

/// The library cannot check the cap, since its host's memory is resident too. The program can, and does so here.
void print_warnings(const Arguments& arguments, Ledger& ledger, const RunOptions& options) {
  if (const size_t peak = peak_resident_bytes(), cap = memory_cap(options); peak > cap) {
    ledger.warnings.push_back(
        fmt::format("the run passed its memory cap: it peaked at {} under a cap of {}. Allow for that much, or see "
                    "the limits in docs/reference/reliability.md for what can cause it",
                    show_bytes(peak), show_bytes(cap)));
  }
  for (const std::string& warning : ledger.warnings) print_warning(in_flag_terms(warning, arguments));
  ledger.warnings = printed_warnings();
}

}  // namespace

void with_progress(const Arguments& arguments, bool writes_rows, Ledger& ledger,
                   const std::function<void(const RunOptions&)>& work) {
  RunOptions options = read_run_options(arguments);
  options.sample_rejects = arguments.has("--report");
  std::optional<ProgressLine> line;
  if (!arguments.has("--quiet") && can_show_progress(writes_rows)) line.emplace();
  options.on_progress = [&line](const Progress& progress) {
    throw_if_interrupted();
    if (line) line->update(progress);
  };
  defer_interrupts();
  const auto finish = [&] {
    line.reset();
    print_warnings(arguments, ledger, options);
  };
  try {
    options.stop = interrupt_token();
    work(options);
  } catch (const Cancelled&) {
    finish();
    throw_if_interrupted();
    throw;
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void add_execute_flags(std::vector<Flag>& flags) {
  flags.push_back({"--ledger", "FILE", "Write the ledger as JSON, after a failure too"});
  add_shared_flags(flags);
}

void add_report_flag(std::vector<Flag>& flags) {
  flags.push_back({"--report", "FILE", "Write an HTML page on the run and its rejects, after a failure too"});
}

void execute(const Arguments& arguments, const std::function<StepList(const Arguments&)>& make_job, Ledger ledger) {
  std::optional<Error> failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {
      const Error error = current_failure();
      if (!failure) failure = error;
      ledger.error = in_flag_terms(failure->what(), arguments);
    }
  };

  StepList list;
  attempt([&] { list = make_job(arguments); });
  if (failure && arguments.has("JOB")) ledger.job = arguments.find("JOB")->text;
  ledger.peak_memory = peak_resident_bytes();
  LedgerFiles files(arguments, list);
  ledger.warnings = printed_warnings();  // in case there is no run
  const bool writes_rows = std::ranges::any_of(list.steps, [](const JobStep& step) {
    return std::ranges::count(files_of(step).outputs, "-", &OutputSpec::path) != 0;
  });
  const auto work = [&](const RunOptions& options) { run(list, options, ledger); };
  if (!failure) attempt([&] { with_progress(arguments, writes_rows, ledger, work); });
  const bool read_rows = ledger.main.read != 0 || !ledger.steps.empty() ||
                         std::ranges::any_of(ledger.lookups, [](const auto& lookup) { return lookup.rows != 0; });
  if (!arguments.has("--quiet") && (ledger.error.empty() || read_rows)) print_message(ledger_text(ledger));
  attempt([&] { files.write(ledger); });
  if (failure) throw Error(*failure);
}

}  // namespace tenon
