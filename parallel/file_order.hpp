#pragma once

#include <memory>

#include "parallel/context.hpp"

namespace tenon {

/// A reader that gives rows in file order: `reader` itself, unless it reads a store.
///
/// A store's rows are sorted by ordinal there and then, and come with the files and lines that they were built from.
[[nodiscard]] std::unique_ptr<Reader> in_file_order(Context& context, std::unique_ptr<Reader> reader);

}  // namespace tenon
