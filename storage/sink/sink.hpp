#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/deferred.hpp"
#include "core/rows/column.hpp"
#include "core/rows/rows.hpp"
#include "storage/file/publication.hpp"
#include "tenon/job.hpp"

namespace tenon {

class Reader;
class Transactions;

/// Takes an output's rows. The output stays as it was until it is published; destroying this first leaves nothing.
///
/// The bytes written never depend on how the rows were divided between calls.
class Sink {
 public:
  /// Rewrites a parcel of whole rows, in place, as `write` takes them. It keeps its buffers from one call to the next.
  using Encoder = std::function<void(Parcel& rows)>;

  virtual ~Sink() = default;

  /// For a sink that would rather have typed columns, how it holds each. Any sink takes canonical text.
  [[nodiscard]] virtual std::span<const Coding> codings() const { return {}; }

  /// Tells it, before any row, that it will get every row of `source` once and in order. `columns` has the source's
  /// column for each of its own that is a plain copy. It forgets all but those that it will fetch from the source's
  /// files itself, which parcels may then leave empty. The source must outlast it.
  virtual void fetch_from(const Reader& /*source*/, std::vector<std::optional<uint32_t>>& columns) { columns.clear(); }

  /// Each worker needs its own, which must not outlive the sink. Any thread may call it.
  [[nodiscard]] virtual Encoder make_encoder() const = 0;
  /// Appends what an encoder made. Called in order, by one thread at a time. `encoded` must last until the deferred
  /// tasks have run.
  virtual void write(const Parcel& encoded, Deferred& deferred) = 0;

  /// Writes what is left and makes it durable, still unseen. Every deferred task has run by then.
  virtual void prepare() {}
  /// What then remains to be put in place, which may outlast the sink. Null where the rows went straight to a reader.
  [[nodiscard]] virtual std::shared_ptr<Pending> pending() { return nullptr; }

  /// The most that it holds at once.
  [[nodiscard]] virtual size_t memory_bytes() const = 0;
};

struct WriteLimits {
  size_t memory_bytes = 0;   ///< What this sink should keep to. It may use less, or more if its format needs that.
  size_t typed_outputs = 1;  ///< How many outputs of the job take typed columns.
  size_t in_flight = 1;      ///< How many calls of `write` may have deferred tasks outstanding.
  bool continues = false;    ///< Whether the file will follow another, which has the header and any byte-order mark.
  std::string_view temp{};   ///< As `scratch_folder` takes it. It lasts for the run.
  Publication* publication = nullptr;    ///< The run's, which has what earlier steps wrote.
  Transactions* transactions = nullptr;  ///< The run's, in which a table is written.
  size_t memory_cap = 64 * kMiB;         ///< The run's, for reading the text that it appends to.
};

/// Prepares every sink, and leaves the rest to `publication`.
void hand_over(std::span<const std::unique_ptr<Sink>> sinks, Publication& publication);

/// Prepares every sink, and only then commits them. If any step fails, all outputs are left as they were.
void publish(std::span<const std::unique_ptr<Sink>> sinks);

/// One canonical row that holds `names`.
[[nodiscard]] Rows header_row(const std::vector<std::string>& names);

}  // namespace tenon
