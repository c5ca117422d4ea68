#pragma once

#include "tenon/error.hpp"

namespace tenon {

/// The end of a source's next row cannot be found, so nothing after it can be read. The reader does not count lines,
/// so its caller adds the place.
struct EndlessRow : DataError {
  using DataError::DataError;
};

}  // namespace tenon
