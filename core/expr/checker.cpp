#include "core/expr/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/expr/evaluator.hpp"
#include "core/value/decimal.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"

// The only conversions that an expression makes unasked:
//  - an int widens to a decimal and that to a float, and a date widens to a timestamp;
//  - constant text is read as a date, a time or an ip, where one is wanted;
//  - null and empty text stand for the null of any kind.

namespace tenon {
namespace {

/// Past this much constant text, calls are left to run time, so that a short source cannot hold much memory.
constexpr size_t kMaxConstantBytes = kMiB;

/// A call of `function` on arguments that already have the kinds it takes.
Node make_call(const Function& function, std::vector<Node> arguments, Extent extent) {
  Node call{.role = Node::Role::call, .extent = extent, .function = &function};
  call.type.kind = function.result ? *function.result : arguments.front().kind();
  for (const Node& argument : arguments) call.depth = std::max(call.depth, argument.depth + 1);
  call.arguments = std::move(arguments);
  return call;
}

/// A clause that says what `node` is, such as `o.price is a decimal`.
std::string describe(const Node& node, const SourceText& source) {
  return fmt::format("{} is {}", source.excerpt(node.extent), kind_noun(node.kind()));
}

/// A sentence, after a space, on how `node` could get another type; empty if there is nothing to suggest.
std::string_view retyping_advice(const Node& node) {
  if (node.kind() != Kind::text) return "";
  if (node.role == Node::Role::slot) return " Give the column a type in `types`.";
  if (node.role == Node::Role::constant)
    return " Only text, dates, times and addresses go in quotes, dates as \"2024-12-31\".";
  return " Convert it with int(), decimal() or date(), or give its column a type in `types`.";
}

bool is_null_constant(const Node& node) {
  return node.kind() == Kind::null || (node.is_text_constant() && node.value.is_null());
}

/// The kinds that have no literal of their own.
bool is_written_as_text(Kind kind) { return is_time(kind) || kind == Kind::ip; }

std::optional<Kind> next_wider(Kind kind) {
  if (kind == Kind::integer) return Kind::decimal;
  if (kind == Kind::decimal) return Kind::floating;
  if (kind == Kind::date) return Kind::timestamp;
  return std::nullopt;
}

std::optional<Kind> widened(Kind kind, KindSet wanted) {
  std::optional<Kind> wider = kind;
  while (wider && !wanted.has(*wider)) wider = next_wider(*wider);
  return wider;
}

/// An int is held as a decimal is, and a date as a timestamp is, so only a float takes any work.
void widen(Node& node, Kind kind) {
  if (node.kind() == kind) return;
  if (kind == Kind::floating && !is_null_constant(node)) {
    if (node.is_constant()) {
      if (!node.value.is_null()) node.value = Value::of_float(decimal::to_float(node.value));
    } else {
      const Extent extent = node.extent;
      node = make_call(find_function("float").front(), only(std::move(node)), extent);
    }
  }
  if (is_null_constant(node)) node.value = Value();
  node.type = {.kind = kind};
}

bool try_reading(Node& node, const Type& type) {
  const std::optional<Value> value = parse_value(node.value.text(), type);
  if (!value) return false;
  node.value = *value;
  node.type = {.kind = type.kind};
  return true;
}

/// Reads constant text in ISO form, or else as the column that it meets is written.
void read_constant_as(Node& node, const Type& type, const SourceText& source) {
  if (try_reading(node, {.kind = type.kind, .zone = type.zone}) || try_reading(node, type)) return;
  if (type.kind == Kind::date && try_reading(node, {.kind = Kind::timestamp})) return;
  std::string_view example = "2024-12-31";
  if (type.kind == Kind::timestamp) example = "2024-12-31 23:59:00";
  if (type.kind == Kind::instant) example = "2024-12-31T23:59:00Z";
  if (type.kind == Kind::ip) example = "192.0.2.1";
  source.refuse(node.extent.begin,
                fmt::format("{} is not {}, such as \"{}\".", quote(node.value.text()), kind_noun(type.kind), example));
}

[[noreturn]] void refuse_mix(const Node& first, const Node& second, std::string_view operation,
                             const SourceText& source) {
  std::string_view advice = retyping_advice(first.is_untyped_column() || second.kind() != Kind::text ? first : second);
  if (is_time(first.kind()) && is_time(second.kind())) {
    advice = " Convert one with to_local(x, zone) or to_instant(x, zone).";
  }
  source.refuse(second.extent.begin, fmt::format("{} needs values of one type, but {} and {}.{}", operation,
                                                 describe(first, source), describe(second, source), advice));
}

/// The kind that `node` would take on to be one of `wanted`; nothing if it cannot be.
std::optional<Kind> coerced_kind(const Node& node, KindSet wanted) {
  if (wanted.has(node.kind())) return node.kind();
  if (is_null_constant(node)) return Kind::null;
  if (!node.is_text_constant()) return widened(node.kind(), wanted);
  const Kind written = recognise(node.value.text());
  return is_written_as_text(written) ? widened(written, wanted) : std::nullopt;
}

/// Makes `node` one of `wanted`, which `coerced_kind` must allow.
void coerce(Node& node, KindSet wanted) {
  const Kind kind = *coerced_kind(node, wanted);
  if (node.is_text_constant() && is_written_as_text(kind)) try_reading(node, {.kind = kind});
  widen(node, kind);
}

/// Brings `nodes` to one kind, and returns it. Throws JobError, which says that `operation` cannot mix them.
Kind unify(std::span<Node* const> nodes, std::string_view operation, const SourceText& source) {
  const auto guide = std::ranges::find_if(nodes, [](const Node* node) { return is_written_as_text(node->kind()); });
  const Node* widest = nodes.front();
  for (Node* const node : nodes) {
    if (is_null_constant(*node)) continue;
    if (guide != nodes.end() && node->is_text_constant()) read_constant_as(*node, (*guide)->type, source);
    if (is_null_constant(*widest) || widened(widest->kind(), {node->kind()})) widest = node;
    if (!comparable(widest->kind(), node->kind())) refuse_mix(*widest, *node, operation, source);
  }
  const Kind kind = widest->kind();
  for (Node* const node : nodes) widen(*node, kind);
  return kind;
}

/// The `units_per_second` of the durations among `arguments`, or 0 if there are none. Throws JobError if they differ.
uint32_t shared_unit(const std::vector<Node>& arguments, const SourceText& source) {
  const Node* first = nullptr;
  for (const Node& argument : arguments) {
    if (argument.type.units_per_second == 0) continue;
    if (first == nullptr) first = &argument;
    if (!units_differ(first->type, argument.type)) continue;
    source.refuse(argument.extent.begin,
                  explain_units(source.excerpt(first->extent), first->type, source.excerpt(argument.extent),
                                argument.type, Convert::in_expression));
  }
  return first != nullptr ? first->type.units_per_second : 0;
}

/// Whether a number that `function` makes of durations has their unit. Multiplying and dividing are how a unit is
/// changed.
bool keeps_unit(const Function& function) {
  const std::string_view name = function.name;
  return function.result ? name == "int" || name == "decimal" || name == "float" : name != "*" && name != "div";
}

/// The type of `decimal(x, precision, scale)`, which an output keeps. Throws JobError.
Type sized_decimal(const Node& precision, const Node& scale, const SourceText& source) {
  for (const Node* const size : {&precision, &scale}) {
    if (size->is_constant() && !size->value.is_null()) continue;
    source.refuse(size->extent.begin,
                  "the precision and the scale of a decimal are constants. To vary the places, use round().");
  }
  try {
    return parse_type(fmt::format("decimal({},{})", precision.value.integer(), scale.value.integer()));
  } catch (const JobError& error) {
    source.refuse(precision.extent.begin, error.what());
  }
}

/// The batch on which constants are computed.
class OneRow final : public Inputs {
 public:
  [[nodiscard]] size_t size() const override { return 1; }
  [[nodiscard]] std::span<const Value> read(Slot /*slot*/) override { return {}; }
};

const Function& join_function() { return find_function("+").back(); }

const Parameter& parameter_at(const Function& function, size_t position) {
  return function.parameters[std::min(position, function.parameters.size() - 1)];
}

bool takes_count(const Function& function, size_t count) {
  const std::vector<Parameter>& parameters = function.parameters;
  if (count < parameters.size()) return parameters[count].fallback.has_value();
  return count == parameters.size() || (!parameters.empty() && parameters.back().repeats);
}

/// How many of the arguments, from the first on, are of kinds that `function` takes.
size_t count_fitting(const Function& function, const std::vector<Node>& arguments) {
  size_t count = 0;
  while (count < arguments.size() && coerced_kind(arguments[count], parameter_at(function, count).kinds)) ++count;
  return count;
}

/// Whether `+` with this text surely means joining. A column or param might hold digits that were meant to be added.
bool shows_joining(const Node& text) { return text.role == Node::Role::constant || text.function == &join_function(); }

}  // namespace

Node Checker::literal(const Token& token) {
  if (token.sort == Token::Sort::text) return constant(token.text, {.kind = Kind::text}, token.extent);
  if (token.is("null")) return {.extent = token.extent};
  if (token.is_literal_word()) return constant(token.text, {.kind = Kind::boolean}, token.extent);
  const bool is_int =
      std::ranges::all_of(token.text, ascii::is_digit) && parse_value(token.text, {.kind = Kind::integer});
  return constant(token.text, {.kind = is_int ? Kind::integer : Kind::decimal}, token.extent);
}

Node Checker::constant(std::string_view text, const Type& type, Extent extent) {
  const std::optional<Value> value = parse_value(type.kind == Kind::text ? program_.constants.copy(text) : text, type);
  if (!value) source_.refuse(extent.begin, fmt::format("{} does not fit in {}.", quote(text), kind_noun(type.kind)));
  return {.type = {.kind = type.kind}, .extent = extent, .value = *value};
}

Node Checker::reference(std::string_view table, std::string_view name, Extent extent) {
  Symbol symbol;
  try {
    symbol = scope_.resolve(table, name);
  } catch (const JobError& error) {
    source_.refuse(extent.begin, error.what());
  }
  if (symbol.constant) {
    Node param = constant(*symbol.constant, symbol.type, extent);
    param.role = Node::Role::param;
    return param;
  }
  if (std::ranges::find(program_.slots, symbol.slot) == program_.slots.end()) program_.slots.push_back(symbol.slot);
  return {.role = Node::Role::slot, .slot = symbol.slot, .type = symbol.type, .extent = extent};
}

Node Checker::call(const Token& name, std::vector<Node> arguments, Extent extent) {
  const auto is_text = [](const Node& node) { return node.kind() == Kind::text; };
  if (name.is("+") && std::ranges::any_of(arguments, is_text)) {
    return join(name, std::move(arguments[0]), std::move(arguments[1]));
  }
  const std::span<const Function> forms = find_function(name.text);
  if (forms.empty()) {
    source_.refuse(name.extent.begin,
                   fmt::format("unknown function {}. {}", quote(name.text), suggest_function(name.text)));
  }
  for (Node& argument : arguments) fold(argument);
  const auto form = std::ranges::find_if(forms, [&](const Function& function) {
    return takes_count(function, arguments.size()) && count_fitting(function, arguments) == arguments.size();
  });
  if (form == forms.end()) refuse_arguments(name, arguments);
  if (name.is("now")) return {.type = {.kind = Kind::instant}, .extent = extent, .value = scope_.now()};
  return apply(*form, name, std::move(arguments), extent);
}

Node Checker::apply(const Function& function, const Token& name, std::vector<Node> arguments, Extent extent) {
  for (size_t i = arguments.size(); i < function.parameters.size(); ++i) {
    const Parameter& missing = function.parameters[i];
    const Kind kind = missing.kinds.has(Kind::text) ? Kind::text : Kind::integer;
    arguments.push_back(constant(*missing.fallback, {.kind = kind}, name.extent));
  }
  const uint32_t unit = shared_unit(arguments, source_);
  // Constant text takes its type from the shared arguments beside it if it can, and else from its own spelling.
  unify_shared(function, name, arguments);
  for (size_t i = 0; i < arguments.size(); ++i) coerce(arguments[i], parameter_at(function, i).kinds);
  unify_shared(function, name, arguments);
  Node call = make_call(function, std::move(arguments), extent);
  if (function.name == "decimal" && call.arguments.size() == 3) {
    call.type = sized_decimal(call.arguments[1], call.arguments[2], source_);
  }
  if (keeps_unit(function) && is_number(call.kind())) call.type.units_per_second = unit;
  check_depth(call.depth, name.extent.begin);
  check_constants(call);
  return call;
}

void Checker::unify_shared(const Function& function, const Token& name, std::vector<Node>& arguments) const {
  std::vector<Node*> shared;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (parameter_at(function, i).shared) shared.push_back(&arguments[i]);
  }
  if (shared.empty()) return;
  if (function.parameters.front().ordered && std::ranges::all_of(shared, &Node::is_untyped_column)) {
    source_.refuse(name.extent.begin, fmt::format("{} on untyped columns would put 9 after 100. Give them a type in "
                                                  "`types`; to order them as text, declare one text.",
                                                  name.text));
  }
  unify(shared, name.text, source_);
}

void Checker::check_constants(const Node& call) const {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Node& argument = call.arguments[i];
    const auto check = parameter_at(*call.function, i).check;
    if (check == nullptr || !argument.is_constant() || argument.value.is_null()) continue;
    try {
      check(argument.value.text(), call);
    } catch (const JobError& error) {
      source_.refuse(argument.extent.begin, error.what());
    }
  }
}

// A chain of joins is one call, so that each byte is copied once and the tree stays shallow.
Node Checker::join(const Token& plus, Node left, Node right) {
  if (left.is_untyped_column() && right.is_untyped_column()) {
    source_.refuse(
        plus.extent.begin,
        "+ on untyped columns could add or join. Give them a type in `types`; to join them, declare one text.");
  }
  const Extent extent{left.extent.begin, right.extent.end};
  for (const auto& [other, text] : {std::pair(&left, &right), std::pair(&right, &left)}) {
    if (other->kind() == Kind::text || other->kind() == Kind::null) continue;
    if (!shows_joining(*text)) {
      source_.refuse(text->extent.begin,
                     fmt::format("+ cannot add text, and {}.{} To join instead, write text({}).",
                                 describe(*text, source_), retyping_advice(*text), source_.excerpt(other->extent)));
    }
    const Extent own = other->extent;
    *other = call({Token::Sort::word, "text", plus.extent}, only(std::move(*other)), own);
  }
  fold(right);
  if (left.function != &join_function()) {
    fold(left);
    left = make_call(join_function(), only(std::move(left)), extent);
  }
  left.extent = extent;
  left.depth = std::max(left.depth, right.depth + 1);
  left.arguments.push_back(std::move(right));
  check_depth(left.depth, plus.extent.begin);
  return left;
}

Node Checker::choice(std::vector<Node> arguments, Extent extent) {
  std::vector<Node*> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Node& argument = arguments[i];
    fold(argument);
    if (i % 2 == 1 || i + 1 == arguments.size()) {
      values.push_back(&argument);
    } else if (!coerced_kind(argument, {Kind::boolean})) {
      source_.refuse(argument.extent.begin, fmt::format("? needs a bool before it, but {}.{}",
                                                        describe(argument, source_), retyping_advice(argument)));
    } else {
      coerce(argument, {Kind::boolean});
    }
  }
  const uint32_t unit = shared_unit(arguments, source_);
  const Kind kind = unify(values, "?:", source_);
  Node call = make_call(find_function("?:").front(), std::move(arguments), extent);
  call.type = {.kind = kind, .units_per_second = unit};
  check_depth(call.depth, extent.begin);
  return call;
}

void Checker::fold(Node& node) {
  if (!node.is_call() || !std::ranges::all_of(node.arguments, &Node::is_constant)) return;
  constexpr std::array<uint32_t, 1> kRows{0};
  OneRow inputs;
  Arena scratch;
  std::vector<Failure> failures;
  Value value = Evaluator(node, source_.text).evaluate(inputs, kRows, scratch, failures).front();
  if (!failures.empty()) return;
  if (node.kind() == Kind::text) {
    if (program_.constants.size() + value.text().size() > kMaxConstantBytes) return;
    value = Value::of_text(program_.constants.copy(value.text()));
  }
  node = {.type = node.type, .extent = node.extent, .value = value};
}

void Checker::check_depth(size_t depth, size_t offset) const {
  if (depth <= kMaxDepth) return;
  source_.refuse(offset,
                 fmt::format("the expression is more than {} levels deep. Move parts of it to [vars].", kMaxDepth));
}

void Checker::refuse_arguments(const Token& name, const std::vector<Node>& arguments) const {
  const std::span<const Function> forms = find_function(name.text);
  std::optional<size_t> fitting;
  for (const Function& form : forms) {
    if (&form == &join_function() || !takes_count(form, arguments.size())) continue;
    fitting = std::max(fitting.value_or(0), count_fitting(form, arguments));
  }
  if (!fitting) {
    source_.refuse(name.extent.begin,
                   fmt::format("{} is given the wrong number of arguments.{}", name.text, function_usage(forms)));
  }
  const Node& misfit = arguments[*fitting];
  std::string advice(retyping_advice(misfit));
  if (is_plain_name(name.text)) {
    advice += function_usage(forms);
  } else if (is_time(misfit.kind())) {
    advice = " For arithmetic on times, use functions such as add_days and days_between.";
  }
  source_.refuse(misfit.extent.begin,
                 fmt::format("{}, which {} cannot take here.{}", describe(misfit, source_), name.text, advice));
}

}  // namespace tenon
