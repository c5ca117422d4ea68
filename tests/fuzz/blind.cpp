// Stands in for libFuzzer where the compiler has none. It tries a target's seeds, and then changes them at random with
// no regard to coverage. The same build always tries the same inputs.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's own names
extern "C" {
int LLVMFuzzerTestOneInput(const char* bytes, size_t size);
[[gnu::weak]] size_t LLVMFuzzerCustomMutator(char* bytes, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(char* bytes, size_t size, size_t most);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr size_t kTries = 20'000;
constexpr size_t kMostChanges = 8;
constexpr size_t kMostBytes = 1024;

std::vector<std::string> seeds;

size_t below(size_t end) {
  static std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): runs are to repeat
  return random() % end;
}

std::string changed(std::string input) {
  size_t size = input.size();
  input.resize(kMostBytes);
  size = LLVMFuzzerCustomMutator != nullptr
             ? LLVMFuzzerCustomMutator(input.data(), size, kMostBytes, static_cast<unsigned>(below(UINT32_MAX)))
             : LLVMFuzzerMutate(input.data(), size, kMostBytes);
  return input.substr(0, size);
}

}  // namespace

/// Replaces a few bytes by any one, or by a few from a seed.
size_t LLVMFuzzerMutate(char* bytes, size_t size, size_t most) {
  const std::string& seed = seeds[below(seeds.size())];
  const std::string piece =
      below(4) == 0 ? std::string(1, static_cast<char>(below(256))) : seed.substr(below(seed.size() + 1), below(8));
  return std::string(bytes, size).replace(below(size + 1), below(4), piece).copy(bytes, most);
}

/// The last argument is the folder of seeds. Those before it are for libFuzzer.
int main(int count, char** arguments) {
  for (const auto& entry : std::filesystem::directory_iterator(arguments[count - 1])) {
    std::ifstream file(entry.path(), std::ios::binary);
    seeds.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  std::ranges::sort(seeds);
  for (size_t number = 0; number < kTries; ++number) {
    std::string input = seeds.at(number % seeds.size());
    for (size_t left = number / seeds.size() % kMostChanges; left > 0; --left) input = changed(std::move(input));
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
