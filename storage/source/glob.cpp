#include "storage/source/glob.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <climits>
#include <span>
#include <system_error>
#include <vector>

#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// The names between the slashes of a pattern or a path.
using Steps = std::span<const std::string>;

constexpr std::string_view kWildcards = "*?[";
constexpr std::string_view kAnyDepth = "**";
constexpr std::string_view kExcelLock = "~$";  // begins the name of a file that lies beside an open workbook

std::vector<std::string> steps_of(const fs::path& pattern) {
  std::vector<std::string> steps(pattern.begin(), pattern.end());
  const auto repeats = [](const std::string& a, const std::string& b) { return a == kAnyDepth && b == kAnyDepth; };
  steps.erase(std::unique(steps.begin(), steps.end(), repeats), steps.end());
  if (pattern.filename() == kAnyDepth) steps.emplace_back("*");
  return steps;
}

bool step_matches(const std::string& step, const std::string& name) {
  if (name.starts_with(kExcelLock) && !step.starts_with(kExcelLock)) return false;
  return ::fnmatch(step.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

using Visit = std::function<void(const std::string&)>;

void for_each_entry(const fs::path& folder, const std::function<void(const fs::directory_entry&)>& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder / ".", error); entry != fs::directory_iterator(); entry.increment(error)) {
    visit(*entry);
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
    throw SystemError(fmt::format("cannot list the files of {}: {}", (folder / "").string(), error.message()));
  }
}

void walk_data(const fs::path& folder, const fs::path& name, const Visit& visit) {
  for_each_entry(folder / name, [&](const fs::directory_entry& entry) {
    const fs::path found = name / entry.path().filename();
    // A loop of links ends as a file that cannot be opened.
    if (std::error_code ignored; entry.is_directory(ignored)) {
      if (is_data_path(found / "")) walk_data(folder, found, visit);
    } else if (is_data_path(found)) {
      visit(found.native());
    }
  });
}

void walk(const fs::path& folder, const fs::path& name, Steps steps, const Visit& visit) {
  const fs::path path = folder / name;
  std::error_code ignored;
  if (steps.empty()) {
    if (fs::exists(fs::symlink_status(path, ignored)) && !fs::is_directory(path, ignored)) visit(name.native());
    return;
  }
  const std::string& step = steps.front();
  const Steps rest = steps.subspan(1);
  // A plain name needs no listing. A path that is too long is listed all the same, which fails and ends the walk.
  const bool plain = !has_wildcards(step) && step.find('\\') == std::string::npos;
  if (plain && path.native().size() < PATH_MAX) return walk(folder, name / step, rest, visit);

  if (step == kAnyDepth) walk(folder, name, rest, visit);
  for_each_entry(path, [&](const fs::directory_entry& entry) {
    const fs::path found = entry.path().filename();
    if (!step_matches(step, found.native())) return;
    if (step != kAnyDepth) {
      walk(folder, name / found, rest, visit);
    } else if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) {
      walk(folder, name / found, steps, visit);
    }
  });
}

bool steps_match(Steps steps, Steps names) {
  if (steps.empty() || names.empty()) return steps.empty() && names.empty();
  const bool any_depth = steps.front() == kAnyDepth;
  if (any_depth && steps_match(steps.subspan(1), names)) return true;
  return step_matches(steps.front(), names.front()) && steps_match(steps.subspan(any_depth ? 0 : 1), names.subspan(1));
}

}  // namespace

bool has_wildcards(std::string_view text) { return text.find_first_of(kWildcards) != std::string_view::npos; }

std::string escape_wildcards(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (byte == '\\' || kWildcards.find(byte) != std::string_view::npos) escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

void expand_glob(const fs::path& pattern, const fs::path& folder,
                 const std::function<void(const std::string&)>& visit) {
  walk(folder.empty() ? "." : folder, {}, steps_of(pattern), visit);
}

void list_data_files(const fs::path& folder, const Visit& visit) { walk_data(folder, {}, visit); }

bool is_data_path(const fs::path& path) {
  const auto is_left_out = [](const fs::path& step) {
    const std::string& name = step.native();
    return name.starts_with('.') || name.starts_with(kExcelLock) ||
           (name.starts_with('_') && name.find('=') == std::string::npos);
  };
  return std::none_of(path.begin(), path.end(), is_left_out) && !path.filename().native().starts_with('_');
}

size_t fixed_bytes(const fs::path& pattern, const fs::path& match) {
  fs::path fixed;
  auto name = match.begin();
  for (auto step = pattern.begin(); !has_wildcards(step->native()); ++step) fixed /= *name++;
  return fixed.native().size();
}

bool glob_matches(const fs::path& pattern, const fs::path& path) {
  return steps_match(steps_of(pattern), std::vector<std::string>(path.begin(), path.end()));
}

}  // namespace tenon
