#pragma once

#include <filesystem>

namespace tenon::test {

/// The root of the checkout.
[[nodiscard]] std::filesystem::path source_folder();

/// The `tenon` program of the same build.
[[nodiscard]] std::filesystem::path tenon_binary();

}  // namespace tenon::test
