#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/flags/source_flags.hpp"
#include "cli/output/terminal.hpp"
#include "core/base/names.hpp"
#include "core/job/words.hpp"
#include "parallel/store/stores.hpp"
#include "tenon/error.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

constexpr std::string_view kSource = "source";

constexpr const char* kBuildFooter =
    R"(It does nothing where STORE already holds this source, read in this way. A job reads
just the pages that it needs if its lookup has the same key, range and types.

Examples:
  tenon store build customers.csv customers.store --key id
  tenon store build prices.csv prices.store --key sku --from valid_from --until valid_to
  tenon join orders.csv customers.store --key customer_id=id
)";

std::string describe(const StoreColumn& column) {
  return column.type.empty() ? quote(column.name) : fmt::format("{} {}", quote(column.name), column.type);
}

std::string describe(const std::vector<StoreColumn>& columns) {
  std::vector<std::string> texts;
  texts.reserve(columns.size());
  for (const StoreColumn& column : columns) texts.push_back(describe(column));
  return columns.empty() ? "none" : listed(texts);
}

std::string describe_range(const StoreLayout& layout) {
  std::vector<std::string> bounds;
  if (!layout.from.name.empty()) bounds.push_back("from " + describe(layout.from));
  if (!layout.to.name.empty()) bounds.push_back((layout.inclusive ? "through " : "until ") + describe(layout.to));
  return bounds.empty() ? "none" : listed(bounds);
}

uint64_t bytes_on_disk(const Manifest& manifest) {
  uint64_t bytes = manifest.dictionary.size();
  for (const Manifest::StoredFile& file : manifest.files) bytes += file.size;
  return bytes;
}

std::string summary(const Store& store) {
  const Manifest& manifest = store.manifest();
  return fmt::format("{}: {} in {}", store.folder().string(), counted(manifest.rows, "row"),
                     show_bytes(bytes_on_disk(manifest)));
}

Job store_job(const Arguments& arguments) {
  Job job;
  LookupSpec& lookup = job.lookups.emplace_back();
  lookup.source = read_source(arguments, kSource, "SOURCE");
  lookup.source.store = arguments.text("STORE");
  lookup.range = read_bound_flags(arguments);
  TypeTarget target{&lookup.source};
  if (lookup.range) target.named_columns = {lookup.range->from, lookup.range->to};
  for (const Setting& key : arguments.list("--key")) {
    lookup.key.emplace_back(key.text, "");
    target.named_columns.push_back(key.text);
  }
  if (arguments.has("--prefix")) lookup.prefix = {{target.named_columns.emplace_back(arguments.text("--prefix")), ""}};
  lookup.source.computed = read_computed(arguments, "--computed");
  if (lookup.key.empty() && lookup.prefix.empty() && !lookup.range)
    throw JobError("say how rows are found with --key, --from or --until");
  read_row_flags(arguments, lookup);
  read_type_flags(arguments, job, std::array{target});
  return job;
}

void build(const Arguments& arguments) {
  const Job job = store_job(arguments);
  std::shared_ptr<const Store> store;
  Ledger ledger;
  with_progress(arguments, false, ledger,
                [&](const RunOptions& options) { store = build_store(job, options, ledger); });
  const uint64_t malformed = store->manifest().malformed;
  const std::string skipped = malformed == 0 ? "" : fmt::format(", and {} malformed", show_count(malformed));
  if (!arguments.has("--quiet")) print_message(fmt::format("{}{}\n", summary(*store), skipped));
}

void info(const Arguments& arguments) {
  const std::shared_ptr<const Store> store = Store::open(arguments.text("STORE"));
  const Manifest& manifest = store->manifest();
  const StoreLayout& layout = manifest.layout;
  std::vector<std::string> sources;
  sources.reserve(manifest.origins.size());
  for (const Manifest::Origin& origin : manifest.origins) sources.push_back(quote(origin.name));
  if (manifest.merged) sources.pop_back();  // the merged rows' own
  const Pairs lines{
      {"format", std::to_string(kStoreFormat)},
      {"generation", std::to_string(store->generation().number)},
      {"rows", std::to_string(manifest.rows)},
      {"size", fmt::format("{} ({} as text)", show_bytes(bytes_on_disk(manifest)), show_bytes(manifest.text_bytes))},
      {"columns", describe(manifest.columns)},
      {"key", describe(layout.key)},
      {"prefix", std::ranges::count(manifest.checked, kPrefixCheck, &StoreColumn::type) != 0
                     ? quote(layout.key.back().name)
                     : "none"},
      {"compare", std::string(to_string(layout.compare))},
      {"nulls match", layout.nulls_match ? "yes" : "no"},
      {"range", describe_range(layout)},
      {"built from", sources.empty() ? "no rows" : listed(sources)},
      {"merged into", manifest.merged ? "yes" : "no"}};
  std::string text;
  for (const auto& [name, value] : lines) text += fmt::format("{:<13}{}\n", name + ':', value);
  print_result(printable(text));
}

void verify(const Arguments& arguments) {
  std::shared_ptr<const Store> store;
  Ledger ledger;
  with_progress(arguments, false, ledger,
                [&](const RunOptions& options) { store = verify_store(arguments.text("STORE"), options, ledger); });
  if (!arguments.has("--quiet")) print_message(summary(*store) + ", all sound\n");
}

Command with_shared_flags(Command command) {
  add_shared_flags(command.flags);
  return command;
}

Flag store_flag() { return {"STORE", "DIR", "The store's folder"}; }

}  // namespace

Command store_build_command() {
  Command command{.name = "store build",
                  .summary = "Build a store from a file",
                  .footer = kBuildFooter,
                  .flags = {{"SOURCE", "FILE", "The rows to keep; - for standard input"},
                            store_flag(),
                            {"--key", "COLUMN", "A column of the key; may be repeated", Arity::many, "-k"},
                            {"--prefix", "COLUMN", "A column of prefixes, or with the type cidr of networks"},
                            {"--from", "COLUMN", "Where a row's range starts, or its time for next and nearest"},
                            {"--until", "COLUMN", "Where it ends, exclusive"},
                            {"--through", "COLUMN", "Where it ends, inclusive"},
                            {"--compare", "HOW", "How text keys compare: standard, exact or ignore_case"},
                            {"--nulls-match", "", "Let a null key match a null key", Arity::toggle},
                            {"--type", "COLUMN=TYPE", "The type of a column; may be repeated", Arity::many},
                            {"--computed", "NAME=EXPR", "A further column to keep; may be repeated", Arity::many},
                            {"--skip-malformed", "", "Count and leave out bad rows", Arity::toggle}},
                  .run = build};
  add_dialect_flags(command.flags, std::array{kSource});
  return with_shared_flags(std::move(command));
}

Command store_info_command() {
  return with_shared_flags({.name = "store info",
                            .summary = "Describe a store",
                            .footer = "Example:\n  tenon store info customers.store\n",
                            .flags = {store_flag()},
                            .run = info});
}

Command store_verify_command() {
  return with_shared_flags({.name = "store verify",
                            .summary = "Check every byte of a store",
                            .footer = "Example:\n  tenon store verify customers.store\n",
                            .flags = {store_flag()},
                            .run = verify});
}

}  // namespace tenon
