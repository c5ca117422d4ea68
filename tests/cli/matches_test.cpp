#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The ways to match beyond key and interval, as the commands offer them. tests/cases has their rules.

namespace tenon::test {
namespace {

struct Telephony : Folder {
  Telephony() {
    write("calls.csv", "number,t\n442071,12\n442071,14\n4499,90\n");
    write("rates.csv", "code,since,rate\n44,10,uk\n4420,15,london\n4420,30,dearer\n4420,,undated\n");
  }

  [[nodiscard]] std::string output_of(const std::string& command) const {
    const Outcome outcome = shell(*this, command);
    INFO(command << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }
  /// The rate of each call, or why it has none.
  [[nodiscard]] std::string rates(const std::string& flags) const {
    return output_of("tenon join calls.csv " + flags +
                     " --select 'coalesce(rate, lookup._miss) as r' -q | paste -sd ' '");
  }
};

TEST_CASE("join has flags for each way to match", "[matches]") {
  const Telephony folder;
  CHECK(folder.rates("rates.csv --at t --next since") == "r london london undated\n");
  CHECK(folder.rates("rates.csv --at t --nearest since --within 2") == "r uk london too_far\n");
  CHECK(folder.rates("rates.csv --prefix number=code --match once") == "r london dearer uk\n");
  CHECK(folder.rates(
            "rates.csv --main-computed 'a=left(number, 3)' --lookup-computed 'b=left(code, 3)' -k a=b --match last") ==
        "r undated undated no_key\n");
  CHECK_THAT(shell(folder, "tenon join calls.csv rates.csv -k number=code --within 2").err,
             ContainsSubstring("--within needs --at"));
}

TEST_CASE("a store keeps prefixes, times and computed columns", "[matches][store]") {
  const Telephony folder;
  const std::string flags = " --prefix number=code --at t --nearest since --within 2 --plan direct";
  static_cast<void>(
      folder.output_of("tenon store build rates.csv s --prefix code --from since --computed 'n=length(code)'"));
  CHECK(folder.rates("s" + flags) == "r uk london too_far\n");
  CHECK(folder.rates("s --lookup-computed 'm=n * 3' -k t=m --match first") == "r london no_key no_key\n");
}

TEST_CASE("check and explain tell of far, taken and timeless rows", "[matches]") {
  const Telephony folder;
  const std::string print =
      "tenon join calls.csv rates.csv --prefix number=code --at t --nearest since --within 9 --match once";
  static_cast<void>(folder.output_of(print + " --print-job > job.toml"));
  const std::string audit = folder.output_of("tenon check job.toml");
  for (const char* const part :
       {"1 row with no time", "1 probe whose closest row is further", "1 probe whose candidates were all taken"}) {
    CHECK_THAT(audit, ContainsSubstring(part));
  }
  const std::string second = folder.output_of("tenon explain job.toml --line 3");
  for (const char* const part :
       {"taken by an earlier probe", "lost to a longer prefix", "another is closer", "missed (used_up)"}) {
    CHECK_THAT(second, ContainsSubstring(part));
  }
  CHECK_THAT(folder.output_of("tenon explain job.toml --line 4"), ContainsSubstring("lost on within: too far"));
  const std::string report = folder.output_of(print + " -q --report r.html > /dev/null && cat r.html");
  CHECK_THAT(report, ContainsSubstring("earlier probes have taken every candidate"));
  CHECK_THAT(report, ContainsSubstring("the since nearest to main.t, within 9"));
}

TEST_CASE("check fits its remedies to within and to networks that have no type", "[matches]") {
  const Telephony folder;
  const auto check = [&](const std::string& flags) {
    return folder.output_of(
        "printf 'ip,t\\n10.0.0.1,1\\n' > hits.csv && printf 'net,t\\n10.0.0.0/8,2\\n' > nets.csv && "
        "tenon join hits.csv nets.csv --print-job " +
        flags + " > job.toml && tenon check job.toml");
  };
  CHECK_THAT(check("--prefix ip=net"), ContainsSubstring("give them the type cidr"));
  CHECK_THAT(check("--at t --from t"), ContainsSubstring("leave its start empty"));
  CHECK_THAT(check("--at t --from t --within 5"), ContainsSubstring("use `nearest`"));
}

TEST_CASE("explain finds a main row by a computed column", "[matches]") {
  const Telephony folder;
  const std::string join = "tenon join calls.csv rates.csv --main-computed 'area=left(number, 4)' -k area=code";
  CHECK_THAT(folder.output_of(join + R"( --print-job > job.toml && tenon explain job.toml --where 'area == "4499"')"),
             ContainsSubstring("calls.csv line 4"));
}

}  // namespace
}  // namespace tenon::test
