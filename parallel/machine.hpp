#pragma once

#include <cstddef>

namespace tenon {

/// The memory of the machine, or of the container if that is less.
[[nodiscard]] size_t machine_memory();

/// The most that this process has had resident.
[[nodiscard]] size_t peak_resident_bytes();

/// Gives the system back what malloc has been holding free.
void release_free_memory();

}  // namespace tenon
