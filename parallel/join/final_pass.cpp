#include "parallel/join/final_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "core/base/names.hpp"
#include "core/flow/row_limits.hpp"
#include "core/flow/samples.hpp"
#include "core/job/job.hpp"
#include "parallel/join/partitioned_sink.hpp"
#include "storage/open/open.hpp"
#include "storage/sink/old_text.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

class OutputWorker final : public RoutingWorker {
 public:
  OutputWorker(Setup setup, const Sinks& sinks, Observer* observer)
      : RoutingWorker(std::move(setup)), sinks_(sinks), observer_(observer), limits_(execution().mapping) {
    if (observer_ != nullptr) router_.never_stop();
    if (observer_ == nullptr && execution().engine.options.sample_rejects) sampler_.emplace(execution().mapping);
    for (size_t output = 0; output < sinks.size() && execution().typed; ++output) {
      if (sinks[output]->codings().empty()) continue;
      ColumnWriter& writer = router_.write_columns(output, sinks[output]->codings());
      for (size_t column = 0; column < execution().fetched[output].size(); ++column) {
        if (execution().fetched[output][column]) writer.leave_out(column);
      }
    }
  }

  bool work(bool alone) override {
    bool done = false;
    try {
      done = RoutingWorker::work(alone);
    } catch (const DataError&) {
      encode();  // a stream gets every row before the fault, wherever the chunk began
      throw;
    }
    encode();
    return done;
  }

  void commit(bool last, Deferred& deferred) override {
    if (last) count();
    if (last && sampler_) sampler_->move_to(ledger_);
    limits_.check([&](size_t output) {
      return ledger_.outputs[output].rows + (last ? 0 : router_.route_of(output).counts.rows);
    });
    for (size_t output = 0; output < sinks_.size(); ++output) {
      const Router::Route& route = router_.route_of(output);
      if (encoded_ && !route.parcel.empty()) sinks_[output]->write(route.parcel, deferred);
    }
    deferred.emplace_back([this] { empty_routes(); });
    encoded_ = false;
    if (observer_ != nullptr) observer_->commit(deferred);
  }

 private:
  void empty_routes() {
    for (size_t output = 0; output < sinks_.size(); ++output) {
      Parcel& parcel = router_.route_of(output).parcel;
      parcel.clear();
      // Buffers that each output grew in its turn would add up to more than the share.
      if (sinks_.size() > 2 && parcel.capacity() > share() / sinks_.size()) parcel = {};
    }
  }

  void encode() {
    for (size_t output = 0; output < sinks_.size(); ++output) {
      Parcel& parcel = router_.route_of(output).parcel;
      if (parcel.empty()) continue;
      // An encoder keeps buffers as large as its largest piece, and those of all outputs must fit in one share.
      const bool keep = sinks_.size() == 1 || parcel.bytes() <= share() / sinks_.size();
      Sink::Encoder& encoder = encoders_[output];
      if (!encoder) encoder = sinks_[output]->make_encoder();
      encoder(parcel);
      if (!keep) encoder = nullptr;
    }
    encoded_ = true;
  }

  void consume(Batch& batch) override {
    if (execution().engine.options.stop.stop_requested()) throw Cancelled();  // a chunk that fans out can take hours
    try {
      router_.route(batch);
    } catch (const DataError&) {
      note_routed(batch);  // the reject that stops the run is a sample too
      throw;
    }
    note_routed(batch);
    if (observer_ != nullptr) observer_->routed(batch);
  }

  void note_routed(Batch& batch) {
    limits_.add(router_, batch.size());
    if (sampler_) sampler_->add(batch);
  }

  [[nodiscard]] size_t pending_bytes() const override {
    size_t bytes = limits_.memory_bytes() + (observer_ != nullptr ? observer_->pending_bytes() : 0);
    for (size_t output = 0; output < sinks_.size(); ++output) bytes += router_.route_of(output).parcel.bytes();
    return bytes;
  }

  const Sinks& sinks_;
  Observer* observer_;
  RowLimits limits_;
  std::optional<RejectSampler> sampler_;
  bool encoded_ = false;
  std::vector<Sink::Encoder> encoders_ = std::vector<Sink::Encoder>(sinks_.size());
};

/// Adds to `rows_before` an entry for the chunk after each.
class CountingWorker final : public RoutingWorker {
 public:
  CountingWorker(Setup setup, std::vector<std::vector<uint64_t>>& rows_before)
      : RoutingWorker(std::move(setup)), rows_before_(rows_before) {
    numbered_ = false;
  }

  void commit(bool last, Deferred& /*deferred*/) override {
    for (size_t output = 0; output < rows_before_.size() && last; ++output) {
      if (!execution().mapping.outputs[output].uses_seq) continue;
      execution().lease.add(2 * sizeof(uint64_t), "numbering this many rows");
      rows_before_[output].push_back(rows_before_[output].back() + router_.route_of(output).counts.rows);
    }
  }

 private:
  void consume(Batch& batch) override { router_.count(batch); }
  [[nodiscard]] size_t pending_bytes() const override { return 0; }

  std::vector<std::vector<uint64_t>>& rows_before_;
};

bool worth_counting_ahead(const Execution& execution) {
  constexpr size_t kLeastThreads = 3;  // the pass costs nearly as much as the final one
  const Mapping& mapping = execution.mapping;
  // A row that fails and is caught renumbers those after it. `max_rows` is there to stop a run early.
  const auto may_fail = [](const ComputedColumn& column) { return column.uses_seq && !column.expression.bare_slot(); };
  const auto must_wait = [&](const BoundOutput& output) {
    return output.spec.max_rows || (mapping.catches(Fate::error) && std::ranges::any_of(output.computed, may_fail));
  };
  return mapping.reads(SlotInfo::What::seq) && execution.engine.budget.threads() >= kLeastThreads &&
         execution.main->reader().can_rewind() && std::ranges::none_of(mapping.outputs, must_wait);
}

/// For each column of an output, the main flow's column that it copies, if it does.
std::vector<std::optional<uint32_t>> copies_of_main(const BoundOutput& output) {
  std::vector<std::optional<uint32_t>> columns;
  for (const Piece& piece : output.pieces) {
    const bool of_main = !piece.computed && piece.run.table == kMainTable;
    for (uint32_t from = piece.run.first; from < piece.run.last; ++from) {
      columns.push_back(of_main ? std::optional(from) : std::nullopt);
    }
  }
  return columns;
}

/// Offers a sink the columns that it could take straight from the main flow's files, and marks the others as `needed`.
void let_sink_fetch(Execution& execution, const BoundOutput& output, Sink& sink, std::vector<bool>& needed) {
  const std::vector<std::optional<uint32_t>> copies = copies_of_main(output);
  std::vector<std::optional<uint32_t>>& fetched = execution.fetched.emplace_back();
  if (!execution.engine.options.shard && execution.mapping.gives_every_row(output))
    sink.fetch_from(execution.main->reader(), fetched = copies);
  for (size_t column = 0; column < copies.size(); ++column) {
    if (copies[column] && (column >= fetched.size() || !fetched[column])) needed[*copies[column]] = true;
  }
}

/// In the order of their paths, so that two runs cannot each wait for a file that the other has.
void lock_appended_files(Engine& engine, const Job& job) {
  std::set<std::filesystem::path> files;
  for (const OutputSpec& output : job.outputs) {
    if (const auto file = file_to_append_to(output, job)) files.insert(*file);
  }
  for (const std::filesystem::path& file : files) engine.publication.lock(file, engine.report_waiting());
}

}  // namespace

RoutingWorker::RoutingWorker(Setup setup)
    : FlowWorker(std::move(setup)),
      ledger_(execution().engine.ledger),
      router_(execution().mapping, execution().limits),
      numbered_(std::ranges::any_of(execution().mapping.outputs, &BoundOutput::uses_seq)) {}

void RoutingWorker::start(const Chunk& chunk) {
  FlowWorker::start(chunk);
  router_.start();
  if (execution().firsts) take(*execution().firsts, router_.firsts());
}

bool RoutingWorker::work(bool alone) {
  const std::vector<std::vector<uint64_t>>& counted = execution().rows_before;
  if (numbered_ && counted.empty() && !alone) return false;  // `_seq` needs the count of every earlier row
  for (size_t output = 0; output < ledger_.outputs.size() && numbered_; ++output) {
    if (!execution().mapping.outputs[output].uses_seq) continue;
    router_.route_of(output).rows_before =
        counted.empty() ? ledger_.outputs[output].rows : counted[output].at(position().chunk);
  }
  return FlowWorker::work(alone);
}

void RoutingWorker::count(bool only_outputs) const {
  for (size_t output = 0; output < ledger_.outputs.size(); ++output) {
    ledger_.outputs[output].rows += router_.route_of(output).counts.rows;
    ledger_.outputs[output].main_rows += router_.route_of(output).counts.main_rows;
  }
  if (only_outputs) return;
  flow().count(ledger_);
  ledger_.main.fates += router_.fates();
}

Sinks open_sinks(Execution& execution, decltype(&open_sink) open) {
  WriteLimits limits = execution.engine.write_limits(execution.mapping.outputs.size());
  limits.typed_outputs = static_cast<size_t>(std::ranges::count_if(execution.job.outputs, takes_columns));
  limits.continues = execution.engine.options.shard.value_or(Shard()).number > 1;
  if (open != open_dry_sink) lock_appended_files(execution.engine, execution.job);
  Sinks sinks;
  std::vector<bool> needed = execution.mapping.main.evaluated;
  for (const BoundOutput& output : execution.mapping.outputs) {
    sinks.push_back(output.spec.partition_by.empty()
                        ? open(output.spec, execution.job, output.schema, limits)
                        : open_partitioned_sink(execution.engine, output.spec, execution.job, output.schema, limits,
                                                open == open_dry_sink));
    if (execution.typed) let_sink_fetch(execution, output, *sinks.back(), needed);
    execution.lease.add(sinks.back()->memory_bytes(), fmt::format("output {}", quote(output.spec.name)));
  }
  if (execution.typed && needed != execution.main_columns) {
    execution.main_columns = needed;
    execution.main->reader().use_columns(execution.mapping.main.own_part(needed));
  }
  return sinks;
}

void check_misses(const LookupSpec& lookup, const LookupLedger& counts) {
  const std::optional<MissLimit>& limit = lookup.max_missed;
  if (!limit || !exceeds(counts.missed.total(), counts.probes, *limit)) return;
  const std::string example = counts.missed_keys.empty() ? "" : fmt::format(", such as {}", counts.missed_keys.front());
  throw DataError(
      fmt::format("lookup {} missed {} of {} probes{}, which is more than max_missed = {}. Check that it "
                  "is complete and its keys are spelt alike, or raise the limit",
                  quote(counts.name), counts.missed.total(), counts.probes, example, to_string(*limit)));
}

void check_min_rows(const OutputSpec& output, const OutputLedger& counts) {
  if (counts.rows >= output.min_rows) return;
  throw DataError(fmt::format(
      "output {} has {} {}, which is fewer than min_rows = {}. Check that the sources are complete, or lower the limit",
      quote(output.name), counts.rows, counts.rows == 1 ? "row" : "rows", output.min_rows));
}

void count_ahead(Execution& execution) {
  if (!worth_counting_ahead(execution)) return;
  execution.engine.begin_phase("count for _seq");
  std::vector<std::vector<uint64_t>> rows_before(execution.mapping.outputs.size(), {0});
  run_flow_pass(execution, {}, [&](FlowWorker::Setup setup) {
    return std::make_unique<CountingWorker>(std::move(setup), rows_before);
  });
  execution.rows_before = std::move(rows_before);
}

void run_final_pass(Execution& execution, const Sinks& sinks, const std::function<Observer*()>& make_observer) {
  execution.engine.begin_phase("join");
  run_flow_pass(execution, {.final = true}, [&](FlowWorker::Setup setup) {
    Observer* const observer = make_observer ? make_observer() : nullptr;
    if (observer != nullptr) setup.flow->watch(*observer);
    return std::make_unique<OutputWorker>(std::move(setup), sinks, observer);
  });

  const Ledger& ledger = execution.engine.ledger;
  if (ledger.main.fates.total() != ledger.main.read) {
    throw std::logic_error(
        fmt::format("{} rows were read but {} accounted for", ledger.main.read, ledger.main.fates.total()));
  }
  for (size_t lookup = 0; lookup < ledger.lookups.size(); ++lookup) {
    check_misses(execution.mapping.lookups[lookup].spec, ledger.lookups[lookup]);
  }
  for (size_t output = 0; output < ledger.outputs.size(); ++output) {
    check_min_rows(execution.mapping.outputs[output].spec, ledger.outputs[output]);
  }
}

}  // namespace tenon
