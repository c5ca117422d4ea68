#include "parallel/lookup_preparation.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "parallel/footprint.hpp"
#include "parallel/lookup_loader.hpp"
#include "parallel/planner.hpp"
#include "parallel/spilled_lookup.hpp"
#include "parallel/stores.hpp"
#include "storage/store/definition.hpp"
#include "storage/store/store_reader.hpp"

namespace tenon {
namespace {

// Reading less than this whole takes no time that is worth a warning.
constexpr uint64_t kNoticeableBytes = 16 * kMiB;

class Preparation {
 public:
  Preparation(Execution& execution, size_t index)
      : execution_(execution),
        context_(execution.context),
        index_(index),
        lookup_(execution.mapping.lookups[index]),
        feed_(execution.feeds[lookup_.table]),
        state_(execution.states[index]),
        ledger_(context_.ledger.lookups[index]) {
    state_.domain = lookup_.range ? lookup_.range->domain : Kind::null;
  }

  void prepare(const Job& job, std::shared_ptr<const Store> store) {
    const auto* const stored = dynamic_cast<const StoreReader*>(&feed_->reader());
    const SourceSpec& source = lookup_.spec.source;
    const bool keeps = is_kept_as_store(source);
    if (keeps || store) {
      if (!store) store = keep_store(context_, job, execution_.mapping, lookup_, *feed_);
      load_store(store, !store->manifest().merged);
      count_dropped_rows(store->manifest());
    } else if (stored != nullptr) {
      load_store(std::shared_ptr(stored->store()), false);
    } else {
      load_filtered();
    }

    if (rows_->holds()) {
      execution_.resident_rows[index_] = std::move(rows_);
    } else {
      execution_.answers[index_] = answer_spilled(execution_, index_, *rows_);
    }
  }

 private:
  void read(const std::shared_ptr<const Store>& store, const std::shared_ptr<const WantedKeys>& wanted) {
    feed_ = std::make_unique<Feed>(
        context_, std::make_unique<StoreReader>(store, lookup_.source.schema, wanted, context_.read_limits()));
  }

  void load(const WantedKeys* wanted, const WantedKeys* filter) {
    Lease meanwhile(context_.budget);
    if (wanted != nullptr) meanwhile.add(wanted->memory_bytes(), "the keys of the main flow");
    rows_ = load_lookup(context_, execution_.mapping, index_, *feed_, filter, state_, execution_.lease);
    if (wanted != nullptr) ledger_.plan = Plan::direct;
  }

  void load_filtered() {
    const auto wanted = plan_direct(execution_, index_, feed_->reader().size_hint(), false);
    load(wanted.get(), wanted.get());
  }

  // A store that fits the lookup has already checked and counted its rows, so any of them may be read in any order.
  // Otherwise, and for a tail, it is read as the file that it was built from.
  void load_store(const std::shared_ptr<const Store>& store, bool filtered) {
    const Manifest& manifest = store->manifest();
    const std::string misfit = explain_misfit(manifest, execution_.mapping, lookup_, filtered);
    if (!misfit.empty() && manifest.text_bytes >= kNoticeableBytes) {
      context_.ledger.warnings.push_back(
          fmt::format("lookup {} reads the whole of its store, because {}", quote(lookup_.source.name), misfit));
    }
    if (!misfit.empty() || lookup_.has_tail()) {
      read(store, nullptr);
      feed_->put_in_file_order();
      return load_filtered();
    }

    if (lookup_.range && state_.domain == Kind::null) state_.domain = manifest.domain;
    const auto wanted = plan_direct(execution_, index_, manifest.text_bytes, true);
    read(store, wanted);
    load(wanted.get(), nullptr);
    feed_.reset();

    ledger_.rows = manifest.rows;
    ledger_.empty_intervals = lookup_.range ? manifest.empty_intervals : 0;
    ledger_.sample_keys = manifest.sample_keys;
    state_.lines = {};
    for (const Manifest::Origin& origin : manifest.origins) {
      state_.lines.add(origin.first_ordinal, origin.name, origin.first_line);
    }
  }

  void count_dropped_rows(const Manifest& manifest) {
    ledger_.add({.rows = manifest.excluded + manifest.malformed,
                 .excluded = manifest.excluded,
                 .malformed = manifest.malformed,
                 .blank_lines = manifest.blank_lines});
  }

  Execution& execution_;
  Context& context_;
  size_t index_;
  const BoundLookup& lookup_;
  std::unique_ptr<Feed>& feed_;
  LookupState& state_;
  LookupLedger& ledger_;
  std::unique_ptr<Partitioner> rows_;
};

}  // namespace

void prepare_lookups(Execution& execution, const Job& job, KeptStores found) {
  widen_regexes(execution.lease, execution.context.budget, execution.mapping);
  const size_t count = execution.mapping.lookups.size();
  execution.states.resize(count);
  execution.resident_rows.resize(count);
  execution.answers.resize(count);
  for (size_t lookup = 0; lookup < count; ++lookup) {
    Preparation(execution, lookup).prepare(job, found.empty() ? nullptr : found[lookup]);
  }
}

}  // namespace tenon
