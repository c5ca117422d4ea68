#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::talend {

/// A Java expression, as a tree.
struct Java {
  enum class Form : uint8_t {
    string,     ///< `text` is its value, in UTF-8.
    character,  ///< Likewise.
    number,     ///< `text` is its spelling.
    name,       ///< `text` is the whole of `a.b.c`.
    call,       ///< `text` is `.method`, and the receiver is the first part; or it is `new Class` or `function`.
    index,
    cast,  ///< `text` is the type.
    unary,
    binary,
    choice,
  };

  Form form = Form::name;
  std::string text;
  std::vector<Java> parts;
  size_t depth = 1;
};

/// Throws JobError, also for an expression so deep that it would be unsafe to walk.
[[nodiscard]] Java parse_java(std::string_view source);

/// An assignment, or an expression by itself.
struct Statement {
  std::string target;  ///< Empty where nothing is assigned.
  std::string source;  ///< The expression, as it was written.
  Java value;
};

/// Throws JobError for any other kind of statement.
[[nodiscard]] std::vector<Statement> parse_statements(std::string_view source);

/// How tightly a binary operator binds, from 1 for `||`; 0 for anything else. tenon's operators bind as Java's do.
[[nodiscard]] int binding_of(std::string_view symbol);

}  // namespace tenon::talend
