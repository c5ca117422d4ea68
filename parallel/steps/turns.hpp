#pragma once

#include "parallel/runtime/engine.hpp"
#include "tenon/steps.hpp"

namespace tenon {

/// Waits until no other run is using the dimensions, stores, partitions, appended files and tables that the steps may
/// lock, and keeps those until `whole` publishes or ends. Returns whether it has connected to a database.
///
/// Every run takes them in one order, so no two can each wait for what the other has. A run that needs only one takes
/// nothing here, since it holds nothing while it waits.
bool take_turns(Engine& whole, const StepList& list);

}  // namespace tenon
