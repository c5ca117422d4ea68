#include "cli/failure.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <system_error>

namespace tenon {
namespace {

constexpr const char* kNoMemory = "the system has no more memory to give. Set --memory to what it can spare.";
constexpr const char* kNoThread = "the system cannot start another thread. Raise its limits, or pass --threads 1.";

}  // namespace

void exit_when_terminated_for_memory() {
  static const std::terminate_handler kUsual = std::get_terminate();
  static const int kStatus = SystemError("").exit_status();
  std::set_terminate([] {
    if (errno != ENOMEM) kUsual();
    std::fprintf(stderr, "tenon: %s\n", kNoMemory);
    std::_Exit(kStatus);
  });
}

Error current_failure() {
  const int system_status = SystemError("").exit_status();
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {system_status, kNoMemory};
  } catch (const std::system_error& error) {
    return {system_status, error.what()};
  } catch (const std::exception& error) {
    // oneTBB has no type of exception for this.
    if (std::string_view(error.what()).starts_with("pthread_create")) return {system_status, kNoThread};
    return {system_status, std::string("this is a bug in tenon: ") + error.what()};
  }
}

}  // namespace tenon
