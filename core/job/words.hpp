#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tenon/job.hpp"

namespace tenon {

/// How a job spells one value of an enum.
template <typename Enum>
struct Word {
  std::string_view spelling;
  Enum value;
};

/// Every spelling that a job may use. Where a value has two, the first is the one that is printed.
/// The argument only selects the enum.
[[nodiscard]] std::span<const Word<Format>> words(Format);
[[nodiscard]] std::span<const Word<Codec>> words(Codec);
[[nodiscard]] std::span<const Word<Join>> words(Join);
[[nodiscard]] std::span<const Word<Match>> words(Match);
[[nodiscard]] std::span<const Word<AsOf>> words(AsOf);
[[nodiscard]] std::span<const Word<Compare>> words(Compare);
[[nodiscard]] std::span<const Word<Plan>> words(Plan);
[[nodiscard]] std::span<const Word<WriteMode>> words(WriteMode);
/// Only the kinds of reject, which are what `catch` takes.
[[nodiscard]] std::span<const Word<Fate>> words(Fate);

[[nodiscard]] std::string_view to_string(Format format);
[[nodiscard]] std::string_view to_string(Codec codec);
[[nodiscard]] std::string_view to_string(Join join);
[[nodiscard]] std::string_view to_string(Match match);
[[nodiscard]] std::string_view to_string(AsOf as_of);
[[nodiscard]] std::string_view to_string(Compare compare);
[[nodiscard]] std::string_view to_string(WriteMode mode);

/// As a user writes it: `100` or `2.5%`.
[[nodiscard]] std::string to_string(const MissLimit& limit);

}  // namespace tenon
