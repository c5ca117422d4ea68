#include "tools/talend/sequences.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "tenon/error.hpp"
#include "tools/talend/order.hpp"

namespace tenon::talend {
namespace {

constexpr const char* kKey = "sequence_key_";  // always 1, so that a lookup finds the last row

[[noreturn]] void refuse_sharing(std::string_view user) {
  throw JobError(fmt::format("the sequence is also used by {}, and tenon cannot tell which numbers that takes", user));
}

bool count_same_rows(const Counter& one, const Counter& other) {
  if (one.code != other.code || !one.rows || !other.rows) return false;
  return one.rows->where == other.rows->where && one.rows->catches == other.rows->catches;
}

}  // namespace

Sequences::Sequence Sequences::open(const std::string& name, const std::string& start, const std::string& step,
                                    const Counter& counter) const {
  const Item& item = draft_.item;
  const Progress& progress = draft_.progress;
  Sequence sequence{.counter = counter, .first = start, .step = step};
  // A sequence that is named after a component was added by a rewrite, and is that component's own.
  const bool is_private = item.find(name) != nullptr;
  sequence.goes_on = progress.has_company && !is_private;
  const bool loops = std::ranges::count(item.triggers, Trigger::When::each, &Trigger::when) != 0;
  const SequenceFiles none;
  const auto found = progress.sequences.find(name);
  const SequenceFiles& files = is_private || found == progress.sequences.end() ? none : found->second;
  for (const Component& user : item.components) {
    if (&user == &mapper_ || user.uses_of_sequence(name) == 0) continue;
    const bool is_missing = progress.homes.contains(&user) && !files.writers.contains(user.name);
    if (!user.maps || is_private || loops || is_missing || !counter.rows || share_subjob(item, user, mapper_)) {
      refuse_sharing(user.name);
    }
    sequence.goes_on = sequence.goes_on || !progress.homes.contains(&user);
  }
  if (files.has_gap || (!files.paths.empty() && !counter.rows)) refuse_sharing("an earlier step");
  if (files.paths.empty()) return sequence;

  const std::string table = fmt::format("sequence_{}_", sequences_.size() + 1);
  sequence.earlier = {.source = {.name = table}, .key = {{kKey, "1"}}, .match = Match::last};
  SourceSpec& source = sequence.earlier->source;
  source.paths = files.paths;
  source.dialect = {.delimiter = ',', .skip = 0};
  source.types = {{kKey, "int"}, {std::string(kNumber), "int"}};
  sequence.first = fill("coalesce({0} + {1}, {2})", {fmt::format("{}.{}", table, kNumber), step, start});
  return sequence;
}

std::string Sequences::next(const std::string& name, const std::string& start, const std::string& step,
                            const Counter& counter) {
  if (counter.code.empty())
    throw JobError("tenon cannot count the rows that get here; use _seq in an output's columns");
  if (!sequences_.contains(name)) sequences_.emplace(name, open(name, start, step, counter));
  Sequence& sequence = sequences_.at(name);
  if (sequence.calls != 0 && (step != sequence.step || !count_same_rows(counter, sequence.counter))) {
    throw JobError("the sequence is also used in this tMap for other rows, or with another step");
  }
  // The place of this call among all that the step makes, from 1.
  std::string turn = counter.code;
  if (const size_t uses = mapper_.uses_of_sequence(name); uses > 1) {
    turn = fmt::format("({} - 1) * {} + {}", turn, uses, sequence.calls + 1);
  }
  ++sequence.calls;
  const std::string_view pattern = step != "1"             ? "{0} + ({1} - 1) * {2}"
                                   : sequence.first != "1" ? "{0} + {1} - 1"
                                                           : "{1}";
  return sequence.last = fill(pattern, {sequence.first, turn, step});
}

void Sequences::finish() {
  Job& job = draft_.job;
  for (auto& [name, sequence] : sequences_) {
    const std::string place = fmt::format("{}, sequence {}", mapper_.kind, quote(name));
    if (sequence.calls != std::max<size_t>(mapper_.uses_of_sequence(name), 1))
      draft_.fail(place, "not every use of it is translated");
    if (sequence.earlier) {
      // It comes first, since a reject has nothing from the lookups after its miss.
      job.lookups.insert(job.lookups.begin(), *sequence.earlier);
      job.params[kTempParam] = {draft_.progress.stem + ".temp"};
      draft_.note(place, "it goes on from the earlier steps, so its numbers depend on their order");
    }
    if (!sequence.goes_on) continue;
    SequenceFiles& files = draft_.progress.sequences[name];
    if (!sequence.counter.rows) {
      files.has_gap = true;
      continue;
    }
    OutputSpec& output = job.outputs.emplace_back(*sequence.counter.rows);
    output.name = fmt::format("sequence_{}_numbers_", job.outputs.size());
    output.path = draft_.temp_path("sequence_" + name);
    output.columns = {fmt::format("1 as {}", kKey), fmt::format("{} as {}", sequence.last, kNumber)};
    files.paths.push_back(output.path);
    files.writers.insert(mapper_.name);
  }
}

}  // namespace tenon::talend
