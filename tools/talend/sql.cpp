#include "tools/talend/sql.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/job/placeholders.hpp"
#include "tenon/error.hpp"

namespace tenon::talend {
namespace {

constexpr char kGap = '\0';  // stands for a variable while the text around it is read

[[noreturn]] void refuse_variable(const Piece& variable) {
  throw JobError(
      fmt::format("{} is joined into the SQL, and tenon binds only a whole value; write it out there",
                  variable.sort == Piece::Sort::context ? "context." + variable.text : quote(variable.text)));
}

}  // namespace

bool Sql::Token::is(std::string_view words) const {
  return (sort == Sort::word || sort == Sort::symbol) &&
         fmt::format(" {} ", words).find(" " + absl::AsciiStrToLower(spelling) + " ") != std::string::npos;
}

std::string Sql::Token::name() const {
  if (sort == Sort::quoted_name) return spelling.substr(1, spelling.size() - 2);
  const bool is_name = sort == Sort::word && !ascii::is_digit(spelling[0]) &&
                       !is("end null true false current_date current_timestamp sysdate");
  return is_name ? spelling : "";
}

Sql::Sql(const std::vector<Piece>& pieces) : tokens_(1) {
  static const RE2 kToken(
      R"(((?:\s|--[^\n]*|/\*(?s:.*?)\*/)*))"
      R"((?:([\w$\x00\x80-\xff]+)|("[^"]*"|`[^`]*`|\[[^\]']*\])|('(?:[^']|'')*')|([<>!]=|<>|\S)|$))",
      RE2::Latin1);
  std::string text;
  std::vector<Piece> variables;
  for (const Piece& piece : pieces) {
    if (piece.text.find(kGap) != std::string::npos) throw JobError("it has a zero byte");
    if (piece.sort != Piece::Sort::text) variables.push_back(piece);
    text += piece.sort == Piece::Sort::text ? absl::StrReplaceAll(piece.text, {{"\r\n", "\n"}}) : std::string{kGap};
  }
  auto variable = variables.begin();
  re2::StringPiece rest(text);
  std::string lead;
  std::string sorts[4];  // in the order of Token::Sort
  for (int depth = 0; !rest.empty() && RE2::Consume(&rest, kToken, &lead, sorts, sorts + 1, sorts + 2, sorts + 3);) {
    if (lead.find(kGap) != std::string::npos) refuse_variable(*variable);
    const auto* const found = std::ranges::find_if(sorts, [](const std::string& sort) { return !sort.empty(); });
    if (found == std::end(sorts)) break;
    Token token{static_cast<Token::Sort>(found - sorts), lead, *found};
    depth -= static_cast<int>(token.is(")"));
    token.depth = depth;
    depth += static_cast<int>(token.is("("));
    if (found->find(kGap) != std::string::npos) {
      token.variable = *variable++;
      if (*found != std::string{kGap} && *found != std::string{'\'', kGap, '\''}) refuse_variable(token.variable);
      token.sort = found->size() == 1 ? Token::Sort::variable : Token::Sort::quoted_variable;
    }
    tokens_.push_back(std::move(token));
  }
  if (tokens_.size() == 1) throw JobError("it has no SQL");
  tokens_[1].lead = ascii::trim_start(std::string(tokens_[1].lead));
  tokens_.emplace_back();
}

std::vector<size_t> Sql::ends_of_items() const {
  std::vector<size_t> ends;
  bool in_list = false;
  for (size_t at = 1; at < tokens_.size(); ++at) {
    const Token& token = tokens_[at];
    if (token.depth != 0) continue;
    const bool is_last = at + 1 == tokens_.size() || token.is("from union ;");
    if (in_list && (is_last || token.is(","))) ends.push_back(at - 1);
    if (in_list && is_last) break;
    in_list = in_list || token.is("select");
  }
  return ends;
}

std::vector<std::string> Sql::name_columns(const Fields& fields) {
  const std::vector<size_t> ends = ends_of_items();
  if (ends.size() != fields.size() || std::ranges::any_of(ends, [&](size_t at) { return tokens_[at].is("*"); })) {
    return {};
  }
  std::vector<std::string> names;
  size_t added = 0;
  for (const size_t end : ends) {
    const Token& before = tokens_[end + added - 1];
    std::string name = tokens_[end + added].name();
    // After an operator, as in `a + b` or `a::text`, a word does not name the column.
    size_t start = end + added;
    while (start > 2 && tokens_[start - 1].is(".")) start -= 2;
    const Token& lead = tokens_[start - 1];
    const bool is_bare = lead.is(", select distinct all") || tokens_[start - (start > 1 ? 2 : 1)].is("top");
    const bool is_alias = !before.is(".") && !is_bare && (before.sort != Token::Sort::symbol || before.is(")"));
    if (before.is("as") && name.empty()) return {};  // MySQL takes text for a name
    const auto is_taken = [&](const std::string& wanted) {
      return std::ranges::any_of(names,
                                 [&](const std::string& each) { return ascii::equal_ignoring_case(each, wanted); });
    };
    if (name.empty() || (!is_bare && !is_alias) || is_taken(name)) {
      if (is_alias && !name.empty()) return {};
      for (name = safe_name(fields[names.size()].name); is_taken(name);) name += '_';
      tokens_.insert(tokens_.begin() + static_cast<ptrdiff_t>(end + ++added), {Token::Sort::word, " AS ", name});
    }
    names.push_back(name);
  }
  return names;
}

void Sql::ask_for_keys(const std::string& key, const std::function<std::string(const std::string&)>& name_of) {
  const bool mixes_rows = std::ranges::any_of(tokens_, [](const Token& token) {
    return token.is(
        "or not case join union except minus intersect limit top fetch rownum over group having count sum "
        "min max avg");
  });
  for (size_t at = 2; at + 1 < tokens_.size(); ++at) {
    Token& token = tokens_[at];
    if (!token.is_variable() || token.variable.sort != Piece::Sort::global || token.variable.text != key) continue;
    size_t start = at - 2;
    while (start > 2 && tokens_[start - 1].is(".")) start -= 2;
    const std::string column = tokens_[at - 2].name();
    const bool is_whole_test = !column.empty() && tokens_[start - 1].is("where and") && tokens_[at - 1].is("=") &&
                               (at + 2 == tokens_.size() || tokens_[at + 1].is("and order ;"));
    if (mixes_rows || !is_whole_test || token.depth != 0) {
      throw JobError("a reload is translated only where a plain query of one table tests `column = value`");
    }
    tokens_[at - 1] = {Token::Sort::word, " ", "IN"};
    token = {Token::Sort::placeholder, " ", fmt::format("(${{keys.{}}})", name_of(column))};
  }
}

bool Sql::is_value(size_t at, const Draft& draft) const {
  const Token& token = tokens_[at];
  const Token& before = tokens_[at - 1];
  if (token.sort == Token::Sort::quoted_variable) {
    // No param can follow the name of a type, or a letter such as the N of N'text'.
    return !before.is("date time timestamp interval") && (before.sort != Token::Sort::word || !token.lead.empty());
  }
  if (before.is(".") || tokens_[at + 1].is(". (")) return false;
  const bool is_compared = before.is("= < > <= >= <> !=");
  if (token.variable.sort == Piece::Sort::global) return is_compared;
  const ContextValue& value = draft.context_value(token.variable.text);
  if (java_type(value.type) <= JavaType::decimal) return !before.is("by top");
  return is_compared && RE2::FullMatch(value.text.value_or(""), R"(-?[\d.]*)");
}

std::string Sql::bind(Draft& draft) const {
  std::string bound;
  std::string text;  // since the last placeholder
  for (size_t at = 1; at + 1 < tokens_.size(); ++at) {
    const Token& token = tokens_[at];
    text += token.lead;
    if (!token.is_variable() && token.sort != Token::Sort::placeholder) {
      text += token.spelling;
      continue;
    }
    bound += escape_placeholders(std::exchange(text, {}));
    if (token.is_variable() && !is_value(at, draft)) refuse_variable(token.variable);
    bound += token.is_variable() ? placeholder_for(draft, token.variable) : token.spelling;
  }
  return bound + escape_placeholders(text);
}

}  // namespace tenon::talend
