#include "tools/talend/term.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/names.hpp"
#include "core/expr/lexer.hpp"
#include "tenon/error.hpp"
#include "tools/talend/java.hpp"

namespace tenon::talend {
namespace {

struct TypeName {
  std::string_view boxed;
  std::string_view primitive;
  JavaType type;
  std::string_view in_tenon;
};

// Messages use the first name of a type.
constexpr TypeName kTypes[] = {
    {"Integer", "int", JavaType::int32, "int"},        {"Short", "short", JavaType::int32, "int"},
    {"Byte", "byte", JavaType::int32, "int"},          {"Long", "long", JavaType::int64, "int"},
    {"Float", "float", JavaType::float32, "float"},    {"Double", "double", JavaType::float64, "float"},
    {"BigDecimal", "", JavaType::decimal, "decimal"},  {"String", "", JavaType::string, "text"},
    {"Directory", "", JavaType::string, "text"},       {"File", "", JavaType::string, "text"},
    {"Password", "", JavaType::string, "text"},        {"Character", "char", JavaType::character, "text"},
    {"Boolean", "boolean", JavaType::boolean, "bool"}, {"Date", "", JavaType::date, "timestamp"},
    {"Object", "", JavaType::object, "text"},          {"null", "", JavaType::null, "text"},
};

// Beyond those of `binding_of`.
constexpr int kChoiceBinding = 0;
constexpr int kOperandBinding = 11;

/// The loosest operator of `code` that is outside all parentheses.
int binding_of_code(const std::string& code) {
  int loosest = kOperandBinding;
  int depth = 0;
  bool after_operand = false;
  for (const Token& token : tokenize({code, "its translation"})) {
    const bool is_symbol = token.sort == Token::Sort::symbol;
    depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    if (depth == 0 && is_symbol && after_operand) {
      if (token.is("?")) return kChoiceBinding;
      if (const int binding = binding_of(token.text); binding != 0) loosest = std::min(loosest, binding);
    }
    after_operand = !is_symbol || token.is(")");
  }
  return loosest;
}

std::string enclosed(const std::string& code, int binding) {
  return binding_of_code(code) < binding ? "(" + code + ")" : code;
}

}  // namespace

JavaType java_type(std::string_view name) {
  if (name.starts_with("id_")) name.remove_prefix(3);
  const auto* const found = std::ranges::find_if(
      kTypes, [&](const TypeName& type) { return type.boxed == name || (!name.empty() && type.primitive == name); });
  return found == std::end(kTypes) ? JavaType::object : found->type;
}

std::string_view java_name(JavaType type) { return std::ranges::find(kTypes, type, &TypeName::type)->boxed; }

std::string tenon_type(JavaType type) {
  return std::string(std::ranges::find(kTypes, type, &TypeName::type)->in_tenon);
}

std::string infix(const std::string& left, std::string_view symbol, const std::string& right) {
  const bool connective = symbol == "&&" || symbol == "||";
  if (connective) {
    const std::string_view neutral = symbol == "&&" ? "true" : "false";
    if (left == neutral || left.empty()) return right;
    if (right == neutral) return left;
  }
  const int binding = binding_of(symbol);
  return fmt::format("{} {} {}", enclosed(left, binding), symbol, enclosed(right, connective ? binding : binding + 1));
}

std::string prefix(std::string_view symbol, const std::string& operand) {
  if (symbol == "!" && operand == Term::kNever) return "true";
  return fmt::format("{}{}", symbol, enclosed(operand, kOperandBinding));
}

std::string choice(const std::string& test, const std::string& chosen, const std::string& otherwise) {
  if (test == Term::kNever || chosen == otherwise) return otherwise;
  if (chosen == "true" && otherwise == "false") return test;
  return fmt::format("{} ? {} : {}", enclosed(test, kChoiceBinding + 1), enclosed(chosen, kChoiceBinding + 1),
                     otherwise);
}

std::string fill(std::string_view pattern, const std::vector<std::string>& arguments) {
  std::string code;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    code += pattern.substr(0, open);
    const std::string& argument = arguments.at(pattern[open + 1] - '0');
    pattern.remove_prefix(open + 3);
    const bool stands_alone = (code.empty() || code.ends_with('(') || code.ends_with(", ")) &&
                              (pattern.empty() || pattern.starts_with(')') || pattern.starts_with(','));
    code += stands_alone ? argument : enclosed(argument, kOperandBinding);
  }
  return code += pattern;
}

Term whole_term(int64_t value, JavaType type) {
  return {.code = std::to_string(value), .type = type, .literal = std::to_string(value)};
}

Term number_term(std::string spelling) {
  std::erase(spelling, '_');
  std::ranges::transform(spelling, spelling.begin(), [](char byte) { return byte >= 'A' ? byte | ' ' : byte; });
  const bool hex = spelling.starts_with("0x");
  const char suffix = spelling.back();
  const bool floating = !hex && spelling.find_first_of(".efd") != std::string::npos;
  if (suffix == 'l' || (floating && (suffix == 'f' || suffix == 'd'))) spelling.pop_back();
  const char* const end = spelling.data() + spelling.size();
  const auto check = [&](std::from_chars_result read) {
    if (read.ec != std::errc() || read.ptr != end) throw JobError("cannot read the number " + quote(spelling));
  };
  if (floating) {
    double value = 0;
    check(std::from_chars(spelling.data(), end, value));
    std::string digits = fmt::format("{}", value);
    if (digits.find('e') != std::string::npos) digits = fmt::format("float(\"{}\")", digits);
    return {.code = fill("float({0})", {digits}),
            .type = suffix == 'f' ? JavaType::float32 : JavaType::float64,
            .literal = digits};
  }
  int64_t value = 0;
  check(std::from_chars(spelling.data() + (hex ? 2 : 0), end, value, hex ? 16 : spelling.starts_with('0') ? 8 : 10));
  if (suffix != 'l' && hex) value = static_cast<int32_t>(value);
  return whole_term(value, suffix == 'l' ? JavaType::int64 : JavaType::int32);
}

Term string_term(const std::string& text) {
  return {.code = text_literal(text), .type = JavaType::string, .literal = text, .is_interned = true};
}

Term assign(Term term, JavaType type) {
  if (term.type == type || type == JavaType::object) return term;
  if (term.type != JavaType::null && !(is_primitive_number(type) && term.type < type)) {
    throw JobError(fmt::format("it gives {} where {} is needed", java_name(term.type), java_name(type)));
  }
  if (is_whole(term.type) && is_floating(type)) {
    term.code = fill("float({0})", {term.code});
    term.is_copy = false;
  }
  term.type = type;
  return term;
}

std::string as_text(const Term& term) {
  if (term.type == JavaType::date) throw JobError("Java's own text for a Date has no translation; give it a pattern");
  if (tenon_type(term.type) == "text" || term.code == "null") return term.code;
  // Java never writes a float without a point.
  return fill(is_floating(term.type) ? R"(regex_replace(text({0}), "^-?\d+$", "$0.0"))" : "text({0})", {term.code});
}

void check_date_pattern(std::string_view pattern) {
  std::string letters;
  bool quoted = false;
  for (const char letter : pattern) {
    quoted = quoted != (letter == '\'');
    if (!quoted) letters += letter;
  }
  if (const auto digits = std::ranges::count(letters, 'S'); digits != 0 && digits != 3) {
    throw JobError(fmt::format("in {}, Java's S counts milliseconds and tenon's is a fraction", quote(pattern)));
  }
  if (letters.find_first_of("wY") != std::string::npos) {
    throw JobError(fmt::format("in {}, Java's weeks depend on the locale and tenon's are ISO's", quote(pattern)));
  }
}

}  // namespace tenon::talend
