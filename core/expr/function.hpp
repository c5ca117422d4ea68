#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/value/type.hpp"
#include "core/value/value.hpp"

namespace tenon {

class Call;
struct Node;

/// Computes one function for the selected rows of a batch.
using Kernel = void (*)(Call& call);

class KindSet {
 public:
  constexpr KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) bits_ |= bit(kind);
  }
  [[nodiscard]] constexpr bool has(Kind kind) const { return (bits_ & bit(kind)) != 0; }

 private:
  static constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

  unsigned bits_ = 0;
};

/// What a function takes in one position. An argument of another kind may be widened to fit: see coercion.hpp.
struct Parameter {
  std::string_view name;  ///< For messages.
  KindSet kinds;
  bool shared = false;   ///< All shared arguments of a call are brought to one kind.
  bool ordered = false;  ///< They are ordered too, so they must not all be untyped columns.
  bool repeats = false;  ///< The last parameter may take any number of further arguments.
  /// What stands in for a missing argument, spelled as a value of the parameter's one kind.
  std::optional<std::string_view> fallback{};
  /// Throws JobError if `call` could never use this constant text.
  void (*check)(std::string_view text, const Node& call) = nullptr;
  /// The most that `call` keeps of this argument from batch to batch, where that can be much.
  size_t (*state_bytes)(const Node& call) = nullptr;
};

/// One form of a function or operator. Of the forms of one name, the first that fits the arguments is used.
struct Function {
  /// An eager kernel is given its arguments. A lazy one asks for each, on only the rows that need it.
  enum class Evaluation : uint8_t { eager, lazy };

  std::string_view name;
  std::vector<Parameter> parameters;
  std::optional<Kind> result;  ///< Nothing for the kind of the first argument.
  Kernel kernel = nullptr;
  int64_t option = 0;  ///< Tells apart the functions that share a kernel.
  Evaluation evaluation = Evaluation::eager;
};

/// Every function and operator, with the forms of one name together.
[[nodiscard]] std::span<const Function> all_functions();

/// The forms of `name`; none if it is unknown.
[[nodiscard]] std::span<const Function> find_function(std::string_view name);

}  // namespace tenon
