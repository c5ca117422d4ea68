#include "storage/formats/jsonl/walker.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"

namespace tenon {

// NOLINTBEGIN(misc-no-recursion): kMaxJsonDepth bounds it
JsonWalker::Fault JsonWalker::rewrite(JsonValue& value, int depth) {
  std::string_view text = value.raw_json_token();
  if (text.starts_with('[') || text.starts_with('{')) {
    if (depth > kMaxJsonDepth) return simdjson::DEPTH_ERROR;
    return text.starts_with('[') ? rewrite_array(value, depth) : rewrite_object(value, depth);
  }
  if (text.starts_with('"')) {
    if (const Fault fault = value.get_string().get(text)) return fault;
    put_json_string(text, json_);
    return simdjson::SUCCESS;
  }
  JsonShape shape = JsonShape::other;
  if (!classify_json(text, shape)) return simdjson::NUMBER_ERROR;
  json_ += text;
  return simdjson::SUCCESS;
}

JsonWalker::Fault JsonWalker::rewrite_array(JsonValue& value, int depth) {
  simdjson::ondemand::array array;
  if (const Fault fault = value.get_array().get(array)) return fault;
  json_ += '[';
  for (auto element : array) {
    JsonValue item;
    if (const Fault fault = element.get(item)) return fault;
    if (json_.back() != '[') json_ += ',';
    if (const Fault fault = rewrite(item, depth + 1)) return fault;
  }
  json_ += ']';
  return simdjson::SUCCESS;
}

JsonWalker::Fault JsonWalker::rewrite_object(JsonValue& value, int depth) {
  simdjson::ondemand::object object;
  if (const Fault fault = value.get_object().get(object)) return fault;
  json_ += '{';
  for (auto field : object) {
    std::string_view name;
    JsonValue item;
    if (const Fault fault = field.unescaped_key().get(name)) return fault;
    if (const Fault fault = field.value().get(item)) return fault;
    if (json_.back() != '{') json_ += ',';
    put_json_string(name, json_);
    json_ += ':';
    if (const Fault fault = rewrite(item, depth + 1)) return fault;
  }
  json_ += '}';
  return simdjson::SUCCESS;
}
// NOLINTEND(misc-no-recursion)

std::string explain_json_fault(JsonWalker::Fault fault, std::string_view line) {
  const auto say = [&](std::string_view cause, std::string_view remedy) {
    return fmt::format("the line {} {}. {}.", quote(line), cause, remedy);
  };
  switch (fault) {
    case simdjson::UTF8_ERROR:
      return say("is not valid text", R"(Set `encoding` to what the file was saved in, such as "windows-1252")");
    case simdjson::DEPTH_ERROR:
      return say(fmt::format("is nested more than {} deep", kMaxJsonDepth), "Flatten it, or remove it");
    case simdjson::NUMBER_ERROR:
      return say("has a value that is not JSON", "Put double quotes around text, and write null for NaN");
    case simdjson::STRING_ERROR:
    case simdjson::UNESCAPED_CHARS:
      return say("has a string with a wrong escape or a control character", R"(Write \\ for \, and \t for a tab)");
    default:
      break;
  }
  if (ascii::trim(line).starts_with('[')) {
    return say("begins an array, and JSON Lines has one object on each line", "Convert the file, as with jq -c '.[]'");
  }
  return say("is not one whole JSON object",
             "See whether it is cut off. If objects span or share lines, convert the file, as jq -c does");
}

}  // namespace tenon
