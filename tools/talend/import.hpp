#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/talend/item.hpp"

namespace tenon::talend {

/// A job file, or a list of steps.
struct ImportedFile {
  std::string name;  ///< With no folder, and different from that of any other file of the import.
  std::string toml;
  std::vector<std::string> remarks;  ///< One line each. The file starts with the same, as comments.
  size_t untranslated = 0;           ///< Unless this is 0, the file refuses to run.
};

/// Gives the job that a tRunJob calls, with one set of its context. `version` is empty for the latest. Throws JobError.
using FindJob = std::function<Item(const std::string& name, const std::string& version, const std::string& context)>;

/// Talend ends a job's file name with its version, as in `orders_0.1`.
struct JobName {
  /// Takes the name of an .item file, without its folder or extension.
  explicit JobName(const std::string& stem);

  std::string job;
  int major_version = 0;
  int minor_version = 0;
};

/// Gives a job for each tMap, or for what does the work of one, and last the list of steps that is the whole job.
[[nodiscard]] std::vector<ImportedFile> import_item(Item item, const std::string& name, const FindJob& find_job);

}  // namespace tenon::talend
