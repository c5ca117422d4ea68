#include "parallel/planner.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/join/probes.hpp"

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

/// Ends the pass.
struct TooMuch : std::exception {};

struct Collection {
  const BoundLookup& lookup;
  Kind domain;
  WantedKeys& wanted;
  uint64_t bytes_left;
};

class KeyWorker final : public FlowWorker {
 public:
  KeyWorker(Setup setup, Collection& collection)
      : FlowWorker(std::move(setup)), collection_(collection), reader_(collection.lookup, collection.domain) {}

  void start(Chunk& chunk) override {
    if (chunk.rows.text.size() > collection_.bytes_left) throw TooMuch();
    collection_.bytes_left -= chunk.rows.text.size();
    FlowWorker::start(chunk);
  }

  void commit(bool /*last*/, Deferred& /*deferred*/) override {
    if (!collection_.wanted.add(entries_)) throw TooMuch();
    entries_.clear();
  }

 private:
  void consume(Batch& batch) override {
    reader_.read(batch);
    const Probes& probes = reader_.probes();
    for (size_t probe = 0; probe < probes.size(); ++probe) {
      entries_.push_back({short_hash(probes.keys[probe]), probes.ats.empty() ? 0 : probes.ats[probe].major});
    }
  }

  [[nodiscard]] size_t pending_bytes() const override { return entries_.size() * sizeof(WantedKeys::Entry); }

  Collection& collection_;
  ProbeReader reader_;
  std::vector<WantedKeys::Entry> entries_;
};

/// The most text that the main flow may have for the plan to pay; 0 where it cannot.
uint64_t most_main_bytes(Plan plan, std::optional<uint64_t> lookup_bytes, Threshold threshold) {
  if (plan == Plan::direct) return UINT64_MAX;
  if (plan != Plan::automatic || lookup_bytes.value_or(0) < threshold.least_bytes) return 0;
  return lookup_bytes.value_or(0) / threshold.ratio;
}

}  // namespace

std::shared_ptr<const WantedKeys> plan_direct(Execution& execution, size_t lookup, std::optional<uint64_t> lookup_bytes,
                                              bool indexed) {
  Context& context = execution.context;
  BoundLookup probing = execution.mapping.lookups[lookup];
  // Under a condition, an as-of lookup may fall back on a row that started any time before.
  const bool timed = indexed && probing.range && !(probing.as_of() && probing.condition);
  const uint64_t most = most_main_bytes(probing.spec.plan, lookup_bytes, indexed ? kForStores : kForFiles);
  const bool narrows = timed || !probing.row_key.empty() || probing.spec.plan == Plan::direct;
  if (most == 0 || !narrows || execution.feeds[kMainTable]->reader().size_hint().value_or(0) > most) return nullptr;

  if (!timed) probing.range.reset();
  probing.context.clear();
  context.begin_phase(fmt::format("collect keys for {}", quote(probing.source.name)));
  auto wanted = std::make_shared<WantedKeys>(context.budget.spare() / 4, timed);
  Collection collection{probing, execution.states[lookup].domain, *wanted, most};
  try {
    pass_through(execution, lookups_before(execution.mapping, lookup),
                 [&](FlowWorker::Setup setup) { return std::make_unique<KeyWorker>(std::move(setup), collection); });
  } catch (const TooMuch&) {
    return nullptr;
  }
  wanted->seal();
  return wanted;
}

}  // namespace tenon
