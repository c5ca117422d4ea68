#include "tools/talend/import.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "tenon/error.hpp"
#include "tools/talend/components.hpp"
#include "tools/talend/job_files.hpp"
#include "tools/talend/mapper.hpp"
#include "tools/talend/order.hpp"
#include "tools/talend/rewrite.hpp"
#include "tools/talend/settings.hpp"

namespace tenon::talend {
namespace {

constexpr size_t kMostCalls = 500;  // a few jobs that each call the next twice would otherwise never end
constexpr size_t kDeepestCall = 20;

/// Gives a called job the context that a tRunJob passes. Faults are recorded.
void pass_context(Draft& draft, const Component& call, Item& child) {
  const auto pass = [](ContextValue& to, const ContextValue& from) {
    to.is_secret = to.is_secret || from.is_secret;
    to.text = to.is_secret ? std::nullopt : from.text;
    to.name = from.name;
  };
  for (auto& [name, value] : child.context) {
    const auto own = draft.item.context.find(name);
    if (call.is_on("TRANSMIT_WHOLE_CONTEXT") && own != draft.item.context.end()) pass(value, own->second);
  }
  Settings settings(draft, call);
  for (const auto& row : call.rows("CONTEXTPARAMS", "PARAM_NAME_COLUMN", "PARAM_VALUE_COLUMN")) {
    const auto variable = child.context.find(row.first);
    if (variable == child.context.end()) continue;
    ContextValue& value = variable->second;
    const std::string part = "context " + row.first;
    if (value.is_secret) continue;  // it has no value, so its param is asked for
    const bool known = draft.attempt(settings.place(part), [&] {
      const std::vector<Piece> pieces = settings.pieces(row.second);
      const bool is_variable = pieces.size() == 1 && pieces[0].sort == Piece::Sort::context;
      pass(value, is_variable ? draft.context_value(pieces[0].text)
                              : ContextValue{value.name, value.type, settings.constant(row.second, part)});
    });
    if (!known) value.text.reset();
  }
}

/// Turns a Talend job, and those that it calls, into one list of steps.
class Importer {
 public:
  Importer(std::string stem, const FindJob& find_job) : stem_(std::move(stem)), find_job_(find_job) {
    static_cast<void>(params_.claim_new(kTempParam));
  }

  [[nodiscard]] std::vector<ImportedFile> run(Item item, const std::string& name) && {
    add_job(std::move(item), name);
    files_.push_back(list_file(std::move(outline_), stem_ + ".toml", "the Talend job " + name, files_));
    return std::move(files_);
  }

 private:
  /// Gives the rows that the job left in its buffer.
  std::vector<Held> add_job(Item item, const std::string& name) {
    callers_.push_back(name);
    const size_t own = item.components.size();
    rewrite_as_maps(item);
    const bool calls =
        std::ranges::any_of(item.components, [](const Component& each) { return translation_of(each).calls; });
    Progress progress{item, stem_, params_, temps_, sequences_, calls || callers_.size() > 1};
    const std::vector<const Component*> order = running_order(item);
    for (const Component* const component : order) add_component(progress, *component);

    const Account account = account_for(progress, std::span(item.components).first(own), order);
    for (const auto list : {&Account::placed, &Account::harmless, &Account::lost})
      add_lines(outline_.account.*list, account.*list);
    std::erase_if(progress.held, [](const Held& held) { return held.holder->kind != "tBufferOutput"; });
    if (callers_.size() == 1 && !progress.held.empty()) {
      outline_.notes.emplace_back("tBufferOutput: its rows last only for the run, as no job calls this one");
    }
    callers_.pop_back();
    return std::move(progress.held);
  }

  void add_component(Progress& progress, const Component& component) {
    const Translation& translation = translation_of(component);
    const bool takes_rows = progress.item.link_into(component) != nullptr;
    const bool has_rows = takes_rows || !progress.item.links_out_of(component).empty();
    const bool is_job = component.maps && has_rows;
    if (!is_job && !(translation.act != nullptr && !has_rows) && !(translation.calls && !takes_rows)) return;

    Draft draft(progress, step_name(component.name));
    if (is_job) return add_mapper(draft, component);
    if (translation.calls) {
      draft.attempt(component.name, [&] { add_call(draft, component); });
    } else {
      draft.use(component);
      translation.act(draft, component);
      outline_.steps.push_back(draft.steps.front());
    }
    add_lines(outline_.account.lost, draft.failures);
    add_lines(outline_.notes, draft.notes);
    add_params(draft);
  }

  void add_mapper(Draft& draft, const Component& mapper) {
    import_mapper(draft, mapper);
    const std::string origin = fmt::format("{} of the Talend job {}", mapper.name, callers_.back());
    files_.push_back(job_file(draft, fmt::format("{}.{}.toml", stem_, draft.step), origin));
    add_params(draft);
    outline_.steps.push_back({.name = draft.step, .job = files_.back().name});
    for (StepOutline& step : draft.steps) {
      step.name = step_name(step.name);
      outline_.steps.push_back(std::move(step));
    }
  }

  /// Throws JobError.
  void add_call(Draft& draft, const Component& call) {
    const std::string name = call.setting("PROCESS");
    draft.progress.homes[&call] = {"those of " + name};
    if (call.is_on("USE_DYNAMIC_JOB")) throw JobError("the job that it runs is chosen at run time");
    if (std::ranges::count(callers_, name) != 0) throw JobError(fmt::format("the job {} runs itself", quote(name)));
    if (++calls_ > kMostCalls || callers_.size() > kDeepestCall) {
      throw JobError(fmt::format("an import follows at most {} calls, {} deep", kMostCalls, kDeepestCall));
    }
    if (call.setting("DIE_ON_CHILD_ERROR") == "false")
      draft.note(call.name, "if its job fails the run stops; Talend went on");
    const std::string version = call.setting("PROCESS:PROCESS_TYPE_VERSION");
    Item child = find_job_(name, version == "Latest" ? "" : version, call.setting("PROCESS:PROCESS_TYPE_CONTEXT"));
    pass_context(draft, call, child);
    // A process of its own has sequences of its own.
    const bool is_apart = call.is_on("USE_INDEPENDENT_PROCESS");
    std::map<std::string, SequenceFiles> set_aside;
    if (is_apart) sequences_.swap(set_aside);
    for (Held& held : add_job(std::move(child), name)) {
      held.holder = &call;
      draft.progress.held.push_back(std::move(held));
    }
    if (is_apart) sequences_.swap(set_aside);
  }

  /// What comes from a called job has that job's name before it.
  [[nodiscard]] std::string step_name(const std::string& component) {
    return steps_.claim_new(callers_.size() == 1 ? component : callers_.back() + "_" + component);
  }

  void add_lines(std::vector<std::string>& to, const std::vector<std::string>& lines) const {
    for (const std::string& line : lines) to.push_back(callers_.size() == 1 ? line : callers_.back() + ", " + line);
  }

  void add_params(Draft& draft) {
    outline_.params.merge(draft.job.params);
    outline_.wanted.merge(draft.wanted);
  }

  std::string stem_;
  const FindJob& find_job_;
  Names params_;
  Names temps_;
  Names steps_;
  std::map<std::string, SequenceFiles> sequences_;
  std::vector<std::string> callers_;  // the job at hand is the last
  size_t calls_ = 0;
  Outline outline_;
  std::vector<ImportedFile> files_;
};

}  // namespace

JobName::JobName(const std::string& stem) {
  static const RE2 kVersioned(R"((.+)_(\d+)\.(\d+))", RE2::Latin1);
  if (!RE2::FullMatch(stem, kVersioned, &job, &major_version, &minor_version)) job = stem;
}

std::vector<ImportedFile> import_item(Item item, const std::string& name, const FindJob& find_job) {
  return Importer(safe_name(name), find_job).run(std::move(item), name);
}

}  // namespace tenon::talend
