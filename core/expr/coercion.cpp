#include "core/expr/coercion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/value/decimal.hpp"
#include "core/value/parse.hpp"

namespace tenon {
namespace {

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
      std::vector<Node> argument;
      argument.push_back(std::move(node));
      node = make_call(find_function("float").front(), std::move(argument), extent);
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

}  // namespace

std::optional<Kind> coerced_kind(const Node& node, KindSet wanted) {
  if (wanted.has(node.kind())) return node.kind();
  if (is_null_constant(node)) return Kind::null;
  if (!node.is_text_constant()) return widened(node.kind(), wanted);
  const Kind written = recognise(node.value.text());
  return is_written_as_text(written) ? widened(written, wanted) : std::nullopt;
}

void coerce(Node& node, KindSet wanted) {
  const Kind kind = *coerced_kind(node, wanted);
  if (node.is_text_constant() && is_written_as_text(kind)) try_reading(node, {.kind = kind});
  widen(node, kind);
}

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

Node make_call(const Function& function, std::vector<Node> arguments, Extent extent) {
  Node call{.role = Node::Role::call, .extent = extent, .function = &function};
  call.type.kind = function.result ? *function.result : arguments.front().kind();
  for (const Node& argument : arguments) call.depth = std::max(call.depth, argument.depth + 1);
  call.arguments = std::move(arguments);
  return call;
}

std::string describe(const Node& node, const SourceText& source) {
  return fmt::format("{} is {}", source.excerpt(node.extent), kind_noun(node.kind()));
}

std::string_view retyping_advice(const Node& node) {
  if (node.kind() != Kind::text) return "";
  if (node.role == Node::Role::slot) return " Give the column a type in `types`.";
  if (node.role == Node::Role::constant)
    return " Only text, dates, times and addresses go in quotes, dates as \"2024-12-31\".";
  return " Convert it with int(), decimal() or date(), or give its column a type in `types`.";
}

}  // namespace tenon
