#include "tools/talend/import.hpp"

#include <fmt/format.h>

#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "core/base/bytes.hpp"
#include "core/base/names.hpp"
#include "storage/file/job_text.hpp"
#include "storage/sink/destination.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kImportFooter = R"(Example:
  tenon import process/orders_0.1.item -o jobs
  tenon run jobs/orders.toml

It writes a job file for each tMap, or for what does the work of one, and a list of steps that is the whole job.
What cannot be translated is listed, and the exit status is then 1. That job refuses to run until it is mended.
)";

constexpr size_t kLargestItem = 256 * kMiB;  // older jobs hold screenshots of themselves

/// Writes all of the files or none. One that exists may have been mended by hand, so it is never replaced.
void write_jobs(const std::vector<talend::ImportedFile>& jobs, const fs::path& folder) {
  std::deque<Destination> files;
  std::vector<Destination*> complete;
  for (const talend::ImportedFile& job : jobs) {
    const fs::path path = folder / job.name;
    if (std::error_code absent; fs::exists(fs::symlink_status(path, absent))) {
      throw JobError(fmt::format("{} exists already; remove it, or choose another folder", path.string()));
    }
    Destination& destination = files.emplace_back(path.string(), fs::path());
    destination.file().write(job.toml);
    destination.file().sync();
    complete.push_back(&destination);
  }
  commit_together(complete);
}

talend::Item read_item(const fs::path& file, const std::string& context) {
  const std::string xml = read_job_text(file, kLargestItem, "Give the .item file of one Talend job.");
  return talend::parse_item(xml, file.string(), context);
}

/// The file of a job that `caller` runs: in its project's `process` folder, or beside it if it is in none.
fs::path find_item(const fs::path& caller, const std::string& name, const std::string& version) {
  const fs::path beside = fs::absolute(caller).lexically_normal().parent_path();
  fs::path project = beside;
  while (project.has_relative_path() && project.filename() != "process") project = project.parent_path();
  const bool in_project = project.has_relative_path();

  const std::string versioned = name + "_" + version;
  std::map<std::pair<int, int>, std::set<fs::path>> versions;
  std::error_code fault;
  for (fs::recursive_directory_iterator entry(in_project ? project : beside, fault), end; entry != end;
       entry.increment(fault)) {
    if (!in_project) entry.disable_recursion_pending();
    const fs::path& file = entry->path();
    const talend::JobName found(file.stem());
    if (file.extension() == ".item" && found.job == name && (version.empty() || file.stem() == versioned)) {
      versions[{found.major_version, found.minor_version}].insert(file);
    }
  }
  if (fault) throw JobError(fmt::format("cannot look for the job {}: {}", quote(name), fault.message()));
  if (versions.empty())
    throw JobError(
        fmt::format("the job {} is neither in this project's process folder nor beside this one", quote(name)));
  if (versions.rbegin()->second.size() > 1) throw JobError("several jobs of the project are called " + quote(name));
  return *versions.rbegin()->second.begin();
}

void import_jobs(const Arguments& arguments) {
  const fs::path source = arguments.text("ITEM");
  const fs::path folder = arguments.text("--output", ".");
  talend::Item item = read_item(source, "");
  if (item.components.empty())
    throw JobError(source.string() + " has no active component, so there is nothing to import");
  const auto jobs =
      talend::import_item(std::move(item), talend::JobName(source.stem()).job,
                          [&](const std::string& name, const std::string& version, const std::string& context) {
                            return read_item(find_item(source, name, version), context);
                          });
  write_jobs(jobs, folder);

  size_t untranslated = 0;
  for (const talend::ImportedFile& job : jobs) {
    print_message(fmt::format("wrote {}\n", (folder / job.name).string()));
    for (const std::string& remark : job.remarks) print_message(fmt::format("  {}\n", remark));
    untranslated += job.untranslated;
  }
  if (untranslated == 0) return;
  throw DataError(fmt::format("{} {} not translated. A job that lists one refuses to run until it is mended.",
                              untranslated, untranslated == 1 ? "part was" : "parts were"));
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Turn a Talend job into job files and a list of steps",
          .footer = kImportFooter,
          .flags = {{"ITEM", "FILE", "The Talend job's .item file"},
                    {"--output", "DIR", "The folder for the job files; by default this one", Arity::one, "-o"}},
          .run = import_jobs};
}

}  // namespace tenon
