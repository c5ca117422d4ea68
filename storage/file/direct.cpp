#include "storage/file/direct.hpp"

#include <fcntl.h>

#include <string>

namespace tenon {

std::optional<File> reopen_direct(const File& file) {
  return File::try_open("/proc/self/fd/" + std::to_string(file.descriptor()), O_RDWR | O_DIRECT, file.name());
}

}  // namespace tenon
