#include "tools/talend/translate.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/names.hpp"
#include "tenon/error.hpp"
#include "tools/talend/library.hpp"

namespace tenon::talend {
namespace {

using Form = Java::Form;
using Terms = std::vector<Term>;

constexpr size_t kLongestCode = 100'000;  // a rule may repeat an argument, so nested calls can grow exponentially
constexpr size_t kZoneArgument = 9;

std::string without_package(std::string name) {
  const size_t start = name.starts_with("new ") ? 4 : 0;
  for (const std::string_view package : {"java.lang.", "java.math.", "java.text.", "java.util.", "routines.system.",
                                         "routines.", "org.apache.commons.lang3.", "org.apache.commons.lang."}) {
    if (name.compare(start, package.size(), package) == 0) name.erase(start, package.size());
  }
  return name;
}

/// Whether it makes a SimpleDateFormat that has no locale, or one that names months as tenon does.
bool is_english_format(const Java& java) {
  if (without_package(java.text) != "new SimpleDateFormat") return false;
  if (java.parts.size() != 2) return java.parts.size() == 1;
  const std::string locale = without_package(java.parts[1].text);
  return locale == "Locale.ENGLISH" || locale == "Locale.US";
}

[[noreturn]] void refuse_call(std::string_view name, const Terms& arguments) {
  std::vector<std::string_view> types;
  for (const Term& argument : arguments) types.push_back(java_name(argument.type));
  throw JobError(fmt::format("tenon has no translation of {}({})", name, fmt::join(types, ", ")));
}

/// The plain text that a regular expression stands for.
std::string plain_separator(const Term& regex) {
  constexpr std::string_view kSpecial = ".$|()[]{}^?*+\\";
  std::string text = regex.literal.value_or("");
  if (text.size() == 2 && text[0] == '\\' && kSpecial.find(text[1]) != std::string_view::npos) return text.substr(1);
  if (!text.empty() && text.find_first_of(kSpecial) == std::string::npos) return text;
  throw JobError("split is translated only where its separator is plain text");
}

bool fits(std::string_view parameter, const Term& argument, const Term& first) {
  if (parameter == "any" || parameter == "text") return true;
  if (parameter == "letter") return argument.type == JavaType::character || argument.literal.value_or("").size() == 1;
  if (parameter == "same") return argument.type == first.type;
  if (parameter.starts_with('\'')) return argument.literal == parameter.substr(1, parameter.size() - 2);
  JavaType type = parameter == "epoch" ? JavaType::date : java_type(parameter);
  if (type == JavaType::object) type = JavaType::string;
  return argument.type == type || (is_primitive_number(type) && argument.type < type);
}

/// The parameters of `rule`, if it takes this call.
std::optional<std::vector<std::string_view>> match(const Rule& rule, const std::string& name, const Terms& arguments) {
  if (!rule.signature.starts_with(name + "(")) return std::nullopt;
  std::vector<std::string_view> parameters;
  for (std::string_view rest = rule.signature.substr(name.size() + 1); rest.size() > 1;) {
    parameters.push_back(rest.substr(0, rest.find_first_of(",)")));
    rest.remove_prefix(std::min(parameters.back().size() + 2, rest.size()));
  }
  const auto fit = [&](std::string_view parameter, const Term& term) { return fits(parameter, term, arguments[0]); };
  return std::ranges::equal(parameters, arguments, fit) ? std::optional(parameters) : std::nullopt;
}

bool are_never_equal(const Term& receiver, const Term& other) {
  if (receiver.type == JavaType::object || receiver.type == JavaType::null) return false;
  return other.type != JavaType::object && other.type != receiver.type;
}

Ordering reversed(const Ordering& ordering, bool strict) { return {ordering.high, ordering.low, strict}; }

Term ordered(const Term& left, const std::string& symbol, const Term& right) {
  const bool strict = symbol.size() == 1;
  Ordering ordering = left.sign_of && right.code == "0" ? *left.sign_of : Ordering{left.code, right.code};
  ordering.strict = strict;
  return {.code = infix(left.code, symbol, right.code),
          .type = JavaType::boolean,
          .implies = {symbol[0] == '<' ? ordering : reversed(ordering, strict)},
          .is_ordering = true};
}

Term arithmetic(Term left, const std::string& symbol, Term right) {
  const JavaType type = std::max(left.type, right.type);
  // One float makes the other side a float, so a literal can stay as it was written.
  if (is_floating(left.type) && right.literal) {
    right.code = *right.literal;
  } else if (is_floating(right.type) && left.literal) {
    left.code = *left.literal;
  }
  if (symbol == "/" && is_whole(type)) return {fill("div({0}, {1})", {left.code, right.code}), type};
  return {infix(left.code, symbol, right.code), type};
}

Term shifted(const Term& value, const Term& places) {
  constexpr int kMostPlaces = 30;  // one more would reach an int's sign
  const int64_t count = places.literal ? std::stoll(*places.literal) : -1;
  if (count < 0 || count > kMostPlaces) throw JobError("<< is translated only with a literal from 0 to 30");
  const Term factor = whole_term(int64_t{1} << count, value.type);
  return value.code == "1" ? factor : arithmetic(value, "*", factor);
}

class Translator {
 public:
  explicit Translator(Surroundings& surroundings) : surroundings_(surroundings) {}

  Term term(const Java& java) {
    const size_t reads_before = row_reads_;
    Term result = by_form(java);
    result.varies = row_reads_ != reads_before;
    if (result.code.size() + result.is_null.size() > kLongestCode) throw JobError("its translation is too long");
    return result;
  }

 private:
  Term by_form(const Java& java) {
    switch (java.form) {
      case Form::string:
        return string_term(java.text);
      case Form::character:
        return {text_literal(java.text), JavaType::character};
      case Form::number:
        return number_term(java.text);
      case Form::name:
        return name(without_package(java.text));
      case Form::call:
        return call(java, "", {});
      case Form::index:
        if (java.parts[0].form != Form::call) throw JobError("tenon has no arrays");
        return call(java.parts[0], "[]", {term(java.parts[1])});
      case Form::cast:
        return cast(without_package(java.text), term(java.parts[0]));
      case Form::unary:
        return unary(java.text, term(java.parts[0]));
      case Form::binary:
        return binary(java);
      case Form::choice:
        break;
    }
    return choose(java);
  }

  /// A part that Java may skip.
  Term branch(const Java& java) {
    const bool outer = std::exchange(in_branch_, true);
    Term result = term(java);
    in_branch_ = outer;
    return result;
  }

  std::optional<Term> find(const std::string& text) {
    if (text == "null") return Term{text, JavaType::null, "true"};
    if (text == "true" || text == "false") return Term{text, JavaType::boolean};
    if (const auto rule = std::ranges::find(library(), text, &Rule::signature); rule != library().end()) {
      const std::string code(rule->code);
      return Term{.code = code, .type = rule->result, .literal = code};
    }
    const size_t dot = text.find('.');
    if (dot == std::string::npos) return surroundings_.find("", text);
    return surroundings_.find(text.substr(0, dot), text.substr(dot + 1));
  }

  Term name(const std::string& text) {
    std::optional<Term> found = find(text);
    if (!found) throw JobError(quote(text) + " is not a column, Var or context variable that is known here");
    if (found->varies) ++row_reads_;
    return *std::move(found);
  }

  std::string null_test(const Term& value) {
    if (value.blurred) surroundings_.note("a file cannot tell null text from empty text, so both pass this null test");
    return tenon_type(value.type) == "text" ? value.is_null : infix(value.code, "==", "null");
  }

  /// The text that `"" + value` gives.
  std::string joined(const Term& value) {
    std::string text = as_text(value);
    if (value.type == JavaType::null) return text_literal("null");
    if (value.blurred) surroundings_.note("a file cannot tell null text from empty text, so neither joins as \"null\"");
    if (value.blurred || !value.nullable()) return text;
    if (tenon_type(value.type) != "text") return fill(R"(coalesce({0}, "null"))", {text});
    return choice(value.is_null, text_literal("null"), text);
  }

  std::string pass(std::string_view parameter, const Term& argument) {
    if (parameter == "text") return joined(argument);
    if (parameter == "separator") return text_literal(plain_separator(argument));
    if (parameter == "epoch") return fill("coalesce({0}, date(1970, 1, 1))", {argument.code});
    if (parameter == "pattern") check_date_pattern(argument.literal.value_or(""));
    if (parameter == "regex" && argument.literal.value_or("").find("&&") != std::string::npos) {
      throw JobError("tenon's regular expressions have no && in a class");
    }
    return is_floating(java_type(parameter)) ? assign(argument, java_type(parameter)).code : argument.code;
  }

  Term apply(const Rule& rule, const std::vector<std::string_view>& parameters, const Terms& arguments) {
    std::vector<std::string> codes(kZoneArgument + 1);
    for (size_t i = 0; i < arguments.size(); ++i) codes[i] = pass(parameters[i], arguments[i]);
    if (rule.code.find("{9}") != std::string_view::npos) codes[kZoneArgument] = surroundings_.zone();
    Term result{fill(rule.code, codes), rule.result};
    if (rule.if_null == "null") {
      result.is_null = arguments[0].is_null;
      result.blurred = arguments[0].blurred;
      if (rule.code.starts_with("coalesce(") && result.nullable())
        result.code = choice(null_test(arguments[0]), "null", result.code);
    } else if (!rule.if_null.empty()) {
      result.code = choice(null_test(arguments[0]), std::string(rule.if_null), result.code);
    }
    if (!rule.null_when.empty()) result.is_null = fill(rule.null_when, codes);
    if (rule.signature.find(".compare") != std::string_view::npos && arguments.size() == 2)
      result.sign_of = Ordering{codes[0], codes[1]};
    // No text equals null in Java, though in tenon the empty text does.
    if (rule.signature.starts_with(".equals") && arguments[0].type == JavaType::string && !arguments[1].blurred &&
        arguments[0].literal.value_or("").empty()) {
      result.code = infix(result.code, "&&", prefix("!", arguments[1].is_null));
    }
    return result;
  }

  Term call(const Java& java, std::string_view suffix, const Terms& more) {
    std::string function = without_package(java.text);
    std::span<const Java> parts = java.parts;
    Terms arguments;
    if ((function == ".format" || function == ".parse") && is_english_format(parts[0])) {
      function = "TalendDate" + function + "Date";
      arguments.push_back(term(parts[0].parts[0]));
      parts = parts.subspan(1);
    } else if (function.starts_with('.') && parts[0].form == Form::name && !find(without_package(parts[0].text))) {
      function.insert(0, without_package(parts[0].text));
      parts = parts.subspan(1);
    }
    function += suffix;
    for (const Java& part : parts) arguments.push_back(term(part));
    arguments.insert(arguments.end(), more.begin(), more.end());
    for (const Rule& rule : library()) {
      if (const auto parameters = match(rule, function, arguments)) return apply(rule, *parameters, arguments);
    }
    // Java gives the difference of two characters, which only a test of its sign can do without.
    if (&java == sign_tested_ && match({".compareTo(String, String)"}, function, arguments)) {
      return {.code = fill(kSign, {arguments[0].code, arguments[1].code}),
              .type = JavaType::int32,
              .sign_of = Ordering{arguments[0].code, arguments[1].code}};
    }
    return special_call(function, arguments);
  }

  /// The calls that are more than a change of spelling.
  Term special_call(const std::string& function, const Terms& arguments) {
    const auto is = [&](std::string_view signature) { return match({signature}, function, arguments).has_value(); };
    if (is(".before(Date, Date)")) return ordered(arguments[0], "<", arguments[1]);
    if (is(".after(Date, Date)")) return ordered(arguments[0], ">", arguments[1]);
    if (function == ".equals" && arguments.size() == 2 && are_never_equal(arguments[0], arguments[1])) {
      surroundings_.note("Java's equals is false for null or a value of another type, and so it is here");
      return {"false", JavaType::boolean};
    }
    if (function == "TalendString.unionString" && arguments.size() > 2 && arguments[0].type == JavaType::string) {
      return union_of(arguments[0], std::span(arguments).subspan(1));
    }
    if (!arguments.empty() && arguments[0].type == JavaType::string && arguments[0].literal) {
      const std::string& first = *arguments[0].literal;
      if (is("globalMap.get(String)")) return {surroundings_.global(first), JavaType::object};
      if (is("Numeric.sequence(String, int, int)")) return sequence(first, arguments[1], arguments[2]);
      if (is("TalendDate.getDate(String)")) return current_date(first);
      if (function == "String.format") return format(first, std::span(arguments).subspan(1));
    }
    refuse_call(function, arguments);
  }

  /// `getDate` takes some letters of its own, as in `CCYY-MM-DD hh:mm`.
  Term current_date(const std::string& spelling) {
    const std::string pattern = absl::StrReplaceAll(spelling, {{"CC", "yy"}, {"YY", "yy"}, {"DD", "dd"}, {"hh", "HH"}});
    check_date_pattern(pattern);
    return {fill("format(to_local(now(), {0}), {1})", {surroundings_.zone(), text_literal(pattern)}), JavaType::string};
  }

  Term sequence(const std::string& sequence_name, const Term& start, const Term& step) {
    if (in_branch_) throw JobError("a sequence that only some rows reach has no translation");
    if (start.varies || step.varies)
      throw JobError("a sequence needs a start and a step that are the same for all rows");
    ++row_reads_;
    return {surroundings_.sequence(sequence_name, start.code, step.code), JavaType::int32};
  }

  /// `TalendString.unionString`, which writes a null as Java does.
  Term union_of(const Term& separator, std::span<const Term> values) {
    std::string code = joined(values[0]);
    for (const Term& value : values.subspan(1)) code = infix(infix(code, "+", joined(separator)), "+", joined(value));
    return {code, JavaType::string};
  }

  /// One conversion of `String.format`, such as `08d`.
  std::string convert(std::string_view spec, const Term& value) {
    if (spec == "s" || (spec == "d" && is_whole(value.type))) return joined(value);
    const size_t width = spec.size() == 3 && spec[0] == '0' && spec[2] == 'd' ? spec[1] - '0' : 0;
    if (width < 2 || !is_whole(value.type)) throw JobError(fmt::format("tenon has no translation of %{} here", spec));
    const std::string zeros(width, '0');  // a minus takes the place of one
    std::string code =
        fill("format({0}, {0} < 0 ? {1} : {2})", {value.code, text_literal(zeros.substr(1)), text_literal(zeros)});
    if (!value.nullable()) return code;
    return fill("coalesce({0}, {1})", {code, text_literal(fmt::format("{:>{}}", "null", width))});
  }

  Term format(std::string_view pattern, std::span<const Term> values) {
    std::string code;
    const auto add = [&](const std::string& piece) { code = code.empty() ? piece : infix(code, "+", piece); };
    for (size_t mark = 0; (mark = pattern.find('%')) != std::string_view::npos; values = values.subspan(1)) {
      const size_t end = pattern.find_first_not_of("0123456789", mark + 1);
      if (end == std::string_view::npos || values.empty()) throw JobError("String.format lacks a value or a letter");
      if (mark > 0) add(text_literal(pattern.substr(0, mark)));
      add(convert(pattern.substr(mark + 1, end - mark), values.front()));
      pattern.remove_prefix(end + 1);
    }
    if (!pattern.empty() || code.empty()) add(text_literal(pattern));
    return {code, JavaType::string};
  }

  static Term cast(const std::string& type_name, const Term& value) {
    const JavaType type = java_type(type_name);
    const bool converts =
        value.type == JavaType::object || (is_primitive_number(value.type) && is_primitive_number(type));
    if (type == JavaType::object || type_name == "byte" || type_name == "short") {
      throw JobError("tenon has no translation of a cast to " + quote(type_name));
    }
    if (!converts) return assign(value, type);
    Term result{.code = value.code, .type = type, .is_null = value.is_null, .blurred = value.blurred};
    if (tenon_type(type) != tenon_type(value.type)) result.code = fill(tenon_type(type) + "({0})", {value.code});
    return result;
  }

  static Term unary(const std::string& symbol, const Term& operand) {
    if (symbol == "+" && is_primitive_number(operand.type)) return operand;
    const bool known =
        symbol == "!" ? operand.type == JavaType::boolean : symbol == "-" && is_primitive_number(operand.type);
    if (!known) refuse_call(symbol, {operand});
    Term result{prefix(symbol, operand.code), operand.type};
    if (operand.is_ordering) result.implies = {reversed(operand.implies[0], !operand.implies[0].strict)};
    return result;
  }

  Term binary(const Java& java) {
    const std::string& symbol = java.text;
    if (binding_of(symbol) == binding_of("==") && java.parts[0].form == Form::name &&
        java.parts[1].form == Form::name && java.parts[1].text == "null" &&
        surroundings_.is_input(java.parts[0].text)) {
      surroundings_.note("in Talend a row is never null, even where a lookup misses, and so it is here");
      return {symbol == "!=" ? "true" : "false", JavaType::boolean};
    }
    const bool compares = binding_of(symbol) == binding_of("<") || binding_of(symbol) == binding_of("==");
    if (compares && java.parts[1].form == Form::number && java.parts[1].text == "0") sign_tested_ = java.parts.data();
    const Term left = term(java.parts[0]);
    const Term right = symbol == "&&" || symbol == "||" ? branch(java.parts[1]) : term(java.parts[1]);
    if (symbol == "==" || symbol == "!=") return equality(left, symbol, right);
    if (symbol == "+" && (left.type == JavaType::string || right.type == JavaType::string)) {
      return {infix(joined(left), "+", joined(right)), JavaType::string};
    }
    if (left.type == JavaType::boolean && right.type == JavaType::boolean) {
      if (symbol[0] == '|') return {infix(left.code, "||", right.code), JavaType::boolean};
      if (symbol[0] == '^') return {infix(left.code, "!=", right.code), JavaType::boolean};
      if (symbol[0] == '&') {
        Term both{.code = infix(left.code, "&&", right.code), .type = JavaType::boolean, .implies = left.implies};
        both.implies.insert(both.implies.end(), right.implies.begin(), right.implies.end());
        return both;
      }
    }
    if (is_primitive_number(left.type) && is_primitive_number(right.type)) {
      if (symbol == "<<" && is_whole(left.type) && is_whole(right.type)) return shifted(left, right);
      if (binding_of(symbol) == binding_of("<")) return ordered(left, symbol, right);
      if (binding_of(symbol) >= binding_of("+")) return arithmetic(left, symbol, right);
    }
    refuse_call(symbol, {left, right});
  }

  Term equality(const Term& left, const std::string& symbol, const Term& right) {
    if (left.type == JavaType::null || right.type == JavaType::null) {
      const Term& value = left.type == JavaType::null ? right : left;
      if (tenon_type(value.type) != "text") return {infix(value.code, symbol, "null"), JavaType::boolean};
      return {symbol == "==" ? null_test(value) : prefix("!", null_test(value)), JavaType::boolean};
    }
    if (left.sign_of && right.code == "0")
      return {infix(left.sign_of->low, symbol, left.sign_of->high), JavaType::boolean};
    if (is_primitive_number(left.type) && is_primitive_number(right.type)) {
      if (left.nullable() && right.nullable()) {
        surroundings_.note("Java compares two boxed numbers by identity, and tenon compares their values");
      }
    } else if (left.type != right.type) {
      refuse_call(symbol, {left, right});
    } else if (left.type != JavaType::boolean && left.type != JavaType::character &&
               !(left.is_interned && right.is_interned)) {
      throw JobError(fmt::format("Java's {} asks whether two {}s are one object; tenon's compares their values", symbol,
                                 java_name(left.type)));
    }
    return {infix(left.code, symbol, right.code), JavaType::boolean};
  }

  Term choose(const Java& java) {
    const std::string test = assign(term(java.parts[0]), JavaType::boolean).code;
    const Term first = branch(java.parts[1]);
    const Term second = branch(java.parts[2]);
    JavaType type = first.type == JavaType::null ? second.type : first.type;
    if (is_primitive_number(first.type) && is_primitive_number(second.type)) type = std::max(first.type, second.type);
    // The usual guard, `x == null ? "" : x`, leaves no null.
    const std::string first_null = test == prefix("!", first.is_null) ? Term::kNever : first.is_null;
    const std::string second_null = test == second.is_null ? Term::kNever : second.is_null;
    Term result{choice(test, assign(first, type).code, assign(second, type).code), type,
                choice(test, first_null, second_null)};
    result.is_interned = first.is_interned && second.is_interned;
    result.blurred = result.nullable() && (first.blurred || second.blurred);
    return result;
  }

  Surroundings& surroundings_;
  const Java* sign_tested_ = nullptr;  // what was last seen to be compared with 0
  bool in_branch_ = false;
  size_t row_reads_ = 0;
};

}  // namespace

Term translate(const Java& java, Surroundings& surroundings) { return Translator(surroundings).term(java); }

}  // namespace tenon::talend
