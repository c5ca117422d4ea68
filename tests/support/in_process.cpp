#include "tests/support/in_process.hpp"

#include "tenon/error.hpp"
#include "tenon/steps.hpp"

namespace tenon::test {

Run run_in_process(const Folder& folder, const RunOptions& options) {
  Run result;
  try {
    run(load_steps(folder.path() / "job.toml"), options, result.ledger);
  } catch (const Error& error) {
    result.status = error.exit_status();
    result.ledger.error = error.what();
  }
  return result;
}

}  // namespace tenon::test
