#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/expr/function.hpp"
#include "core/expr/node.hpp"

// The only conversions that an expression makes unasked:
//  - an int widens to a decimal and that to a float, and a date widens to a timestamp;
//  - constant text is read as a date, a time or an ip, where one is wanted;
//  - null and empty text stand for the null of any kind.

namespace tenon {

/// The kind that `node` would take on to be one of `wanted`; nothing if it cannot be.
[[nodiscard]] std::optional<Kind> coerced_kind(const Node& node, KindSet wanted);

/// Makes `node` one of `wanted`, which `coerced_kind` must allow.
void coerce(Node& node, KindSet wanted);

/// Brings `nodes` to one kind, and returns it. Throws JobError, which says that `operation` cannot mix them.
Kind unify(std::span<Node* const> nodes, std::string_view operation, const SourceText& source);

/// A call of `function` on arguments that already have the kinds it takes.
[[nodiscard]] Node make_call(const Function& function, std::vector<Node> arguments, Extent extent);

/// A clause that says what `node` is, such as `o.price is a decimal`.
[[nodiscard]] std::string describe(const Node& node, const SourceText& source);

/// A sentence, after a space, on how `node` could get another type; empty if there is nothing to suggest.
[[nodiscard]] std::string_view retyping_advice(const Node& node);

}  // namespace tenon
