#include "storage/formats/database/sql_text.hpp"

#include <algorithm>

#include "core/base/ascii.hpp"

namespace tenon {
namespace {

constexpr size_t kFirstWords = 4;

bool is_word_byte(char byte) {
  return ascii::is_letter(byte) || ascii::is_digit(byte) || byte == '_' || (byte & 0x80) != 0;
}

/// The size of `sql` up to the end of the first `close` from `from` on, or all of it.
size_t size_through(std::string_view sql, std::string_view close, size_t from) {
  const size_t at = sql.find(close, from);
  return at == std::string_view::npos ? sql.size() : at + close.size();
}

/// The size of the blank or comment that begins `sql`, or 0.
size_t filler_size(std::string_view sql, Product product) {
  if (ascii::is_space(sql.front())) return 1;
  const bool mysql = product == Product::mysql;
  const bool dashes = sql.starts_with("--") && (!mysql || sql.size() == 2 || ascii::is_space(sql[2]));
  if (dashes || (mysql && sql.front() == '#')) return size_through(sql, "\n", 1);
  if (!sql.starts_with("/*") || (mysql && sql.starts_with("/*!"))) return 0;
  if (product != Product::postgresql) return size_through(sql, "*/", 2);
  size_t at = 2;
  for (size_t depth = 1; depth > 0 && at < sql.size(); ++at) {
    const std::string_view pair = sql.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth = pair == "/*" ? depth + 1 : depth - 1;
    ++at;
  }
  return at;
}

size_t quoted_size(std::string_view sql, bool has_escapes) {
  size_t at = 1;
  for (; at < sql.size(); ++at) {
    const bool doubled = sql[at] == sql.front() && sql.substr(at + 1).starts_with(sql.front());
    if (doubled || (has_escapes && sql[at] == '\\')) {
      ++at;
    } else if (sql[at] == sql.front()) {
      break;
    }
  }
  return std::min(at + 1, sql.size());
}

/// The size of the word, quoted text or sign that begins `sql`.
size_t token_size(std::string_view sql, Product product) {
  const bool postgresql = product == Product::postgresql;
  const char first = sql.front();
  if (first == '\'' || first == '"') return quoted_size(sql, product == Product::mysql);
  if (first == '`' && !postgresql) return quoted_size(sql, false);
  if (first == '[' && product == Product::sqlite) return size_through(sql, "]", 1);
  if (postgresql && (sql.starts_with("E'") || sql.starts_with("e'"))) return 1 + quoted_size(sql.substr(1), true);
  size_t size = 1;
  if (first == '$' && postgresql) {
    while (size < sql.size() && is_word_byte(sql[size])) ++size;
    return sql.substr(size).starts_with('$') ? size_through(sql, sql.substr(0, size + 1), size + 1) : size;
  }
  while (is_word_byte(first) && size < sql.size() && (is_word_byte(sql[size]) || sql[size] == '$')) ++size;
  return size;
}

/// Tells, token by token, whether a semicolon would be inside a statement.
class Nesting {
 public:
  [[nodiscard]] bool is_open() const { return parentheses_ > 0 || blocks_ > 0; }

  /// `token` is in lower case.
  void add(const std::string& token, const std::vector<std::string>& first_words) {
    parentheses_ += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (parentheses_ == 0 && !first_words.empty() && first_words.front() == "create") {
      has_body_ |= token == "trigger" || token == "function" || token == "procedure";
    }
    if (has_body_ && parentheses_ == 0) {
      // MySQL's IF and loops are not counted as they open, so their END is taken back.
      const bool uncounted = token == "if" || token == "loop" || token == "while" || token == "repeat";
      if (after_end_ ? uncounted : token == "begin" || token == "case") ++blocks_;
      if (token == "end") --blocks_;
    }
    after_end_ = token == "end";
  }

 private:
  int parentheses_ = 0;
  int blocks_ = 0;
  bool has_body_ = false;
  bool after_end_ = false;
};

}  // namespace

std::vector<SqlStatement> split_statements(std::string_view sql, Product product) {
  std::vector<SqlStatement> statements(1);
  Nesting nesting;
  for (size_t size = 0; !sql.empty(); sql.remove_prefix(size)) {
    size = filler_size(sql, product);
    if (size != 0) continue;
    size = token_size(sql, product);
    if (sql.front() == ';' && !nesting.is_open()) {
      statements.emplace_back();
      nesting = {};
      continue;
    }
    SqlStatement& statement = statements.back();
    statement.text = {statement.text.empty() ? sql.begin() : statement.text.begin(), sql.begin() + size};
    std::string token(sql.substr(0, size));
    std::ranges::transform(token, token.begin(), ascii::to_lower);
    if (ascii::is_letter(token.front()) && statement.first_words.size() < kFirstWords) {
      statement.first_words.push_back(token);
    }
    nesting.add(token, statement.first_words);
  }
  std::erase_if(statements, [](const SqlStatement& statement) { return statement.text.empty(); });
  return statements;
}

std::string quote_sql_name(std::string_view name, Product product) {
  const char mark = product == Product::mysql ? '`' : '"';
  std::string quoted(1, mark);
  for (const char byte : name) quoted.append(byte == mark ? 2 : 1, byte);
  return quoted + mark;
}

}  // namespace tenon
