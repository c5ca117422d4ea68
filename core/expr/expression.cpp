#include "core/expr/expression.hpp"

#include "core/expr/function.hpp"

namespace tenon {

const std::string& Expression::source() const { return program_->source; }

const Type& Expression::type() const { return program_->root.type; }

const Node& Expression::root() const { return program_->root; }

std::optional<Slot> Expression::bare_slot() const {
  const Node& root = program_->root;
  return root.role == Node::Role::slot ? std::optional(root.slot) : std::nullopt;
}

std::span<const Slot> Expression::slots() const { return program_->slots; }

size_t Expression::state_bytes() const { return program_->state_bytes; }

ColumnEntry parse_column_entry(std::string_view entry, std::string_view place) {
  const SourceText source{entry, place};
  std::vector<Token> tokens = tokenize(source);
  tokens.pop_back();
  if (tokens.empty()) source.refuse(0, "expected a column, TABLE.* or EXPRESSION as NAME.");
  const size_t count = tokens.size();
  const auto text_of_first = [&](size_t kept) {
    const size_t begin = tokens.front().extent.begin;
    return std::string(entry.substr(begin, tokens[kept - 1].extent.end - begin));
  };
  const Token& last = tokens.back();
  if (count >= 3 && tokens[count - 2].is("as") && !tokens[count - 3].is(".")) {
    if (!last.is_name() || last.text.empty())
      source.refuse(last.extent.begin, "expected a name, in backquotes if it is not one word.");
    return {.source = text_of_first(count - 2), .name = last.text, .renamed = true};
  }
  const bool qualified = count == 3 && tokens[0].is_name() && tokens[1].is(".");
  if (qualified && last.is("*")) return {.star_table = tokens[0].text};
  const bool plain = last.is_name() && (qualified || (count == 1 && !last.is_literal_word()));
  return {.source = text_of_first(count), .name = plain ? last.text : ""};
}

std::string spell_name(std::string_view name) {
  if (is_plain_name(name)) return std::string(name);
  std::string spelling = "`";
  for (const char c : name) spelling.append(c == '`' ? 2 : 1, c);
  return spelling + '`';
}

}  // namespace tenon
