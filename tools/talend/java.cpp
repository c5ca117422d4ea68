#include "tools/talend/java.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/expr/lexer.hpp"
#include "tenon/error.hpp"

namespace tenon::talend {
namespace {

using Form = Java::Form;

constexpr size_t kMaxDepth = 400;  // each level costs a few stack frames, here and in the translator

struct Operator {
  std::string_view symbol;
  int binding;
};

// A symbol comes before those that it starts with.
constexpr Operator kOperators[] = {{"||", 1},  {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6}, {"!=", 6},
                                   {">>>", 8}, {"<<", 8}, {">>", 8}, {"<=", 7}, {">=", 7}, {"<", 7},  {">", 7},
                                   {"+", 9},   {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

constexpr std::string_view kPrimitives[] = {"boolean", "byte", "char", "double", "float", "int", "long", "short"};

bool in_word(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || byte == '_' || byte == '$' || code >= 0x80;
}

[[noreturn]] void refuse_depth() { throw JobError(fmt::format("it is more than {} levels deep", kMaxDepth)); }

void add_part(Java& node, Java part) {
  node.depth = std::max(node.depth, part.depth + 1);
  if (node.depth > kMaxDepth) refuse_depth();
  node.parts.push_back(std::move(part));
}

template <typename... Parts>
Java make(Form form, std::string text, Parts... parts) {
  Java node{form, std::move(text)};
  (add_part(node, std::move(parts)), ...);
  return node;
}

/// Recursive descent over the text itself. `rest_` always starts at a token.
class Parser {
 public:
  explicit Parser(std::string_view source) : rest_(source) { advance(0); }

  Java parse() {
    Java tree = expression();
    accept(';');  // Talend pastes an expression at the end of a statement, where one more does no harm
    if (!rest_.empty()) refuse("an operator");
    return tree;
  }

  std::vector<Statement> statements() {
    std::vector<Statement> all;
    while (!rest_.empty()) {
      if (accept(';')) continue;
      Statement& statement = all.emplace_back();
      std::string_view start = rest_;
      statement.value = expression();
      if (statement.value.form == Form::name && accept('=')) {
        statement.target = statement.value.text;
        start = rest_;
        statement.value = expression();
      }
      statement.source = start.substr(0, start.size() - rest_.size());
      expect(';');
    }
    return all;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    throw JobError(fmt::format("expected {} at {}", expected, rest_.empty() ? "the end" : quote(rest_)));
  }

  [[nodiscard]] char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  /// Takes `count` bytes, and passes over the spaces and comments after them.
  std::string advance(size_t count) {
    std::string taken(rest_.substr(0, count));
    for (;;) {
      rest_.remove_prefix(std::min(count, rest_.size()));
      if (std::isspace(static_cast<unsigned char>(peek())) != 0) {
        count = 1;
      } else if (rest_.starts_with("//")) {
        count = rest_.find_first_of("\r\n");
      } else if (rest_.starts_with("/*") && rest_.find("*/", 2) != std::string_view::npos) {
        count = rest_.find("*/", 2) + 2;
      } else {
        return taken;
      }
    }
  }

  bool accept(char symbol) {
    if (peek() != symbol) return false;
    advance(1);
    return true;
  }

  void expect(char symbol) {
    if (!accept(symbol)) refuse({&symbol, 1});
  }

  void refuse_increment() const {
    if (rest_.starts_with("++") || rest_.starts_with("--")) throw JobError("++ and -- change a value between rows");
  }

  std::string word() {
    if (!in_word(peek())) refuse("a name or a value");
    return advance(std::ranges::find_if_not(rest_, in_word) - rest_.begin());
  }

  Java deeper(Java (Parser::*rule)()) {
    if (++nesting_ > kMaxDepth) refuse_depth();
    Java node = (this->*rule)();
    --nesting_;
    return node;
  }

  Java expression() {
    Java test = binary(1);
    if (!accept('?')) return test;
    Java chosen = deeper(&Parser::expression);
    expect(':');
    return make(Form::choice, "", std::move(test), std::move(chosen), deeper(&Parser::expression));
  }

  Java binary(int loosest) {
    for (Java left = unary();;) {
      refuse_increment();
      const auto* const next = std::ranges::find_if(kOperators, [&](auto op) { return rest_.starts_with(op.symbol); });
      if (next == std::end(kOperators) || next->binding < loosest) return left;
      advance(next->symbol.size());
      Java right = binary(next->binding + 1);
      left = make(Form::binary, std::string(next->symbol), std::move(left), std::move(right));
    }
  }

  Java unary() {
    refuse_increment();
    if (const char sign = peek(); accept('!') || accept('-') || accept('+') || accept('~')) {
      return make(Form::unary, {sign}, deeper(&Parser::unary));
    }
    if (!accept('(')) return postfix(primary());
    Java inner = deeper(&Parser::expression);
    expect(')');
    const bool operand_follows = in_word(peek()) || peek() == '(' || peek() == '"' || peek() == '\'';
    if (inner.form == Form::name && (operand_follows || std::ranges::count(kPrimitives, inner.text) != 0)) {
      return make(Form::cast, inner.text, deeper(&Parser::unary));
    }
    return postfix(std::move(inner));
  }

  Java postfix(Java node) {
    for (;;) {
      if (accept('[')) {
        node = make(Form::index, "", std::move(node), deeper(&Parser::expression));
        expect(']');
      } else if (!accept('.')) {
        return node;
      } else if (const std::string member = "." + word(); node.form == Form::name && peek() != '(') {
        node.text += member;
      } else {
        node = with_arguments(make(Form::call, member, std::move(node)));
      }
    }
  }

  Java with_arguments(Java call) {
    expect('(');
    if (accept(')')) return call;
    do {
      add_part(call, deeper(&Parser::expression));
    } while (accept(','));
    expect(')');
    return call;
  }

  Java primary() {
    if (peek() == '"') return {Form::string, quoted()};
    if (peek() == '\'') return {Form::character, quoted()};
    if (ascii::is_digit(peek(peek() == '.' ? 1 : 0))) return {Form::number, number()};
    std::string name = word();
    if (name != "new") return peek() == '(' ? with_arguments({Form::call, name}) : Java{Form::name, name};
    for (name += " " + word(); accept('.');) name += "." + word();
    return with_arguments({Form::call, name});
  }

  std::string number() {
    const bool hex = peek(1) == 'x' || peek(1) == 'X';
    const auto is_exponent_sign = [&](size_t at) {
      return !hex && (peek(at) == '+' || peek(at) == '-') && (peek(at - 1) == 'e' || peek(at - 1) == 'E');
    };
    size_t end = 1;
    while (in_word(peek(end)) || peek(end) == '.' || is_exponent_sign(end)) ++end;
    return advance(end);
  }

  /// Respells the escapes that only Java has, and leaves the rest to tenon's own lexer.
  std::string quoted() {
    constexpr unsigned kBackspace = 8;
    constexpr unsigned kFormFeed = 12;
    const char mark = peek();
    std::string spelt{mark};
    for (rest_.remove_prefix(1); peek() != mark;) {
      if (rest_.empty()) refuse("a closing quote");
      size_t length = peek() == '\\' ? 2 : 1;
      if (length == 1 || std::string_view("ntru\\\"'").find(peek(1)) != std::string_view::npos) {
        spelt += rest_.substr(0, length);
      } else {
        unsigned code = peek(1) == 'b' ? kBackspace : kFormFeed;
        if (peek(1) != 'b' && peek(1) != 'f') {
          const std::string_view octal = rest_.substr(1, peek(1) <= '3' ? 3 : 2);
          length = std::from_chars(octal.data(), octal.data() + octal.size(), code, 8).ptr - rest_.data();
          if (length == 1) refuse("one of Java's escapes");
        }
        spelt += fmt::format("\\u{:04X}", code);
      }
      rest_.remove_prefix(length);
    }
    spelt += advance(1);
    return tokenize({spelt, "a string"}).front().text;
  }

  std::string_view rest_;
  size_t nesting_ = 0;
};

}  // namespace

Java parse_java(std::string_view source) { return Parser(source).parse(); }

std::vector<Statement> parse_statements(std::string_view source) { return Parser(source).statements(); }

int binding_of(std::string_view symbol) {
  const auto* const found = std::ranges::find(kOperators, symbol, &Operator::symbol);
  return found == std::end(kOperators) ? 0 : found->binding;
}

}  // namespace tenon::talend
