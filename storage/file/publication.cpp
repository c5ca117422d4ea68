#include "storage/file/publication.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <typeinfo>
#include <utility>

#include "tenon/error.hpp"

namespace tenon {

void Publication::lock(const std::filesystem::path& file, const std::function<void()>& waiting) {
  locks_.try_emplace(file, file, waiting);
}

void Publication::add(std::shared_ptr<Pending> pending, Turn turn) {
  if (!pending) return;
  const Pending& added = *pending;
  for (Entry& entry : entries_) {
    const Pending& earlier = *entry.pending;
    if (earlier.target() != added.target()) continue;
    if (typeid(earlier) != typeid(added)) {
      throw JobError(
          fmt::format("{} is written as two of a file, a folder of partitions and a store. Give each its own path.",
                      added.target().string()));
    }
    entry.pending = std::move(pending);
    return;
  }
  const auto was_read = [&](const auto& names) { return names(added.target()); };
  if (turn == Turn::output && std::ranges::any_of(inputs_, was_read)) turn = Turn::input;
  const auto place = turn == Turn::dimension ? std::ranges::lower_bound(entries_, turn, {}, &Entry::turn)
                                             : std::ranges::upper_bound(entries_, turn, {}, &Entry::turn);
  entries_.insert(place, {std::move(pending), turn});
}

void Publication::note_inputs(std::function<bool(const std::filesystem::path&)> names) {
  inputs_.push_back(std::move(names));
}

void Publication::list_files(const Pending::Visit& visit) const {
  for (const Entry& entry : entries_) entry.pending->list_files(visit);
}

std::optional<std::filesystem::path> Publication::locate(const std::filesystem::path& file) const {
  for (const Entry& entry : entries_) {
    if (auto found = entry.pending->locate(file)) return found;
  }
  return std::nullopt;
}

size_t Publication::memory_bytes() const {
  size_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.pending->memory_bytes();
  return bytes;
}

const std::filesystem::path& Publication::make_temp(const std::filesystem::path& scratch) {
  if (!temp_) temp_.emplace(scratch);
  return temp_->path();
}

std::filesystem::path Publication::below_temp(const std::filesystem::path& file) const {
  return temp_ ? path_below(temp_->path(), file) : std::filesystem::path();
}

void Publication::commit(const std::function<void()>& when_staged) {
  std::vector<Pending*> published;
  for (const Entry& entry : entries_) {
    if (below_temp(entry.pending->target()).empty()) published.push_back(entry.pending.get());
  }
  commit_together(published, when_staged);
  entries_.clear();
  locks_.clear();
}

}  // namespace tenon
