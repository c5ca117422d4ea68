#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "storage/store/manifest.hpp"
#include "storage/store/page_database.hpp"
#include "storage/store/store_folder.hpp"

namespace tenon {

/// A kept store as it was when opened, whatever writers do later. Any number of threads may read it.
class Store {
 public:
  /// Null where `folder` has no store. Throws JobError for an unknown format, and SystemError for damage.
  /// A generation that waits in `earlier` counts as current.
  [[nodiscard]] static std::shared_ptr<const Store> find(const std::filesystem::path& folder,
                                                         const Publication* earlier = nullptr);
  /// The same, but throws JobError where there is none.
  [[nodiscard]] static std::shared_ptr<const Store> open(const std::filesystem::path& folder,
                                                         const Publication* earlier = nullptr);

  explicit Store(Generation generation);

  [[nodiscard]] std::filesystem::path folder() const { return generation_.path.parent_path(); }
  [[nodiscard]] const Generation& generation() const { return generation_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const PageDatabase& pages() const { return pages_; }

  /// Throws SystemError unless every byte of one of the manifest's files is as it was written.
  void verify(const Manifest::StoredFile& file) const;

 private:
  Generation generation_;
  Manifest manifest_;
  PageDatabase pages_;
};

/// The next generation of a store, which no reader sees until it is published.
class StoreDraft {
 public:
  /// Starts with the pages of `base`, whose files it shares, or with none if that is null.
  StoreDraft(WriterLock& lock, const Store* base);

  [[nodiscard]] const Store* base() const { return base_; }
  [[nodiscard]] PageDatabase& pages() { return pages_; }

  /// Once every writer of its pages has finished, makes it durable, and the one that the lock will commit. It fills in
  /// `manifest.files`. Returns the new store, which it opens first, so that one which cannot be opened replaces
  /// nothing.
  std::shared_ptr<const Store> finish(Manifest manifest);

 private:
  WriterLock& lock_;
  const Store* base_;
  std::filesystem::path path_;
  PageDatabase pages_;
};

}  // namespace tenon
