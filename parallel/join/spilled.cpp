#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/join/rewriters.hpp"
#include "core/join/slice_answers.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/join/sorted_taking.hpp"
#include "parallel/spill/slices.hpp"

namespace tenon {
namespace {

/// The probes of one chunk of the main flow, on their way to scratch.
struct Probing {
  ProbeReader reader;
  ProbeRewriter rewriter;
  Block block{};
};

/// Where candidates are marked, if they are. Under `once`, only the rows that are taken count.
const Marks* candidate_marks(const BoundLookup& rules, const LookupState& state) {
  return rules.spec.match == Match::once ? nullptr : state.marks_if_any();
}

/// One thread's memory for one slice after another.
class SliceWorker {
 public:
  SliceWorker(const Execution& execution, const BoundLookup& rules, const LookupState& state)
      : engine_(execution.engine),
        marks_(candidate_marks(rules, state)),
        index_(search_of(rules), execution.engine.hasher),
        answers_(execution.mapping, rules, state.domain, execution.limits, marks_) {
    if (is_taken_by_key(rules))
      taker_.emplace(execution.mapping, rules, state.domain, execution.limits, *state.marks,
                     execution.purpose == Purpose::inspect);
  }

  void answer(const Slice& slice, size_t memory, AnswerRuns& answers) {
    if (taker_ && !slice.whole) {
      if (slice.pages.front().begin != 0) return;  // the first part answers for all
      records_ = Mapped();
      index_ = SliceIndex(Search::rows, engine_.hasher);
      return take_by_sorting(engine_, slice, memory, *taker_, answers);
    }
    AnswerPageWriter out = answers.writer();
    if (records_.size() < slice.bytes) records_.ensure(slice.bytes + slice.bytes / 16);
    slice.read(records_.data());
    const std::string_view records(records_.data(), slice.bytes);
    index_.reset({&slice.rows, 1});
    index_.build(0, {&records, 1});
    slice.probes->for_each_page(slice.bucket, [&](std::string_view page) {
      if (taker_) return taker_->answer(index_, page, out);
      answers_.answer(index_, slice.whole, page, out);
    });
    if (marks_ != nullptr) index_.mark_probed(*marks_);
    out.flush();
  }

 private:
  Engine& engine_;
  const Marks* marks_;
  Mapped records_;
  SliceIndex index_;
  SliceAnswers answers_;
  std::optional<Taker> taker_;
};

Slices::Policy policy_for(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state,
                          size_t answer_memory) {
  const bool ranged = lookup.range.has_value();
  // A condition may send an as-of lookup back to any earlier row, so its rows then last for ever.
  const bool lasting = ranged && (!lookup.as_of() || lookup.condition);
  const bool nearest = lookup.looks(AsOf::nearest);
  const bool placed = ranged && !(nearest && lasting);  // and it may send `nearest` on to any later one
  const auto place = [ranged, lasting, placed](const char*& in) {
    const Record record(in);
    in = record.end(ranged);
    Placement row{.key = record.key(), .rank = record.rank()};
    if (placed) row.from = record.from();
    if (lasting) row.until = record.until();
    return row;
  };
  const auto place_probe = [&mapping, &lookup](const char*& in) {
    Placement probe;
    probe.key = skip_probe(mapping, lookup, in, probe.from);
    return probe;
  };
  // While a slice is probed, the memory that built its index holds the longest list of candidates.
  return {
      .split = Slices::Split::by_size,
      .bytes_per_row = SliceIndex::bytes_per_row(search_of(lookup)) + SliceIndex::kBuildBytesPerRow,
      .most_slices = AnswerRuns::most_runs(answer_memory),
      .place = place,
      .place_probe = place_probe,
      .rules = {ranged, marks_late(lookup) ? Needed::all : needed_by(lookup), candidate_marks(lookup, state), nearest}};
}

}  // namespace

void spill_probes(Execution& execution, size_t lookup, Partitioner& probes) {
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  const LookupState& state = execution.lookups[lookup].state;
  execution.engine.begin_phase(fmt::format("probe {}", quote(bound.source.name)));
  const auto make = [&] {
    return Probing{ProbeReader(bound, state.domain), ProbeRewriter(execution.mapping, bound, state)};
  };
  const auto write = [&](Probing& probing, Batch& batch, Position first) {
    probing.reader.read(batch);
    probing.rewriter.write(batch, probing.reader, first, execution.engine.hasher, probing.block);
  };
  scan_joined<Probing>(execution, {.through = execution.lookups_before(lookup)},
                       {.make = make,
                        .each = write,
                        .pending = [](const Probing& probing) { return probing.block.memory_bytes(); },
                        .commit = [&](Probing& probing, Deferred& deferred) { probes.add(probing.block, deferred); }});
  probes.finish();
}

std::unique_ptr<AnswerRuns> answer_spilled(Execution& execution, size_t lookup, const Partitioner& rows) {
  Engine& engine = execution.engine;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  const LookupState& state = execution.lookups[lookup].state;
  const BoundLookup& rules = state.rules(bound);
  const std::string name = quote(bound.source.name);
  Slices slices(engine, {&rows}, policy_for(execution.mapping, rules, state, execution.answer_memory()));

  Partitioner probes(engine, engine.budget.for_runs(), slices.buckets(), false);
  spill_probes(execution, lookup, probes);
  slices.set_probes(probes);

  engine.begin_phase(fmt::format("match {}", name));
  auto answers =
      std::make_unique<AnswerRuns>(engine, slices.expected(), execution.main->chunks(), execution.answer_memory());
  const auto answer = [&](SliceWorker& worker, const Slice& slice, size_t memory) {
    worker.answer(slice, memory, *answers);
    return true;
  };
  slices.run<SliceWorker>(answer, execution, rules, state);
  answers->seal();
  return answers;
}

}  // namespace tenon
