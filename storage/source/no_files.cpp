#include "storage/source/no_files.hpp"

#include <fmt/format.h>

#include "storage/file/format.hpp"

namespace tenon {
namespace {

class NoFiles final : public Reader {
 public:
  explicit NoFiles(const SourceSpec& source) {
    parts_ = {{.name = source.paths.front()}};
    sizes_.text_bytes = 0;
    schema_.names = source.dialect.names;
    const bool has_own_names = format_of(source.paths.front(), source.format).format != Format::csv;
    if (has_own_names && schema_.names.empty()) {
      for (const auto& [name, type] : source.types) schema_.names.push_back(name);
    }
    if (schema_.names.empty()) {
      throw JobError(
          fmt::format("{} is optional and has no file, so nothing says what its columns are. List them in `{}`.",
                      source.name, has_own_names ? "types" : "names"));
    }
    schema_.types.assign(schema_.size(), Type{.declared = false});
    apply_types(source, schema_);
  }

  void start_pass(const ReadScope& /*scope*/) override {}
  bool next(Chunk& /*chunk*/) override { return false; }
  void decode(Chunk& /*chunk*/) const override {}
};

}  // namespace

std::unique_ptr<Reader> open_without_files(const SourceSpec& source) { return std::make_unique<NoFiles>(source); }

}  // namespace tenon
