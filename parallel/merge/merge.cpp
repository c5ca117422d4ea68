#include "parallel/merge/merge.hpp"

#include "parallel/merge/file_merge.hpp"
#include "parallel/with_context.hpp"
#include "storage/file/format.hpp"

namespace tenon {

bool writes_standard_output(const MergeSpec& spec) { return output_path(spec) == kStandardStream; }

MergeCounts merge(const MergeSpec& spec, const RunOptions& options, Ledger& ledger) {
  validate(spec);
  MergeCounts counts;
  with_context(options, ledger, [&](Context& context) {
    context.begin_phase("open");
    counts = merge_file(context, spec, start_time(options.now));
  });
  return counts;
}

}  // namespace tenon
