#include "core/rows/scan.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <memory>
#include <random>
#include <string>

#include "core/rows/cell.hpp"
#include "core/rows/rows.hpp"
#include "tests/support/catch.hpp"

namespace tenon {
namespace {

struct Found {
  std::vector<uint32_t> ends;
  std::vector<bool> needs_quotes;
  std::vector<uint32_t> inner_line_ends;
  bool canonical = true;
};

/// The plain twin of the vector kernel.
Found scan_plainly(std::string_view text, const Syntax& syntax) {
  enum class State : uint8_t { before, unquoted, inside, closed };
  Found found;
  found.canonical = text.find('\r') == std::string_view::npos;
  State state = State::before;
  bool special = false;
  for (uint32_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '\n' && at > 0 && text[at - 1] == '\r') continue;
    const bool ends = state != State::inside && (byte == syntax.delimiter || is_line_end(byte));
    const bool is_quote = byte == syntax.quote;
    if ((byte == '"' && !is_quote && !ends) || (is_quote && state == State::unquoted) ||
        (state == State::closed && !ends && !(is_quote && byte == '"'))) {
      found.canonical = false;
      break;
    }
    if (ends) {
      found.ends.push_back(at);
      found.needs_quotes.push_back(special);
      found.canonical = found.canonical && special == (state == State::closed);
      state = State::before;
      special = false;
    } else if (is_quote) {
      special = special || state == State::closed;
      state = state == State::inside ? State::closed : State::inside;
    } else {
      if (is_line_end(byte)) found.inner_line_ends.push_back(at);
      special = special || byte == ',' || is_line_end(byte);
      if (state == State::before && !(syntax.spaced && byte == ' ')) state = State::unquoted;
    }
  }
  found.canonical = found.canonical && found.inner_line_ends.empty();
  return found;
}

/// Mostly sound fields, some long enough to carry state through whole blocks, and now and then a stray byte.
Bytes random_text(std::mt19937& random, const Syntax& syntax, bool tidy) {
  const auto pick = [&](std::string_view bytes) { return bytes[random() % bytes.size()]; };
  const auto length = [&] { return random() % 8 == 0 ? random() % 150 : random() % 5; };
  const char quote = syntax.quote.value_or('x');
  std::string text;
  for (size_t fields = random() % 60; fields > 0; --fields) {
    if (syntax.spaced) text.append(length(), ' ');
    if (random() % 3 == 0) {
      text += quote;
      text.append(length(), 'q');
      if (random() % 40 != 0) text += tidy ? "," : std::string(1, pick(",;\r\n a"));
      if (random() % 5 == 0 && quote == '"') text += "\"\"";
      text += quote;
    } else {
      text.append(length(), random() % 50 == 0 ? '\xc3' : 'a');
    }
    if (random() % 60 == 0) text += pick("\"', \r");
    if (!tidy && random() % 6 == 0) text += '\r';
    text += random() % 4 == 0 ? '\n' : syntax.delimiter;
  }
  Bytes padded;
  padded.append(text + std::string(kPadding, pick("\",\n")));
  padded.resize(text.size());
  return padded;
}

/// Runs `check` once for each instruction set that this machine has.
template <typename Check>
void for_each_target(Check check) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_CASE("scan_fields agrees with its plain twin") {
  const auto scan = std::make_unique<FieldScan>();
  for_each_target([&] {
    std::mt19937 random(1);
    for (int round = 0; round < 1500; ++round) {
      const std::array<std::optional<char>, 4> quotes{'"', '"', '\'', std::nullopt};
      const Syntax syntax{.delimiter = ",;"[random() % 2], .quote = quotes[random() % 4], .spaced = random() % 3 == 0};
      const Bytes text = random_text(random, syntax, false);
      INFO(text.view());
      const Found expected = scan_plainly(text.view(), syntax);
      scan_fields(text.view(), syntax, *scan);

      Found found;
      found.ends.assign(scan->ends.begin(), scan->ends.begin() + scan->fields);
      for (const uint32_t end : found.ends) found.needs_quotes.push_back(scan->needs_quotes(end));
      for (const uint32_t* at = scan->inner_line_ends.data(); *at < text.size(); ++at) {
        found.inner_line_ends.push_back(*at);
      }
      REQUIRE(found.ends == expected.ends);
      REQUIRE(found.needs_quotes == expected.needs_quotes);
      REQUIRE(found.inner_line_ends == expected.inner_line_ends);
    }
  });
}

TEST_CASE("scan_canonical accepts exactly canonical text") {
  for_each_target([] {
    std::mt19937 random(2);
    std::vector<uint32_t> starts;
    int accepted = 0;
    for (int round = 0; round < 1500; ++round) {
      const Bytes text = random_text(random, {}, true);
      INFO(text.view());
      const Found expected = scan_plainly(text.view(), {});
      const std::optional<CanonicalScan> scan = scan_canonical(text.view(), starts);
      REQUIRE(scan.has_value() == expected.canonical);
      if (!scan) continue;
      ++accepted;
      std::vector<uint32_t> expected_starts{0};
      for (const uint32_t end : expected.ends) expected_starts.push_back(end + 1);
      REQUIRE(starts == expected_starts);
      REQUIRE(std::cmp_equal(scan->rows, std::ranges::count(text.view(), '\n')));
      REQUIRE(scan->ascii == (text.view().find('\xc3') == std::string_view::npos));
    }
    CHECK(accepted > 300);
  });
}

TEST_CASE("any text comes back from the cell that is written for it") {
  std::mt19937 random(3);
  Rows rows;
  Arena arena;
  for (const size_t count : {900, 0, 3, 3000}) {
    rows.reset(3);
    std::vector<std::string> texts(count);
    for (size_t i = 0; i < count; ++i) {
      texts[i].assign(random() % 40, 'a');
      if (random() % 2 == 0) texts[i].insert(random() % (texts[i].size() + 1), 1, ",\"\r\n"[random() % 4]);
      const std::string_view padded = arena.copy(texts[i] + ",").substr(0, texts[i].size());
      rows.text.end_at(write_cell(rows.text.room(max_cell_bytes(padded.size())), padded));
      rows.end_cell(i % 3);
    }
    const std::vector<uint32_t> written = rows.starts;
    rows.starts.assign(1000, 7);
    rows.find_cells();
    REQUIRE(rows.starts == written);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view cell = rows.cell(i / 3, i % 3);
      REQUIRE(cell_text(cell, arena) == texts[i]);
      REQUIRE(cell.starts_with('"') == (texts[i].find_first_of(",\"\r\n") != std::string::npos));
    }
  }
}

}  // namespace
}  // namespace tenon
