// tenon._native, which the package wraps. _native.pyi gives its types.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <string>
#include <thread>

#include "bindings/python/native/requests.hpp"
#include "bindings/python/native/task.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/flag_terms.hpp"
#include "cli/output/terminal.hpp"
#include "core/base/names.hpp"
#include "core/steps/steps.hpp"
#include "tools/check/audit_text.hpp"
#include "tools/explain/explanation_text.hpp"
#include "tools/text/ledger_text.hpp"

namespace nb = nanobind;

/// A file's name need not be UTF-8, and then neither is a message about it. Python spells such bytes as surrogates.
template <>
struct nb::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))  // NOLINT

  bool from_python(handle text, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto encoded = steal<bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (encoded.is_valid()) {
      value.assign(encoded.c_str(), encoded.size());
    } else {
      PyErr_Clear();
    }
    return encoded.is_valid();
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

namespace tenon {
namespace {

/// Lets go of the GIL for its lifetime.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  // Once Python is exiting, it ends a daemon thread here by unwinding it, which would abort the process.
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

using WithoutLock = nb::call_guard<Unlocked>;

constexpr const char* kStreamCapsule = "arrow_array_stream";
constexpr double kMomentSeconds = 0.05;  // how long a Ctrl-C may wait

/// Runs Python's signal handlers now and then, for code that has let go of the GIL. Throws what they raise.
class SignalCheck {
 public:
  void operator()() {
    if (Clock::now() - last_ < std::chrono::duration<double>(kMomentSeconds)) return;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point last_ = Clock::now();
};

nb::capsule make_capsule(const std::function<void(ArrowArrayStream*)>& fill) {
  auto stream = std::make_unique<ArrowArrayStream>();
  fill(stream.get());
  return {stream.release(), kStreamCapsule, [](void* held) noexcept {
            const std::unique_ptr<ArrowArrayStream> unread(static_cast<ArrowArrayStream*>(held));
            if (unread->release != nullptr) unread->release(unread.get());
          }};
}

SourceSpec read_capsule(nb::handle capsule) {
  auto* const stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), kStreamCapsule));
  if (stream == nullptr) throw nb::python_error();
  const Unlocked unlocked;
  return {.rows = std::make_shared<ArrowTable>(stream, SignalCheck())};
}

/// A task, and where its rows go.
struct Started {
  std::shared_ptr<Task> task;
  std::vector<OutputSpec> outputs{};
  std::shared_ptr<BatchQueue> queue{};
  uint64_t taken = 0;  ///< By `take_batch`.

  [[nodiscard]] nb::dict tables() const {
    nb::dict tables;
    for (const OutputSpec& output : outputs) {
      const auto* const table = dynamic_cast<const ArrowTable*>(output.sink.get());
      if (table != nullptr) tables[nb::cast(output.name)] = ArrowTable(*table);
    }
    return tables;
  }

  [[nodiscard]] std::optional<ArrowTable> take_batch() {
    SharedArray batch = queue->take(taken);
    if (!batch) return std::nullopt;
    ++taken;
    ArrowTable table;
    table.start_batches(queue->schema());
    table.add_batch(std::move(batch));
    return table;
  }
};

/// The batches of a stream, for another library to pull. It may do so from any thread, with the GIL or without.
struct BatchPuller {
  SharedArray operator()() {
    do {
      take_interrupt();
    } while (!queue->wait(kMomentSeconds));
    SharedArray batch = queue->take(taken);
    taken += batch ? 1 : 0;
    while (!batch && !task->wait(kMomentSeconds)) continue;
    if (batch) return batch;
    if (const std::optional<Error>& failure = task->outcome().failure) throw Error(*failure);
    return nullptr;
  }

  /// Another thread must not ask for the GIL, which the caller's may hold while it waits for that one.
  void take_interrupt() {
    try {
      if (std::this_thread::get_id() == caller) check_signals();
    } catch (const nb::python_error&) {
      task->cancel();
      PyErr_SetInterrupt();  // the C interface carries only a message, so Python is told again once it has returned
      throw Cancelled();
    }
  }

  std::shared_ptr<Task> task;
  std::shared_ptr<BatchQueue> queue;
  std::thread::id caller = std::this_thread::get_id();
  SignalCheck check_signals{};
  uint64_t taken = 0;
};

/// Does `work`, and has any failure name the flags among `arguments` instead of a job's settings.
template <typename Work>
auto with_flag_terms(const Arguments& arguments, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.exit_status(),
                absl::StrReplaceAll(in_flag_terms(error.what(), arguments),
                                    {{"start a job file with --print-job", "write a job for tenon.run"}}));
  }
}

/// `streamed` names an output without a path, whose batches are to be taken one by one. It is empty for the only one.
Started start_run(StepList list, const Keywords& options, const std::optional<std::string>& streamed,
                  const Arguments& arguments) {
  std::vector<OutputSpec> none;
  std::vector<OutputSpec>& outputs = has_steps(list) ? none : std::get<Job>(list.steps.front().work).outputs;
  std::shared_ptr<BatchQueue> queue;
  if (streamed) {
    const auto is_meant = [&](const OutputSpec& output) {
      return output.sink && (streamed->empty() || output.name == *streamed);
    };
    if (std::ranges::count_if(outputs, is_meant) != 1) {
      throw JobError("say which output to stream, with `output`. It must be one of the job's that has no path.");
    }
    std::ranges::find_if(outputs, is_meant)->sink = queue = std::make_shared<BatchQueue>();
  }
  const auto work = [list, arguments](const RunOptions& given, Outcome& outcome) {
    with_flag_terms(arguments, [&] { run(list, given, outcome.ledger); });
    outcome.text = ledger_text(outcome.ledger);
  };
  return {std::make_shared<Task>(options_of(options), work, queue), outputs, queue};
}

Started start_join(const Keywords& keywords, const Sources& sources, const Keywords& options) {
  static const Command kJoin = join_command();
  const Arguments arguments = arguments_of(kJoin, keywords, sources);
  return start_run(with_flag_terms(arguments, [&] { return join_of(arguments); }), options, std::nullopt, arguments);
}

Started start_merge(const Keywords& keywords, const Sources& sources, const Keywords& options) {
  static const Command kMerge = merge_command();
  const Arguments arguments = arguments_of(kMerge, keywords, sources);
  const MergeSpec spec = with_flag_terms(arguments, [&] { return merge_of(arguments); });
  const auto work = [spec, arguments](const RunOptions& given, Outcome& outcome) {
    with_flag_terms(arguments, [&] { merge(spec, given, outcome.ledger); });
    outcome.text = ledger_text(outcome.ledger);
  };
  return {std::make_shared<Task>(options_of(options), work)};
}

Started start_check(const StepList& job, const Keywords& options) {
  const auto work = [job](const RunOptions& given, Outcome& outcome) {
    const Audit audit = check(job, given);
    outcome = {.ledger = audit.ledger, .text = audit_text(audit, false), .json = audit_json(audit)};
  };
  return {std::make_shared<Task>(options_of(options), work)};
}

Started start_explain(const StepList& job, const Keywords& options, uint64_t line, const std::string& file,
                      size_t limit, const std::string& where, const std::string& step) {
  const auto work = [job, spec = ExplainSpec{line, file, limit, where, step}](const RunOptions& given,
                                                                              Outcome& outcome) {
    const Explanation explanation = explain(job, given, spec);
    outcome = {.ledger = explanation.ledger,
               .text = explanation_text(std::get<Job>(find_job_step(job, spec.step).work), explanation)};
  };
  return {std::make_shared<Task>(options_of(options), work)};
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("tenon._errors")
            .attr("error_of")(error.exit_status(), std::string(error.what()), ledger_json({.error = error.what()}));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_data(nb::module_& module) {
  nb::class_<SourceSpec>(module, "Source").def_static("of_stream", read_capsule);
  nb::class_<ArrowTable>(module, "Table",
                         "The rows of an output, as Arrow batches. Give it to polars.DataFrame, pyarrow.table, "
                         "pandas.DataFrame.from_arrow, DuckDB or another job, as often as you like.")
      .def("__len__", &ArrowTable::size)
      .def_prop_ro("columns", &ArrowTable::columns, "The names of its columns.")
      .def("__repr__",
           [](const ArrowTable& table) {
             std::vector<std::string> names = table.columns();
             for (std::string& name : names) name = quote(name);
             return fmt::format("<tenon.Table of {} rows: {}>", table.size(), fmt::join(names, ", "));
           })
      .def(
          "__arrow_c_stream__",
          [](const ArrowTable& table, nb::handle /*requested_schema*/) {
            return make_capsule([&](ArrowArrayStream* stream) { table.export_stream(stream); });
          },
          nb::arg("requested_schema").none() = nb::none());
  nb::class_<Snapshot>(module, "Snapshot")
      .def(nb::init<std::string>(), WithoutLock())
      .def("size", &Snapshot::size)
      .def("columns", &Snapshot::columns)
      .def("key_columns", &Snapshot::key_columns)
      .def("has_range", &Snapshot::has_range)
      .def("source", [](const Snapshot& snapshot) { return snapshot.source(""); })
      .def("probe_job", [](const Snapshot& snapshot, const SourceSpec& probes, const std::string& match) {
        Job job = snapshot.probe_job(probes.rows, Setting{.place = "match", .text = match}.as_word<Match>());
        job.outputs = {{.name = "answers",
                        .columns = {"_row", "store._miss as _miss", "store.*"},
                        .sink = std::make_shared<ArrowTable>()}};
        return as_steps(std::move(job));
      });
}

void bind_jobs(nb::module_& module) {
  using Shape = Setting::Shape;
  nb::enum_<Shape>(module, "Shape")
      .value("text", Shape::text)
      .value("integer", Shape::integer)
      .value("decimal", Shape::decimal)
      .value("boolean", Shape::boolean)
      .value("date", Shape::date)
      .value("timestamp", Shape::timestamp)
      .value("instant", Shape::instant)
      .value("list", Shape::list)
      .value("table", Shape::table);
  nb::class_<Setting>(module, "Setting")
      .def(nb::init<std::string, std::string, Shape, std::string, std::vector<Setting>>());
  nb::class_<StepList>(module, "Job")
      .def_static(
          "read",
          [](std::string file, std::optional<Setting> document, std::string text, Sources inline_data, Sources data,
             std::vector<Setting> params) {
            std::vector<std::string> warnings;
            StepList job = job_of({std::move(file), std::move(document), std::move(text), std::move(inline_data),
                                   std::move(data), std::move(params)},
                                  warnings);
            return std::pair(std::move(job), std::move(warnings));
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

void bind_tasks(nb::module_& module) {
  nb::class_<Started>(module, "Task")
      .def_static(
          "run",
          [](StepList list, const Keywords& options, const std::optional<std::string>& streamed) {
            return start_run(std::move(list), options, streamed, {});
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def_static("join", start_join, WithoutLock())
      .def_static("merge", start_merge)
      .def_static("check", start_check)
      .def_static("explain", start_explain)
      .def(
          "wait", [](const Started& started) { return started.task->wait(kMomentSeconds); }, WithoutLock())
      .def(
          "wait_for_batch", [](const Started& started) { return started.queue->wait(kMomentSeconds); }, WithoutLock())
      .def("has_batch", [](const Started& started) { return started.queue->has_batch(); })
      .def("cancel", [](const Started& started) { started.task->cancel(); })
      .def("progress",
           [](const Started& started) {
             std::string phase;
             const Progress progress = started.task->progress(phase);
             return nb::make_tuple(phase, progress.rows, progress.seconds, progress.fraction, describe(progress));
           })
      .def("outcome",
           [](const Started& started) {
             const Outcome& outcome = started.task->outcome();
             return nb::make_tuple(outcome.failure ? outcome.failure->exit_status() : 0, outcome.ledger.error,
                                   ledger_json(outcome.ledger), outcome.text, outcome.json);
           })
      .def("tables", &Started::tables)
      .def("take_batch", &Started::take_batch)
      .def("export_stream", [](const Started& started) {
        return make_capsule([&](ArrowArrayStream* stream) {
          export_stream(started.queue->schema(), BatchPuller{started.task, started.queue}, stream);
        });
      });
}

}  // namespace
}  // namespace tenon

NB_MODULE(_native, module) {     // NOLINT
  nb::set_leak_warnings(false);  // a frame that lives until Python exits is no fault
  nb::register_exception_translator(tenon::raise_in_python);
  module.attr("version") = TENON_VERSION;
  tenon::bind_data(module);
  tenon::bind_jobs(module);
  tenon::bind_tasks(module);
}
