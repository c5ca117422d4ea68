#pragma once

#include "storage/file/module.hpp"
#include "storage/source/parts.hpp"

// The rest of this folder is a module, and this is all that the engine sees of it.

namespace tenon {

/// Reads one sheet of each of `parts`, which must be plain files. At most one is open at a time, and none while idle.
[[nodiscard]] std::unique_ptr<Reader> open_xlsx_reader(const SourceSpec& source, std::vector<Part> parts,
                                                       const ReadLimits& limits);

/// That is inside the module, so the engine reaches it through this.
struct XlsxModule {
  decltype(&open_xlsx_reader) open_reader;
};

[[nodiscard]] inline std::unique_ptr<Reader> load_xlsx_reader(const SourceSpec& source, std::vector<Part> parts,
                                                              const ReadLimits& limits) {
  const auto& module = load_module<XlsxModule>("xlsx", describe(parts.front()));
  return module.open_reader(source, std::move(parts), limits);
}

}  // namespace tenon
