#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/names.hpp"
#include "core/flow/samples.hpp"
#include "core/flow/scan.hpp"
#include "core/mapping/binder.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/store/stores.hpp"
#include "tenon/arrow.hpp"
#include "tenon/error.hpp"
#include "tools/explain/steps.hpp"

namespace tenon {
namespace {

struct MainRow {
  uint32_t part = 0;
  uint64_t line = 0;
  uint64_t rows_before = 0;
  std::string text;  // canonical
  std::string raw;
  std::optional<std::string> fault;
};

/// Takes the name as the job gives it, or else the name of the file alone.
uint32_t find_part(const std::vector<Part>& parts, const std::string& file) {
  std::vector<std::string> names;
  std::vector<uint32_t> alike;
  for (uint32_t part = 0; part < parts.size(); ++part) {
    const std::string& name = names.emplace_back(parts[part].name);
    if (name == file) return part;
    if (file.empty() || std::filesystem::path(name).filename() == file) alike.push_back(part);
  }
  if (alike.size() == 1) return alike.front();
  if (file.empty()) {
    throw JobError(fmt::format("the main flow has {} files, so say with --file which one has the line, such as {}",
                               parts.size(), quote(names.front())));
  }
  throw JobError(fmt::format("--file: {} is not one of the main flow's files. {}", quote(file), suggest(file, names)));
}

uint64_t count_line_ends(std::string_view text) {
  uint64_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    count += static_cast<uint64_t>(text[at] == '\r' || (text[at] == '\n' && (at == 0 || text[at - 1] != '\r')));
  }
  return count;
}

MainRow row_at(const Chunk& chunk, size_t row) {
  MainRow found{chunk.part, chunk.first_line + chunk.lines_before(row), chunk.first_row + row - 1,
                std::string(chunk.rows.row(row)) + '\n', std::string(chunk.first_text(row))};
  if (const auto fault = std::ranges::find(chunk.malformed, row); fault != chunk.malformed.end()) {
    found.fault = chunk.explain(chunk, static_cast<size_t>(fault - chunk.malformed.begin()));
  }
  return found;
}

/// The row of a chunk that is on `line`, unless that line is blank or comes before the chunk's rows.
std::optional<MainRow> row_on_line(const Chunk& chunk, uint64_t line) {
  size_t row = chunk.rows.size();
  while (row > 0 && chunk.first_line + chunk.lines_before(row - 1) > line) --row;
  if (row-- == 0) return std::nullopt;
  const uint64_t start = chunk.first_line + chunk.lines_before(row);
  if (line > start + count_line_ends(chunk.raw_row(row))) return std::nullopt;
  return row_at(chunk, row);
}

MainRow find_row(Engine& engine, Feed& feed, uint32_t part, uint64_t line, bool again) {
  std::optional<MainRow> row;
  uint64_t end = 0;  // the line after the part's chunks so far
  bool past_part = false;
  for_each_chunk(engine, feed, {.again = again, .until = [&] { return past_part || line < end; }},
                 [&](const Chunk& chunk) {
                   past_part = chunk.part > part;
                   if (chunk.part != part || line < end) return;
                   end = chunk.first_line + chunk.lines;
                   if (line < end) row = row_on_line(chunk, line);
                 });
  if (row) return std::move(*row);
  const std::string& file = feed.reader().parts()[part].name;
  if (end == 0) throw JobError(fmt::format("--line: {} has no rows", file));
  if (line >= end) throw JobError(fmt::format("--line: {} ends at line {}", file, end - 1));
  if (const uint64_t first = feed.reader().parts()[part].first_line; line < first) {
    throw JobError(fmt::format("--line: the rows of {} start at line {}; a header counts as a line", file, first));
  }
  throw JobError(fmt::format("--line: {} line {} is blank, so it is not a row", file, line));
}

/// The main flow alone, with `--where` for its own test. A row with a bad value can pass it, so no type is checked.
Mapping bind_search(Execution& execution, const std::string& where) {
  const BoundSource& main = execution.mapping.main;
  Mapping search{.main = {.name = main.name, .schema = main.schema, .used = main.used, .evaluated = main.evaluated}};
  search.slots = execution.mapping.slots;  // which the computed columns read
  search.main.computed = main.computed;
  const Job job{.params = execution.job.params};
  search.main.where = Binder(job, search, execution.engine.now()).compile_test(where, {.alone = true}, "--where");
  search.main.typed.clear();
  return search;
}

/// The first row that passes `--where`. If others do too, the ledger gets a warning.
MainRow search_row(Execution& execution, const ExplainSpec& spec, bool again) {
  struct Finder {
    std::unique_ptr<Scan> scan;
    std::optional<MainRow> first{};
    uint64_t count = 0;
  };
  Engine& engine = execution.engine;
  Feed& feed = *execution.main;
  const std::vector<Part>& parts = feed.reader().parts();
  const std::optional<uint32_t> part = spec.file.empty() ? std::nullopt : std::optional(find_part(parts, spec.file));
  const Mapping search = bind_search(execution, spec.where);
  feed.reader().use_columns(search.main.own_part(search.main.used));
  Lease lease(engine.budget);
  lease_regexes(lease, engine.budget, search.state_bytes());

  Finder all;
  const auto find = [&](Finder& finder, const Chunk& chunk) {
    if (part && chunk.part != *part) return;
    finder.scan->start(chunk, feed.file_of(chunk));
    while (const Batch* const batch = finder.scan->next(true)) {
      for (const Batch::State& state : batch->states) {
        if (state.fate == Fate::delivered && finder.count++ == 0) finder.first = row_at(chunk, state.source_row);
      }
    }
  };
  const auto add = [&](Finder& finder, Deferred& /*deferred*/) {
    if (!all.first) all.first = finder.first;
    all.count += std::exchange(finder.count, 0);
    finder.first.reset();
  };
  const auto make = [&] { return Finder{std::make_unique<Scan>(search, search.main, engine.batch_limits(search))}; };
  scan_chunks<Finder>(engine, feed, {.again = again}, {.make = make, .each = find, .commit = add});
  if (!all.first) throw JobError(fmt::format("--where: {} is true of no row of the main flow", quote(spec.where)));
  if (all.count > 1) {
    engine.ledger.warnings.push_back(
        fmt::format("--where is true of {} rows, and this is the first. Narrow it to see another.", all.count));
  }
  return std::move(*all.first);
}

/// Stands in for the main flow. It gives the rows before the one to explain, if those are needed, and then that row as
/// a part of its own. Its chunks are decoded already.
class RowReader final : public Reader {
 public:
  RowReader(std::unique_ptr<Feed> source, MainRow row, bool with_earlier)
      : source_(std::move(source)), row_(std::move(row)), earlier_(with_earlier ? row_.rows_before : 0) {
    schema_ = source_->reader().schema();
    parts_ = source_->reader().parts();
    parts_.emplace_back(source_->reader().parts()[row_.part]).first_line = row_.line;
    rows_before_ = row_.rows_before - earlier_;
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    return static_cast<double>(given_) / static_cast<double>(earlier_ + 1);
  }

  bool next(Chunk& chunk) override {
    if (given_ > earlier_) return false;
    if (given_ < earlier_) {
      read_earlier(chunk);
    } else {
      give_row(chunk);
    }
    given_ += chunk.rows.size();
    return true;
  }
  void decode(Chunk& /*chunk*/) const override {}
  void start_pass(const ReadScope& /*scope*/) override {
    given_ = 0;
    started_ = false;
  }

 private:
  void give_row(Chunk& chunk) const {
    chunk.part = static_cast<uint32_t>(parts_.size() - 1);
    chunk.raw.clear();
    chunk.raw.append(row_.raw);
    chunk.rows.reset(schema().size());
    chunk.rows.text.append(row_.text);
    chunk.rows.find_cells();
    chunk.start_decoding();
    chunk.origins = {{.end = static_cast<uint32_t>(row_.raw.size())}};
    chunk.malformed.assign(row_.fault ? 1 : 0, 0);
    chunk.explain = [this](const Chunk& /*chunk*/, size_t /*fault*/) { return row_.fault.value_or(""); };
    chunk.lines = 1;
  }

  void read_earlier(Chunk& chunk) {
    if (!std::exchange(started_, true)) source_->start(true);
    do {
      while (!source_->next(chunk)) {
        if (!source_->reader().resume()) throw SystemError("the main flow changed while it was read. Try again.");
      }
      source_->decode(chunk);
    } while (!source_->reader().confirm(chunk));

    const size_t rows = std::min<uint64_t>(chunk.rows.size(), earlier_ - given_);
    chunk.rows.keep_first(rows);
    std::erase_if(chunk.malformed, [&](uint32_t row) { return row >= rows; });
  }

  std::unique_ptr<Feed> source_;
  MainRow row_;
  uint64_t earlier_;
  uint64_t given_ = 0;
  bool started_ = false;
};

}  // namespace

void narrow_main_flow(Execution& execution, const ExplainSpec& spec, bool with_earlier, Explanation& explanation) {
  Engine& engine = execution.engine;
  std::unique_ptr<Feed>& feed = execution.main;
  put_in_file_order(engine, feed);
  engine.begin_phase("find the row");
  MainRow row = spec.where.empty()
                    ? find_row(engine, *feed, find_part(feed->reader().parts(), spec.file), spec.line, with_earlier)
                    : search_row(execution, spec, with_earlier);
  execution.lease.add(row.text.size() + row.raw.size(), "this row");

  explanation.file = feed->reader().parts()[row.part].name;
  explanation.line = row.line;
  explanation.row = row.rows_before + 1;
  if (row.fault) {
    explanation.raw = excerpt(row.raw);
  } else {
    const BoundSource& main = execution.mapping.main;
    // Other formats, and Arrow, leave out what the job does not read.
    const bool whole = feed->reader().format() == Format::csv &&
                       dynamic_cast<const ArrowTable*>(execution.job.main.rows.get()) == nullptr;
    const Pairs cells = row_excerpts(row.text, feed->reader().schema().names);
    for (size_t column = 0; column < cells.size(); ++column) {
      if (whole || main.used[column]) explanation.cells.push_back(cells[column]);
    }
  }
  feed = std::make_unique<Feed>(engine, std::make_unique<RowReader>(std::move(feed), std::move(row), with_earlier));
}

bool holds_main_row(const Execution& execution, const Chunk& chunk) {
  return chunk.part + 1 == execution.main->reader().parts().size();
}

}  // namespace tenon
