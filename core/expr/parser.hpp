#pragma once

#include "core/expr/checker.hpp"
#include "core/expr/node.hpp"
#include "core/expr/source_text.hpp"

namespace tenon {

/// Reads `source` by this grammar, and has `checker` type each part as it is completed. Throws JobError.
///
///     expression := (binary "?" expression ":")* binary
///     binary     := unary (OPERATOR unary | "in" "[" list "]")*      with Java's precedence; `in` binds as `<` does
///     unary      := ("!" | "-") unary | primary ("." WORD "(" list ")")*
///     primary    := LITERAL | NAME ("." NAME)? | WORD "(" list ")" | "(" expression ")"
///     list       := (expression ("," expression)*)?
[[nodiscard]] Node parse_expression(const SourceText& source, Checker& checker);

}  // namespace tenon
