#pragma once

#include <memory>

#include "storage/formats/database/odbc/session.hpp"

namespace tenon::odbc {

/// Inserts rows in batches, as arrays of parameters.
[[nodiscard]] std::unique_ptr<Loader> load_in_batches(const Session& session, const Request& request,
                                                      const LoadTarget& target);

}  // namespace tenon::odbc
