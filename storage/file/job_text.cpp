#include "storage/file/job_text.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/base/bytes.hpp"
#include "core/steps/steps.hpp"
#include "tenon/error.hpp"
#include "tenon/job_file.hpp"

namespace tenon {
namespace {

constexpr size_t kLargestJob = 4 * kMiB;  // anything longer is a data file given by mistake

}  // namespace

std::string read_job_text(const std::string& path, size_t largest, std::string_view remedy) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char byte = 0; text.size() <= largest && file.get(byte);) text += byte;
  if (text.size() > largest) throw JobError(fmt::format("{} is too large for a job. {}", path, remedy));
  if (file.eof()) return text;
  const int cause = errno;
  const std::string message = fmt::format("cannot read the job {}: {}", path, std::strerror(cause));
  if (cause == EIO || cause == EMFILE || cause == ENFILE || cause == ENOMEM) throw SystemError(message);
  throw JobError(message);
}

std::string read_job_text(const std::string& path) {
  return read_job_text(path, kLargestJob, "To join two files, use tenon join.");
}

std::optional<std::string> process_environment(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

Job load_job(const std::filesystem::path& file, const Pairs& params) {
  return parse_job(read_job_text(file), {.file = file, .params = params, .environment = process_environment});
}

StepList load_steps(const std::filesystem::path& file, const Pairs& params) {
  std::vector<std::string> unheard;
  const auto read_text = [](const std::string& path) { return read_job_text(path); };
  return parse_steps({.file = file, .params = params, .environment = process_environment}, read_text, unheard);
}

}  // namespace tenon
