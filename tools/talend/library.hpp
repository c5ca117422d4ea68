#pragma once

#include <span>
#include <string_view>

#include "tools/talend/term.hpp"

namespace tenon::talend {

/// How one method or constant of Java, or one routine of Talend, is written in tenon.
struct Rule {
  /// `.method(receiver, ...)`, `Class.method(...)`, `new Class(...)` or `Class.CONSTANT`. A parameter is one of:
  ///
  /// - a type, which takes whatever Java would widen to it;
  /// - `any`; `same`, of the first argument's type; or `text`, which is any value as Java would join it;
  /// - `pattern`, `regex` or `separator`, a String that is checked to mean the same in tenon;
  /// - `letter`, a char, or a literal String of one;
  /// - `epoch`, a Date that is the start of 1970 where it is null;
  /// - `'YEAR'`, only that literal or constant.
  std::string_view signature;
  JavaType result;
  /// Tenon's code, with `{0}` for the first argument. `{9}` is the time zone.
  std::string_view code;
  /// What it gives where the first argument is Java's null, if that neither throws nor follows from `code`.
  std::string_view if_null = {};
  /// A test for whether it gives Java's null, where that is not just when the first argument is.
  std::string_view null_when = {};
};

/// The code for -1, 0 or 1, as `{0}` is before, at or after `{1}`.
inline constexpr std::string_view kSign = "{0} == {1} ? 0 : {0} == null || {0} < {1} ? -1 : 1";

/// Of two rules that fit a call, the first holds.
[[nodiscard]] std::span<const Rule> library();

}  // namespace tenon::talend
