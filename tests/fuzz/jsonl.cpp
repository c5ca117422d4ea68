// An input is a digit for the size of a chunk, and then JSON Lines. Its lines must be malformed just where another
// parser refuses them, and its rows must not depend on the chunks.

#include <nlohmann/json.hpp>

#include "storage/file/transcoder.hpp"
#include "storage/formats/jsonl/fields.hpp"
#include "storage/formats/jsonl/line_cutter.hpp"
#include "tenon/error.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

LineCutter cutter_of(std::string_view file) {
  Lookahead text(nullptr);
  text.put_back(file);
  return {std::move(text), kMiB};
}

void check_verdict(std::string_view line, const std::string& fault) {
  HOLDS(is_valid_utf8(fault));
  // The other parser takes a byte-order mark, and stops at a zero byte.
  if (line.starts_with('\xef') || line.find('\0') != std::string_view::npos) return HOLDS(!fault.empty());
  bool is_object = false;
  try {
    is_object = nlohmann::json::parse(line).is_object();
  } catch (const nlohmann::json::out_of_range&) {
    return;  // a number that no float can hold
  } catch (const nlohmann::json::parse_error&) {
    is_object = false;
  }
  const bool own_rule = fault.ends_with("rename one.") || fault.ends_with("or remove it.");
  HOLDS(is_object ? fault.empty() || own_rule : !fault.empty());
}

std::string read_rows(std::string_view file, const JsonDecoder& decoder, size_t chunk_bytes) {
  std::string text;
  LineCutter cutter = cutter_of(file);
  for (Chunk chunk; cutter.next(chunk.raw, chunk_bytes, 3); text += chunk.rows.text.view()) {
    decoder.decode(chunk);
    for (size_t row = 0, fault = 0; row < chunk.size(); ++row) {
      const bool malformed = fault < chunk.malformed.size() && chunk.malformed[fault] == row;
      check_verdict(chunk.raw_row(row), malformed ? chunk.explain(chunk, fault++) : "");
    }
    // Later steps find the cells again from the text alone.
    const std::vector<uint32_t> starts = chunk.rows.starts;
    chunk.rows.find_cells();
    HOLDS(chunk.rows.starts == starts);
  }
  return text;
}

}  // namespace

void try_input(Input input) {
  const auto chunk_bytes = input.pick<size_t>({1, 7, 64});
  const Dialect dialect{.names = {"whole"}};
  FieldSampler sampler(dialect.names);
  Bytes lines;
  cutter_of(input.rest()).next(lines, input.rest().size() + 1);
  sampler.add(lines.view(), "fuzz.jsonl");
  const JsonDecoder decoder(sampler.finish("fuzz.jsonl"), dialect);
  const std::string text = read_rows(input.rest(), decoder, input.rest().size() + 1);
  HOLDS(is_valid_utf8(text));
  HOLDS(text == read_rows(input.rest(), decoder, chunk_bytes));
}

}  // namespace tenon::fuzz
