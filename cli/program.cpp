#include "cli/program.hpp"

#include <fmt/core.h>

namespace tenon {

int run_program(int /*argc*/, const char* const* /*argv*/) {
  fmt::print("tenon {}\n", TENON_VERSION);
  return 0;
}

}  // namespace tenon
