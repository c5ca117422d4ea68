#include "storage/sink/sink.hpp"

#include "core/rows/cell.hpp"

namespace tenon {

void hand_over(std::span<const std::unique_ptr<Sink>> sinks, Publication& publication) {
  for (const std::unique_ptr<Sink>& sink : sinks) {
    sink->prepare();
    publication.add(sink->pending());
  }
}

void publish(std::span<const std::unique_ptr<Sink>> sinks) {
  Publication publication;
  hand_over(sinks, publication);
  publication.commit();
}

Rows header_row(const std::vector<std::string>& names) {
  Rows header;
  header.reset(names.size());
  Arena padded;
  for (size_t column = 0; column < names.size(); ++column) {
    const std::string_view name = padded.copy(names[column]);
    header.text.end_at(write_cell(header.text.room(max_cell_bytes(name.size())), name));
    header.end_cell(column);
  }
  return header;
}

}  // namespace tenon
