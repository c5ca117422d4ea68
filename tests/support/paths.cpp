#include "tests/support/paths.hpp"

namespace tenon::test {

std::filesystem::path source_folder() { return TENON_SOURCE_DIR; }

std::filesystem::path tenon_binary() { return TENON_BINARY; }

}  // namespace tenon::test
