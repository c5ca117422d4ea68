#include "tests/cases/case_file.hpp"

#include <sstream>
#include <string_view>

namespace tenon::test {
namespace {

constexpr std::string_view kEscaped = " escaped";

std::string unescape(std::string_view text) {
  constexpr std::string_view kLetters = "nrt\\";
  constexpr std::string_view kBytes = "\n\r\t\\";
  std::string bytes;
  while (!text.empty()) {
    const size_t letter = text.size() > 1 && text[0] == '\\' ? kLetters.find(text[1]) : std::string_view::npos;
    if (letter != std::string_view::npos) {
      bytes += kBytes[letter];
      text.remove_prefix(2);
    } else if (text.starts_with("\\x")) {
      bytes += static_cast<char>(std::stoi(std::string(text.substr(2, 2)), nullptr, 16));
      text.remove_prefix(4);
    } else {
      bytes += text[0];
      text.remove_prefix(1);
    }
  }
  return bytes;
}

void add_section(Case& to, const std::string& heading, std::string body) {
  if (heading.empty()) return;
  body.erase(body.find_last_not_of('\n') + 1);
  if (heading.ends_with(kEscaped)) {
    to.sections[heading.substr(0, heading.size() - kEscaped.size())] = unescape(body);
  } else {
    to.sections[heading] = body + '\n';
  }
}

}  // namespace

std::vector<Case> parse_cases(const std::string& text) {
  Case shared;
  std::vector<Case> cases;
  std::string heading;
  std::string body;
  const auto end_section = [&] {
    add_section(cases.empty() ? shared : cases.back(), heading, body);
    heading.clear();
    body.clear();
  };
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("== ")) {
      end_section();
      cases.push_back({line.substr(3), shared.sections});
    } else if (line.starts_with("-- ") && line.ends_with(" --")) {
      end_section();
      heading = line.substr(3, line.size() - 6);
    } else {
      body += line + '\n';
    }
  }
  end_section();
  return cases;
}

}  // namespace tenon::test
