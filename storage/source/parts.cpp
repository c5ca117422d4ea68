#include "storage/source/parts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/base/names.hpp"
#include "core/job/placeholders.hpp"
#include "storage/file/file.hpp"
#include "storage/file/format.hpp"
#include "storage/file/publication.hpp"
#include "storage/source/glob.hpp"
#include "storage/source/hive.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// Beside its name, a part has its entry in the list, its stamp and layout in the reader, and its start in a pass.
constexpr size_t kPartBytes = 200;
// A path keeps each of its folders apart too.
constexpr size_t kPendingPathBytes = 1024;
// A list that takes more than this share of the cap leaves too little for the run.
constexpr size_t kListShare = 3;

/// The format of the table whose root is `folder`, or nothing.
std::string_view table_format(const fs::path& folder) {
  std::error_code absent;
  if (fs::is_directory(folder / "_delta_log", absent)) return "Delta";
  if (fs::is_directory(folder / ".hoodie", absent)) return "Hudi";
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "metadata", absent)) {
    if (entry.path().filename().native().find(".metadata.json") != std::string::npos) return "Iceberg";
  }
  return {};
}

void refuse_inside_table(const fs::path& folder, const SourceSpec& source) {
  const std::string table = table_around(folder);
  if (table.empty()) return;
  throw JobError(
      fmt::format("the `path` of {} is in {}, whose files also hold rows that were deleted or replaced. "
                  "Export the table to plain Parquet with a program that reads its log.",
                  source.name, table));
}

/// `folder` is that of a file, and so may be a partition.
void refuse_half_replaced(fs::path folder) {
  while (folder.filename().native().find('=') != std::string::npos) folder = folder.parent_path();
  if (!stamp_of(folder / kReplacingMark)) return;
  throw SystemError(
      fmt::format("a run is replacing the partitions of {}, or was killed while it did. Wait for it, or "
                  "run its job again.",
                  folder.string()));
}

/// A link that leads nowhere, or a folder that cannot be searched, is a fault and not an absence.
bool is_absent(const fs::path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type() == fs::file_type::not_found;
}

class PartFinder {
 public:
  PartFinder(const SourceSpec& source, const Job& job, size_t memory_cap, const Publication* earlier)
      : source_(source),
        folder_(std::make_shared<const fs::path>(job.folder)),
        memory_cap_(memory_cap),
        earlier_(earlier != nullptr && !earlier->empty() ? earlier : nullptr) {}

  [[nodiscard]] std::vector<Part> find() && {
    for (const std::string& path : source_.paths) {
      if (path == kStandardStream) {
        parts_.push_back({.name = path});
      } else if (is_folder(path)) {
        add_folder(path);
      } else if (has_wildcards(path) && !stamp_of(*folder_ / path) && !locate(path)) {
        add_matches(path);
      } else if (!source_.optional || locate(path) || !is_absent(*folder_ / path)) {
        add_file(path, Part::kNamedInFull);
      }
    }
    if (earlier_ != nullptr) std::ranges::for_each(parts_, [&](Part& part) { name_if_temporary(part); });
    if (source_.paths.empty()) throw JobError(fmt::format("{} names no file. Give it a `path`.", source_.name));
    parts_.shrink_to_fit();
    return std::move(parts_);
  }

 private:
  [[nodiscard]] std::optional<fs::path> locate(const std::string& name) const {
    return earlier_ != nullptr ? earlier_->locate(resolve_links(*folder_ / name)) : std::nullopt;
  }

  /// Gives `visit` the files that earlier steps wrote at any depth of a folder, relative to it.
  void list_pending(const fs::path& name, const Pending::Visit& visit) const {
    if (earlier_ == nullptr) return;
    const fs::path folder = resolve_links(*folder_ / name / ".");
    earlier_->list_files([&](const fs::path& file) {
      if (const fs::path below = path_below(folder, file); !below.empty() && below != ".") visit(below);
    });
  }

  [[nodiscard]] bool is_folder(const std::string& name) const {
    std::error_code absent;
    bool found = fs::is_directory(*folder_ / name, absent);
    if (!found) list_pending(name, [&](const fs::path& /*file*/) { found = true; });
    return found;
  }

  /// The folder for steps has another name on each run, which must not reach an output through `_file`.
  void name_if_temporary(Part& part) const {
    const fs::path below = earlier_->below_temp(part.name);
    if (!part.pending || below.empty()) return;
    std::string name = fs::path(kTempFolder) / below;
    if (part.partitions_at != Part::kNamedInFull) part.partitions_at += name.size() - part.name.size();
    part.name = std::move(name);
  }

  void add_folder(const fs::path& name) {
    refuse_inside_table(*folder_ / name, source_);
    const size_t first = parts_.size();
    const auto add = [&](const std::string& file) { add_file(name / file, name.native().size()); };
    list_data_files(*folder_ / name, add);
    list_pending(name, [&](const fs::path& file) {
      if (is_data_path(file)) add(file);
    });
    if (parts_.size() == first && !source_.optional) {
      throw JobError(fmt::format("the folder {} holds no data file. Check the `path` of {}, or set `optional = true`.",
                                 name.string(), source_.name));
    }
    settle_from(first);
  }

  void add_file(const std::string& name, size_t partitions_at) {
    const std::optional<fs::path> pending = locate(name);
    if (pending && pending->empty() && partitions_at != Part::kNamedInFull) return;  // its partition is replaced
    Part& part = parts_.emplace_back(Part{.name = name, .folder = folder_, .partitions_at = partitions_at});
    if (pending) part.pending = std::make_shared<const fs::path>(*pending);
    if (::access(part.path().c_str(), R_OK) != 0) {
      const std::string cause = std::generic_category().message(errno);
      throw JobError(
          fmt::format("cannot open {}: {}. Check the `path` of {}.", part.named_path().string(), cause, source_.name));
    }
    bytes_ += list_bytes({&part, 1});
    if (bytes_ <= memory_cap_ / kListShare) return;
    throw SystemError(fmt::format("the memory cap of {}MiB is too small for the {} or more files of {}; raise --memory",
                                  memory_cap_ / kMiB, parts_.size(), source_.name));
  }

  void add_matches(const std::string& pattern) {
    for (const fs::path& step : fs::path(pattern)) {
      if (step == "**" || step.native().find("**") == std::string::npos) continue;
      throw JobError(
          fmt::format(R"(the `path` of {} has {}. Write "**/" for every depth of folders, as in "**/*.csv", )"
                      R"(or one "*" for part of a name.)",
                      source_.name, quote(step.native())));
    }
    const size_t first = parts_.size();
    const auto add = [&](const std::string& name) { add_file(name, fixed_bytes(pattern, name)); };
    expand_glob(pattern, *folder_, add);
    fs::path fixed = pattern;
    while (has_wildcards(fixed.native())) fixed = fixed.parent_path();
    list_pending(fixed, [&](const fs::path& file) {
      if (glob_matches(pattern, fixed / file)) add(fixed / file);
    });
    if (parts_.size() == first && !source_.optional) {
      throw JobError(fmt::format("no file matches {}. Check the `path` of {}, or set `optional = true`.",
                                 (*folder_ / pattern).string(), source_.name));
    }
    settle_from(first);
  }

  /// Puts what one path has found in order, and checks its folders.
  void settle_from(size_t first) {
    const auto begin = parts_.begin() + static_cast<ptrdiff_t>(first);
    std::ranges::sort(begin, parts_.end(), {}, &Part::name);
    const auto same = [](const Part& a, const Part& b) { return a.name == b.name; };
    parts_.erase(std::unique(begin, parts_.end(), same), parts_.end());

    std::optional<fs::path> checked;
    std::optional<fs::path> checked_for_table;
    for (const Part& part : std::span(parts_).subspan(first)) {
      const fs::path folder = part.named_path().parent_path();
      if (std::exchange(checked, folder) != folder) refuse_half_replaced(folder);
      if (format_of(part.name, source_.format).format != Format::parquet) continue;
      if (std::exchange(checked_for_table, folder) != folder) refuse_inside_table(folder, source_);
    }
  }

  const SourceSpec& source_;
  std::shared_ptr<const fs::path> folder_;
  size_t memory_cap_;
  const Publication* earlier_;  // null where no step has written anything
  std::vector<Part> parts_;
  size_t bytes_ = 0;
};

}  // namespace

std::vector<Part> find_parts(const SourceSpec& source, const Job& job, size_t memory_cap, const Publication* earlier) {
  return PartFinder(source, job, memory_cap, earlier).find();
}

std::string table_around(const fs::path& folder) {
  std::error_code absent;
  for (fs::path root = fs::weakly_canonical(folder / ".", absent); root.has_relative_path();
       root = root.parent_path()) {
    const std::string_view format = table_format(root);
    if (!format.empty()) return fmt::format("the {} table {}", format, root.string());
  }
  return {};
}

size_t list_bytes(std::span<const Part> parts) {
  size_t bytes = 0;
  for (const Part& part : parts) bytes += kPartBytes + part.name.size() + (part.pending ? kPendingPathBytes : 0);
  return bytes;
}

bool would_name(const SourceSpec& source, const Job& job, const std::string& file) {
  const fs::path folder = fs::absolute(job.folder / ".");
  return std::ranges::any_of(source.paths, [&](const std::string& path) {
    const fs::path pattern = escape_wildcards(folder.native()) / fs::path(path);
    return glob_matches(pattern.lexically_normal(), (folder / file).lexically_normal());
  });
}

bool is_in_folder_of(const SourceSpec& source, const Job& job, const fs::path& file) {
  return std::ranges::any_of(source.paths, [&](const std::string& path) {
    std::error_code absent;
    if (path == kStandardStream || !fs::is_directory(job.folder / path, absent)) return false;
    const fs::path below = file.lexically_relative(fs::canonical(job.folder / path, absent));
    return below == "." || is_data_path(below);
  });
}

File open_part(const Part& part) {
  if (!part.pending) return part.folder ? File::open(part.path()) : File::standard_input();
  std::optional<File> file = File::try_open(*part.pending, O_RDONLY, part.name);
  if (!file) throw_system_error("open", part.name);
  return std::move(*file);
}

std::string describe(const Part& part) { return part.name == kStandardStream ? "standard input" : part.name; }

}  // namespace tenon
