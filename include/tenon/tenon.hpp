#pragma once

// All of tenon's public interface. docs/reference/library.md is its manual.

#include "tenon/arrow.hpp"
#include "tenon/check.hpp"
#include "tenon/error.hpp"
#include "tenon/explain.hpp"
#include "tenon/job.hpp"
#include "tenon/job_file.hpp"
#include "tenon/ledger.hpp"
#include "tenon/merge.hpp"
#include "tenon/rows.hpp"
#include "tenon/run.hpp"
#include "tenon/snapshot.hpp"
#include "tenon/steps.hpp"
