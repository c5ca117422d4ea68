#include "storage/module/parquet.hpp"
#include "storage/parquet/reader.hpp"
#include "storage/parquet/sink.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const tenon::ParquetModule tenon_module{tenon::open_parquet_reader, tenon::open_parquet_sink};
