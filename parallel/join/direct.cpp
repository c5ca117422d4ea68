#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/flow/sieve.hpp"
#include "core/join/probes.hpp"
#include "parallel/join/prepare.hpp"

namespace tenon {
namespace {

/// When the pass that collects keys is likely to cost less than it saves.
struct Threshold {
  uint64_t least_bytes;  ///< A smaller lookup is loaded in less time than a pass takes to start.
  uint64_t ratio;        ///< How many times the main flow's size the lookup must be.
};

// An unwanted row of a store costs nothing, and a wanted one about what its page would have cost anyway.
constexpr Threshold kForStores{256 * kKiB, 2};
// A file is parsed whole either way, so only the copying, indexing and spilling of its rows are saved.
constexpr Threshold kForFiles{16 * kMiB, 8};

/// What one chunk of the main flow asks of the lookup.
struct Asked {
  ProbeReader reader;
  std::optional<PrefixCutter> cutter{};
  bool for_sieve = false;
  std::vector<WantedKeys::Entry> entries{};

  void add(Batch& batch, Position /*first*/) {
    reader.read(batch);
    const Probes& probes = cutter ? cutter->cut(reader.probes(), reader.rows(), batch) : reader.probes();
    for (size_t probe = 0; probe < probes.size(); ++probe) {
      int64_t at = probes.ats.empty() ? 0 : probes.ats[probe].major;
      if (for_sieve) at = reader.first_key_part().point(reader.rows()[probe]).major;
      entries.push_back({short_hash(probes.keys[probe]), at});
    }
  }
  [[nodiscard]] size_t memory_bytes() const { return entries.size() * sizeof(WantedKeys::Entry); }
};

/// The most text that the main flow may have for the plan to pay; 0 where it cannot.
uint64_t most_main_bytes(Plan plan, std::optional<uint64_t> lookup_bytes, Threshold threshold) {
  if (plan == Plan::direct) return UINT64_MAX;
  if (plan != Plan::automatic || lookup_bytes.value_or(0) < threshold.least_bytes) return 0;
  return lookup_bytes.value_or(0) / threshold.ratio;
}

}  // namespace

DirectPlan plan_direct(Execution& execution, size_t lookup, std::optional<uint64_t> lookup_bytes, Narrowed narrowed,
                       Lease& lease) {
  Engine& engine = execution.engine;
  const bool indexed = narrowed == Narrowed::by_seeking;
  BoundLookup probing = execution.mapping.lookups[lookup];
  // Under a condition, an as-of lookup may fall back on a row that started any time before. And a store knows
  // only which pages hold the rows that have started by a time, not those that come next.
  const bool timed = indexed && probing.looks(AsOf::from) && !(probing.as_of() && probing.condition);
  const uint64_t most = most_main_bytes(probing.spec.plan, lookup_bytes, indexed ? kForStores : kForFiles);
  const bool narrows = timed || !probing.row_key.empty() || probing.spec.plan == Plan::direct;
  if (most == 0 || !narrows || execution.main->reader().size_hint().value_or(0) > most) return {};

  const bool sieves = !indexed && execution.purpose == Purpose::run && can_sieve_keys(probing);
  if (!timed) probing.range.reset();
  probing.context.clear();
  engine.begin_phase(fmt::format("collect keys for {}", quote(probing.source.name)));
  auto wanted = std::make_shared<WantedKeys>(engine.budget.for_main_keys(), timed);
  uint64_t main_bytes = 0;
  std::atomic<bool> too_much = false;
  const auto measure = [&](Asked& /*asked*/, const Chunk& chunk) {
    main_bytes += chunk.bytes();
    if (main_bytes > most) too_much = true;
    return !too_much;
  };
  const auto add = [&](Asked& asked, Deferred& /*deferred*/) {
    if (!wanted->add(asked.entries)) too_much = true;
    asked.entries.clear();
  };
  const auto make = [&] {
    Asked asked{.reader = ProbeReader(probing, execution.lookups[lookup].state.domain), .for_sieve = sieves};
    if (probing.prefixed) asked.cutter.emplace(execution.mapping, probing, nullptr);
    return asked;
  };
  scan_joined<Asked>(
      execution, {.through = execution.lookups_before(lookup), .until = [&] { return too_much.load(); }},
      {.make = make, .start = measure, .each = &Asked::add, .pending = &Asked::memory_bytes, .commit = add});
  if (too_much) return {};
  wanted->seal();
  lease.add(wanted->memory_bytes() * (sieves ? 2 : 1), "the keys of the main flow");
  const Mapping& mapping = execution.mapping;
  if (sieves) execution.lookups[lookup].feed->sieve_by(key_sieve(mapping, mapping.lookups[lookup], *wanted));
  return {wanted, narrowed};
}

}  // namespace tenon
