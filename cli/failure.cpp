#include "cli/failure.hpp"

#include <new>
#include <system_error>

namespace tenon {

Error current_failure() {
  const int system_status = SystemError("").exit_status();
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {system_status, "the system has no more memory to give. Set --memory to what it can spare."};
  } catch (const std::system_error& error) {
    return {system_status, error.what()};
  } catch (const std::exception& error) {
    return {system_status, std::string("this is a bug in tenon: ") + error.what()};
  }
}

}  // namespace tenon
