#include "cli/flags/run_flags.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <array>

#include "cli/output/terminal.hpp"
#include "core/base/bytes.hpp"
#include "core/base/names.hpp"
#include "core/base/secrets.hpp"
#include "parallel/runtime/budget.hpp"
#include "parallel/runtime/process.hpp"
#include "storage/file/file.hpp"
#include "storage/file/job_text.hpp"
#include "tenon/job_file.hpp"

namespace tenon {
namespace {

constexpr uint64_t kMostThreads = 1024;  // more is a slip of the hand, and each would cost a stack
constexpr double kGiB = 1024.0 * kMiB;
constexpr double kTiB = 1024.0 * kGiB;
// Above any machine, yet below the least cap if that were given in bytes and read as MiB.
constexpr double kLargestSize = 32 * kTiB;

struct Unit {
  std::string_view name;
  double bytes;
};

constexpr Unit kUnits[] = {{"", kMiB},  {"B", 1},      {"K", kKiB},   {"KiB", kKiB}, {"KB", 1e3},
                           {"M", kMiB}, {"MiB", kMiB}, {"MB", 1e6},   {"G", kGiB},   {"GiB", kGiB},
                           {"GB", 1e9}, {"T", kTiB},   {"TiB", kTiB}, {"TB", 1e12}};

constexpr size_t kLargestSplit = 32 * kMiB;  // anything longer is a data file given by mistake

std::string read_split(const Setting& flag) {
  const FileStamp stamp = stamp_of(flag.text).value_or(FileStamp());
  if (!stamp.regular || stamp.size == 0 || stamp.size > kLargestSplit) {
    throw flag.error(fmt::format("{} is not a file that holds what tenon split printed", quote(flag.text)));
  }
  std::string text(stamp.size, '\0');
  File::open(flag.text).read(text);
  return text;
}

std::optional<Shard> read_shard(const Arguments& arguments) {
  const Setting* const flag = arguments.find("--shard");
  const Setting* const split = arguments.find("--split");
  if (flag == nullptr && split != nullptr) throw split->error("say which shard to run, with --shard I/N");
  if (flag == nullptr) return std::nullopt;

  const size_t slash = flag->text.find('/');
  if (slash == std::string::npos) throw flag->error("expected I/N, such as 1/8, not " + quote(flag->text));
  const auto count_in = [&](std::string text) {
    return Setting{.place = flag->place, .text = std::move(text)}.as_count();
  };
  return Shard{.number = count_in(flag->text.substr(0, slash)),
               .count = count_in(flag->text.substr(slash + 1)),
               .split = split == nullptr ? "" : read_split(*split)};
}

// A job that is one long list takes over 100 times its size while it is parsed.
constexpr size_t kCapPerJobByte = 256;

}  // namespace

void add_shared_flags(std::vector<Flag>& flags) {
  const Flag shared[] = {
      {"--memory", "SIZE", "Cap for the whole process, such as 512MiB; by default a quarter of the machine"},
      {"--threads", "N", "By default, one for each core"},
      {"--temp", "DIR", "Folder for scratch files"},
      {"--now", "TIME", "What now() gives; by default the start of the run"},
      {"--quiet", "", "Print no progress and no ledger", Arity::toggle, "-q"},
  };
  for (const Flag& flag : shared) flags.emplace_back(flag).group = "Shared by all commands";
}

size_t parse_size(std::string_view text) {
  std::vector<std::string> units;
  for (const Unit& unit : kUnits) units.emplace_back(unit.name);

  double amount = 0;
  const auto [stop, fault] = fast_float::from_chars(text.data(), text.data() + text.size(), amount);
  const std::optional<size_t> unit = find_name(text.substr(static_cast<size_t>(stop - text.data())), units);
  const double bytes = fault == std::errc{} && unit ? amount * kUnits[*unit].bytes : 0;
  const bool plausible = bytes >= 1 && bytes <= kLargestSize;
  if (!plausible) throw JobError("expected a size such as 512MiB or 4GiB, not " + quote(text));
  return static_cast<size_t>(bytes);
}

RunOptions read_run_options(const Arguments& arguments) {
  RunOptions options{.temp = arguments.text("--temp"), .now = arguments.text("--now"), .shard = read_shard(arguments)};
  if (const Setting* memory = arguments.find("--memory")) options.memory = memory->parsed_by(parse_size);
  if (const Setting* threads = arguments.find("--threads")) {
    options.threads = threads->as_count();
    if (options.threads == 0 || options.threads > kMostThreads) {
      throw threads->error(fmt::format("expected 1 to {}, not {}", kMostThreads, options.threads));
    }
    allow_threads(options.threads);
  }
  return options;
}

void add_shard_flags(std::vector<Flag>& flags) {
  flags.push_back(
      {"--shard", "I/N", "Run only share I of N of the main flow, from 1, and write a part of each output"});
  flags.push_back({"--split", "FILE", "For --shard: what tenon split printed"});
}

void add_job_file_flags(std::vector<Flag>& flags) {
  flags.push_back({"JOB", "FILE", "The job, in TOML"});
  flags.push_back({"--set", "NAME=VALUE", "Override or add a param; may be repeated", Arity::many});
}

StepList read_job_file(const Arguments& arguments) {
  return read_job_file_under(read_run_options(arguments), arguments);
}

StepList read_job_file_under(const RunOptions& options, const Arguments& arguments) {
  JobContext context{.file = arguments.text("JOB"), .environment = process_environment};
  for (const Setting& param : arguments.list("--set")) {
    context.params.push_back(split_assignment(param, "NAME=VALUE"));
    // An address with options has an `=` of its own, and the names of params are shown.
    if (looks_secret({}, context.params.back().first)) throw param.error("expected NAME= before the address");
  }
  size_t bytes = 0;
  const auto read_text = [&](const std::string& path) {
    std::string text = read_job_text(path);
    bytes += text.size();
    if (const Budget budget(options); bytes > budget.cap() / kCapPerJobByte) budget.refuse("a job file of this size");
    return text;
  };
  std::vector<std::string> warnings;
  StepList list = parse_steps(context, read_text, warnings);
  for (const std::string& warning : warnings) print_warning(warning);
  return list;
}

}  // namespace tenon
