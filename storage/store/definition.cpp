#include "storage/store/definition.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <tuple>

#include "core/base/names.hpp"
#include "core/expr/lexer.hpp"
#include "storage/file/format.hpp"
#include "storage/source/hive.hpp"

namespace tenon {
namespace {

constexpr std::string_view kProbes = "_probes";  // no job's table can have this name

StoreColumn reading_of(const Mapping& mapping, const BoundLookup& lookup, Slot slot, bool as_float) {
  const SlotInfo& info = mapping.slots[slot];
  return {lookup.source.schema.names[info.column], needs_checking(info.type) ? to_string(info.type) : "", as_float};
}

/// The type of a probe that makes a column be read as it is.
Type probe_type(const StoreColumn& column) {
  if (column.as_float) return {.kind = Kind::floating};
  return column.type.empty() ? Type{.declared = false} : parse_type(column.type);
}

Mapping bind_to_probes(const Schema& schema, const LookupSpec& spec, std::vector<Type> probe_types) {
  Job job{.main = {.name = std::string(kProbes)}};
  LookupSpec& lookup = job.lookups.emplace_back(spec);
  Schema probes{.types = std::move(probe_types)};
  const auto next_probe = [&] {
    return fmt::format("{}.{}", kProbes, probes.names.emplace_back(fmt::format("probe{}", probes.size())));
  };
  for (auto& [column, expression] : lookup.key) expression = next_probe();
  for (auto& [column, expression] : lookup.prefix) expression = next_probe();
  if (lookup.range) lookup.range->at = next_probe();
  probes.types.resize(probes.size(), Type{.declared = false});
  return bind_job(job, std::vector{probes, schema}, Value());
}

bool is_checked(const Manifest& manifest, const StoreColumn& reading) {
  return std::ranges::count(manifest.checked, StoreColumn{reading.name, reading.type}) != 0;
}

/// An untyped bound is read as the types that it is checked for, and gives the same points.
bool same_bound(const Manifest& manifest, const StoreColumn& stored, const StoreColumn& wanted) {
  return stored == wanted ||
         (stored.name == wanted.name && stored.type.empty() && is_time(manifest.domain) && !wanted.type.empty() &&
          is_time(parse_type(wanted.type).kind) && !parse_type(wanted.type).pattern && is_checked(manifest, wanted));
}

// The kernel's clock for file times ticks at least every 10 ms, and file systems with whole seconds every 2 s.
constexpr std::chrono::milliseconds kFineTick{20};
constexpr std::chrono::milliseconds kCoarseTick{2020};

class Digest {
 public:
  Digest() { XXH3_128bits_reset(&state_); }

  template <typename... Values>
  void add(const Values&... values) {
    (add_text(fmt::to_string(values)), ...);
  }

  [[nodiscard]] std::string finish() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  void add_text(const std::string& text) {
    const std::string sized = fmt::format("{}:{}", text.size(), text);
    XXH3_128bits_update(&state_, sized.data(), sized.size());
  }

  XXH3_state_t state_{};
};

void add_dialect(Digest& digest, const Dialect& dialect) {
  digest.add(dialect.delimiter.value_or('\0'), dialect.quote.value_or('\0'), dialect.skip.value_or(SIZE_MAX),
             dialect.header, dialect.encoding, dialect.names.size(), dialect.nulls.size());
  for (const std::string& name : dialect.names) digest.add(name);
  for (const std::string& null : dialect.nulls) digest.add(null);
  if (dialect.quote_is_set && dialect.quote == Dialect{}.quote) digest.add("quote");
  // These count only where they are set, so that a store from before they existed stays fresh.
  if (!dialect.long_delimiter.empty()) digest.add("delimiter", dialect.long_delimiter);
  if (dialect.escape) digest.add("escape", *dialect.escape);
  if (dialect.footer != 0) digest.add("footer", dialect.footer);
  for (const size_t width : dialect.widths) digest.add("width", width);
  if (!dialect.sheet.empty()) digest.add("sheet", dialect.sheet);
}

/// Adds the params that an expression may read. Returns false if it reads the time, and so is never the same twice.
bool add_params(Digest& digest, const Job& job, const std::string& expression) {
  const std::vector<Token> tokens = tokenize({expression, "where"});
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].is("now") && tokens[i + 1].is("(")) return false;
    if (const auto param = job.params.find(tokens[i].text); param != job.params.end()) {
      digest.add(param->second.text, param->second.type);
    }
  }
  return true;
}

}  // namespace

StoreLayout layout_of(const Mapping& mapping, const BoundLookup& lookup) {
  const auto column = [&](const Operand& operand) {
    return reading_of(mapping, lookup, operand.slot, operand.as_float);
  };
  StoreLayout layout{.compare = lookup.spec.compare, .nulls_match = lookup.spec.nulls_match};
  for (const Operand& part : lookup.row_key) layout.key.push_back(column(part));
  if (!lookup.range) return layout;
  if (lookup.range->from) layout.from = column(*lookup.range->from);
  if (lookup.range->to) layout.to = column(*lookup.range->to);
  layout.inclusive = lookup.range->through_text.has_value();
  return layout;
}

std::vector<StoreColumn> checks_of(const Mapping& mapping, const BoundLookup& lookup) {
  std::vector<StoreColumn> checks;
  for (const std::vector<Slot>* slots : {&lookup.source.typed, &lookup.source.adopted}) {
    for (const Slot slot : *slots) checks.push_back(reading_of(mapping, lookup, slot, false));
  }
  for (const AddedColumn& column : lookup.source.computed) {
    if (needs_checking(mapping.slots[column.slot].type))
      checks.push_back(reading_of(mapping, lookup, column.slot, false));
  }
  if (lookup.prefixed) checks.push_back({lookup.row_key.back().label, std::string(kPrefixCheck)});
  return checks;
}

Mapping bind_alone(const Schema& schema, const LookupSpec& lookup) {
  return bind_to_probes(schema,
                        {.source = lookup.source,
                         .key = lookup.key,
                         .range = lookup.range,
                         .compare = lookup.compare,
                         .nulls_match = lookup.nulls_match,
                         .skip_malformed = lookup.skip_malformed,
                         .prefix = lookup.prefix},
                        {});
}

Mapping bind_layout(const Schema& schema, const StoreLayout& layout, bool skip_malformed) {
  LookupSpec spec{.source = {.name = "store"},
                  .compare = layout.compare,
                  .nulls_match = layout.nulls_match,
                  .skip_malformed = skip_malformed};
  std::vector<Type> types;
  for (const StoreColumn& column : layout.key) {
    spec.key.emplace_back(column.name, "");
    types.push_back(probe_type(column));
  }
  if (layout.ranged()) {
    spec.range = {.from = layout.from.name, .to = layout.to.name, .inclusive = layout.inclusive};
    types.push_back(probe_type(layout.from.name.empty() ? layout.to : layout.from));
  }
  return bind_to_probes(schema, spec, std::move(types));
}

std::string explain_misfit(const Manifest& manifest, const Mapping& mapping, const BoundLookup& lookup, bool filtered) {
  const StoreLayout& stored = manifest.layout;
  const StoreLayout wanted = layout_of(mapping, lookup);
  const Dialect& dialect = lookup.spec.source.dialect;
  if (lookup.source.where && !filtered) return "its `where` must be tested on every row, as a `condition` need not be";
  if (!lookup.source.computed.empty() && !filtered) return "its `computed` columns must be made for every row";
  if ((!dialect.zone.empty() && dialect.zone != manifest.zone) ||
      (dialect.decimal_mark != '.' && dialect.decimal_mark != manifest.decimal_mark) ||
      (dialect.thousands_mark && dialect.thousands_mark != manifest.thousands_mark)) {
    return "the store has another `zone`, `decimal_mark` or `thousands_mark`";
  }
  if (std::tie(stored.key, stored.compare, stored.nulls_match) !=
      std::tie(wanted.key, wanted.compare, wanted.nulls_match)) {
    return "the store's key has other columns, types, `compare` or `nulls_match`";
  }
  if (wanted.ranged() && !(stored.inclusive == wanted.inclusive && same_bound(manifest, stored.from, wanted.from) &&
                           same_bound(manifest, stored.to, wanted.to))) {
    return "the store's range has other columns or types";
  }
  for (const StoreColumn& check : checks_of(mapping, lookup)) {
    if (!is_checked(manifest, check)) {
      return fmt::format("the store was not built with {} as {}", quote(check.name), check.type);
    }
  }
  return {};
}

std::string digest_source(const Job& job, const Mapping& mapping, const BoundLookup& lookup,
                          std::span<const Part> parts) {
  const SourceSpec& source = lookup.spec.source;
  Digest digest;
  for (const Part& part : parts) {
    struct stat file {};
    if (::stat(part.path().c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
    digest.add(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
               file.st_ctim.tv_nsec);
    for (const auto& [key, value] : partitions_of(part)) digest.add(key, value.has_value(), value.value_or(""));
  }

  // The flag is as every store of format 1 has it in its digest. One that has been merged into must go on matching.
  const bool parquet = !parts.empty() && format_of(parts.front().name, source.format).format == Format::parquet;
  Manifest definition{
      .keeps_empty_text = parquet, .layout = layout_of(mapping, lookup), .checked = checks_of(mapping, lookup)};
  definition.set_schema(lookup.source.schema, source.dialect);
  digest.add(encode_manifest(definition), static_cast<int>(source.format), job.lookups[lookup.table - 1].skip_malformed,
             source.where);
  add_dialect(digest, source.dialect);
  if (!add_params(digest, job, source.where)) return {};
  for (const auto& [name, expression] : source.computed) {
    digest.add(expression);
    if (!add_params(digest, job, expression)) return {};
  }
  return digest.finish();
}

void wait_for_next_tick(std::span<const Part> parts) {
  using std::chrono::nanoseconds;
  const nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  nanoseconds wait{0};
  for (const Part& part : parts) {
    struct stat file {};
    if (::stat(part.path().c_str(), &file) != 0) continue;
    const nanoseconds tick = file.st_ctim.tv_nsec == 0 ? kCoarseTick : kFineTick;
    const nanoseconds age = now - std::chrono::seconds(file.st_ctim.tv_sec) - nanoseconds(file.st_ctim.tv_nsec);
    wait = std::max(wait, std::min(tick - age, tick));
  }
  std::this_thread::sleep_for(wait);
}

}  // namespace tenon
