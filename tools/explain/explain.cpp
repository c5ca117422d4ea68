// The engine runs the job on one main row, which gives its vars, its fate and what is written. Each lookup is then read
// once more, to say what became of each of its rows that has the main row's keys.

#include "tenon/explain.hpp"

#include <algorithm>
#include <array>

#include "core/flow/samples.hpp"
#include "core/value/format.hpp"
#include "parallel/join/final_pass.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/steps/runner.hpp"
#include "tools/explain/steps.hpp"

namespace tenon {
namespace {

/// Whether what becomes of a row depends on the rows before it.
bool needs_earlier_rows(const Mapping& mapping) {
  const auto takes_once = [](const BoundLookup& lookup) { return lookup.spec.match == Match::once; };
  return std::ranges::any_of(mapping.lookups, takes_once) ||
         std::ranges::any_of(mapping.outputs,
                             [](const BoundOutput& output) { return output.uses_seq || output.spec.distinct; });
}

/// Leaves out the tails of right and full joins. For one row, only the rows of its keys are worth loading.
void adapt_to_one_row(Mapping& mapping) {
  for (BoundLookup& lookup : mapping.lookups) {
    if (lookup.has_tail()) lookup.spec.join = lookup.rejects_misses() ? Join::inner : Join::left;
    if (!needs_earlier_rows(mapping)) lookup.spec.plan = Plan::direct;
  }
}

std::string text_of(const Value& value, Kind kind) {
  if (value.is_null()) return {};
  if (kind == Kind::text) return excerpt(value.text());
  std::array<char, kMaxFormattedBytes + kPadding> text{};
  return {text.data(), format_value(text.data(), value, kind)};
}

size_t footprint(const Pairs& pairs) {
  size_t bytes = 0;
  for (const auto& [name, value] : pairs) bytes += 2 * (sizeof(Pairs::value_type) + name.size() + value.size());
  return bytes;
}

/// Routes the main row's joined rows one by one, and notes what becomes of each. The main rows before it are routed
/// only to be counted, where `_seq` needs that.
class TraceWorker final : public RoutingWorker {
 public:
  TraceWorker(Setup setup, size_t limit, Explanation& explanation)
      : RoutingWorker(std::move(setup)),
        mapping_(execution().mapping),
        limit_(limit),
        explanation_(explanation),
        one_(mapping_, execution().limits) {
    router_.never_stop();
  }

  void start(const Chunk& chunk) override {
    RoutingWorker::start(chunk);
    traced_ = holds_main_row(execution(), chunk);
  }

  bool work(bool alone) override { return (!traced_ && !numbered_) || (alone && RoutingWorker::work(alone)); }

  void commit(bool last, Deferred& /*deferred*/) override {
    if (!last) return;
    for (OutputLedger& output : ledger_.outputs) {
      if (traced_) output = {.name = output.name};  // the ledger counts this row alone
    }
    count(!traced_);
  }

 private:
  void consume(Batch& batch) override {
    if (!traced_) {
      router_.route(batch);
      return discard_text();
    }
    for (uint32_t row = 0; row < batch.size(); ++row) {
      execution().lease.add(trace(batch, row), "this many joined rows under --limit");
    }
  }

  [[nodiscard]] size_t pending_bytes() const override { return 0; }

  void discard_text() {
    for (size_t output = 0; output < mapping_.outputs.size(); ++output) router_.route_of(output).parcel.text.clear();
  }

  /// Routes one joined row, and lists it unless its fate has `limit_` already. Returns about how much memory that took.
  size_t trace(const Batch& batch, uint32_t row) {
    one_.gather(batch, std::array{row}, static_cast<TableId>(mapping_.lookups.size()));
    router_.route(one_);
    ++explanation_.joined_rows;
    size_t bytes = 0;
    if (seen_[one_.states.front().fate]++ < limit_) {
      const JoinedRow& joined = explanation_.joined.emplace_back(describe());
      bytes = kExcerptFootprint + footprint(joined.vars);
      for (const OutputResult& result : joined.outputs) bytes += footprint(result.cells);
    }
    discard_text();
    return bytes;
  }

  [[nodiscard]] JoinedRow describe() {
    const Batch::State& state = one_.states.front();
    JoinedRow joined{.number = explanation_.joined_rows,
                     .fate = state.fate,
                     .lookup = state.table == kMainTable ? "" : mapping_.lookups[state.table - 1].source.name,
                     .message = excerpt(one_.message(0)),
                     .stops_run = must_be_caught(state.fate) && !mapping_.catches(state.fate)};
    if (state.table == kMainTable && state.fate != Fate::malformed) {
      for (const BoundVar& var : mapping_.vars) {
        joined.vars.emplace_back(var.name, text_of(one_.read(var.slot).front(), var.expression.type().kind));
      }
    }
    for (size_t output = 0; output < mapping_.outputs.size(); ++output) {
      if (mapping_.outputs[output].takes(state.fate)) {
        joined.outputs.push_back(result_at(output));
      } else if (state.fate == Fate::filtered && mapping_.outputs[output].takes(Fate::delivered)) {
        joined.outputs.push_back({.output = output, .status = OutputResult::Status::filtered});
      }
    }
    return joined;
  }

  [[nodiscard]] OutputResult result_at(size_t output) {
    const BoundOutput& bound = mapping_.outputs[output];
    OutputResult result{.output = output};
    if (const Bytes& text = router_.route_of(output).parcel.text; !text.empty()) {
      result.cells = row_excerpts(text.view(), bound.schema.names);
      return result;
    }
    std::vector<Failure> failures;
    const bool passes =
        !bound.where || Evaluator(*bound.where).evaluate(one_, std::array{0U}, one_.arena, failures).front().is_true();
    result.status = passes ? OutputResult::Status::duplicate : OutputResult::Status::filtered;
    return result;
  }

  const Mapping& mapping_;
  size_t limit_;
  Explanation& explanation_;
  Batch one_;
  Counts<Fate::error> seen_;
  bool traced_ = false;
};

void follow(Execution& execution, const ExplainSpec& spec, Explanation& explanation) {
  narrow_main_flow(execution, spec, needs_earlier_rows(execution.mapping), explanation);
  // Every lookup is read twice. Both readings must see one generation of a store, and the same rows of a pipe or a
  // query.
  std::vector<std::shared_ptr<const Store>> stores;
  for (size_t lookup = 0; lookup < execution.lookups.size(); ++lookup) {
    if (!stores.emplace_back(execution.store_of(lookup)))
      keep_for_rereading(execution.engine, *execution.lookups[lookup].feed);
  }
  prepare(execution);
  execution.engine.begin_phase("join");
  run_flow_pass(execution, {.final = true}, [&](FlowWorker::Setup setup) {
    return std::make_unique<TraceWorker>(std::move(setup), spec.limit, explanation);
  });
  for (size_t lookup = 0; lookup < stores.size(); ++lookup) {
    explanation.lookups.push_back(explain_lookup(execution, lookup, stores[lookup], spec.limit));
  }
}

}  // namespace

Explanation explain(const StepList& list, const RunOptions& options, const ExplainSpec& spec) {
  validate(list);
  if (spec.line != 0 && !spec.where.empty()) throw JobError("give --line or --where, not both");
  const JobStep& explained = find_job_step(list, spec.step);
  Explanation explanation;
  Ledger ledger = start_ledger(list);
  {
    StepRunner runner(list, options, ledger);  // which completes the ledger as it ends
    for (const JobStep* step = list.steps.data(); step != &explained; ++step) runner.rehearse(*step);
    runner.visit(explained, [&](Engine& engine, JobStep& filled) {
      Execution execution(engine, std::get<Job>(filled.work), StorePolicy::only_merged, adapt_to_one_row);
      follow(execution, spec, explanation);
    });
  }
  explanation.ledger = std::move(has_steps(list) ? ledger.steps.back() : ledger);
  return explanation;
}

Explanation explain(const Job& job, const RunOptions& options, const ExplainSpec& spec) {
  return explain(as_steps(job), options, spec);
}

}  // namespace tenon
