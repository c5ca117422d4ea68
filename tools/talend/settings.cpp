#include "tools/talend/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "tenon/error.hpp"
#include "tools/talend/translate.hpp"

namespace tenon::talend {
namespace {

using Form = Java::Form;

/// The surroundings of a constant, which may use no name of the job.
class Nowhere final : public Surroundings {
 public:
  std::optional<Term> find(std::string_view /*owner*/, std::string_view /*member*/) override { return std::nullopt; }
  std::string global(const std::string& /*key*/) override { refuse(); }
  std::string zone() override { refuse(); }
  [[nodiscard]] bool is_input(std::string_view /*name*/) const override { return false; }
  std::string sequence(const std::string& /*name*/, const std::string& /*start*/,
                       const std::string& /*step*/) override {
    refuse();
  }
  void note(std::string_view /*difference*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw JobError("only a constant is translated here"); }
};

/// Gives whether `java` is a String, which makes a `+` join rather than add.
bool add_pieces(const Draft& draft, const Java& java, std::vector<Piece>& pieces) {
  constexpr std::string_view kContext = "context.";
  const auto is_call = [&](std::string_view method, size_t parts) {
    return java.form == Form::call && java.text == method && java.parts.size() == parts;
  };
  if (java.form == Form::string || java.form == Form::character || java.form == Form::number) {
    if (pieces.empty() || pieces.back().sort != Piece::Sort::text) pieces.emplace_back();
    pieces.back().text += java.text;
    return java.form == Form::string;
  }
  if (java.form == Form::name && java.text.starts_with(kContext)) {
    pieces.push_back({Piece::Sort::context, java.text.substr(kContext.size())});
    const JavaType type = java_type(draft.context_value(pieces.back().text).type);
    if (type != JavaType::date) return type == JavaType::string;
  } else if (is_call(".get", 2) && java.parts[0].text == "globalMap" && java.parts[1].form == Form::string) {
    pieces.push_back({Piece::Sort::global, java.parts[1].text});
    return false;
  } else if (is_call(".toString", 1) || (java.form == Form::cast && java_type(java.text) != JavaType::date)) {
    return add_pieces(draft, java.parts[0], pieces) || java.form == Form::call || java.text == "String";
  } else if (is_call(".concat", 2) || (java.form == Form::binary && java.text == "+")) {
    const bool left = add_pieces(draft, java.parts[0], pieces);
    if (add_pieces(draft, java.parts[1], pieces) || left) return true;
  }
  throw JobError("this is translated only where it joins text, context variables and globalMap values");
}

}  // namespace

std::string placeholder_for(Draft& draft, const Piece& variable) {
  const bool is_context = variable.sort == Piece::Sort::context;
  return "${" + (is_context ? draft.context_param(variable.text) : draft.global_param(variable.text)) + "}";
}

Term constant_term(std::string_view java, JavaType type) {
  Nowhere nowhere;
  return assign(translate(parse_java(java), nowhere), type);
}

std::string Settings::place(std::string_view part) const { return fmt::format("{}, {}", component_.name, part); }

bool Settings::is_set(std::string_view key) const {
  const std::string value = component_.setting(key);
  return !value.empty() && value != "false" && value != "0" && value != "\"\"";
}

void Settings::refuse(std::string_view key, std::string_view reason) {
  if (is_set(key)) draft_.fail(place(key), reason);
}

std::vector<Piece> Settings::pieces(std::string_view java) const {
  if (holds_secret(java)) throw JobError("it seems to hold a password, so it is not copied");
  if (java == R"(""")") return {{.text = "\""}};
  std::vector<Piece> parts;
  if (!java.empty()) add_pieces(draft_, parse_java(java), parts);
  std::erase_if(parts, [](const Piece& piece) { return piece.text.empty(); });
  return parts;
}

std::string Settings::with_placeholders(const std::vector<Piece>& parts) {
  std::string text;
  for (const Piece& piece : parts) {
    if (piece.sort == Piece::Sort::text) {
      text += escape_placeholders(piece.text);
      continue;
    }
    if (text.ends_with('$')) throw JobError("tenon cannot put a param straight after a $");
    text += placeholder_for(draft_, piece);
  }
  return text;
}

std::string Settings::constant(std::string_view java, std::string_view part) {
  std::string text;
  for (const Piece& piece : pieces(java)) {
    if (piece.sort == Piece::Sort::text) {
      text += piece.text;
      continue;
    }
    const auto value = piece.sort == Piece::Sort::context ? draft_.context_value(piece.text).text : std::nullopt;
    if (!value) throw JobError("only a literal, or a context variable with a value, is translated here");
    draft_.note(place(part), "this is now fixed at the value of context." + piece.text);
    text += *value;
  }
  return text;
}

std::string Settings::path(std::string_view key, const std::string& flow) {
  std::string path;
  const bool known = draft_.attempt(place(key), [&] {
    const std::vector<Piece> parts = pieces(component_.setting(key));
    if (parts.empty()) throw JobError("it names no file");
    const bool is_plain = parts.size() == 1 && parts[0].sort == Piece::Sort::text;
    path = is_plain ? draft_.path_param(flow, parts[0].text) : with_placeholders(parts);
    if (const Param* const whole = sole_param(path, draft_.job.params); whole != nullptr && whole->text.empty()) {
      const std::string name = draft_.context_param(parts[0].text);
      draft_.job.params.erase(name);
      draft_.wanted[name] = "the path of " + component_.name;
    }
  });
  return known ? path : draft_.path_param(flow);
}

void Settings::read(std::string_view key, std::string_view rule, Dialect& dialect) {
  const std::string java = component_.setting(key);
  if (java.empty()) return;
  draft_.attempt(place(key), [&] {
    const std::string name(rule);
    const Setting setting{.name = name, .place = name, .text = constant(java, key)};
    std::ranges::find(dialect_rules(), rule, &DialectRule::name)->read(setting, dialect);
  });
}

std::string Settings::date_pattern(const Field& field) {
  std::string pattern = constant(field.pattern, "column " + field.name);
  if (pattern.empty()) throw JobError("the date has no pattern");
  check_date_pattern(pattern);
  return pattern;
}

}  // namespace tenon::talend
