#include "storage/module/parquet.hpp"
#include "storage/parquet/reader.hpp"
#include "storage/parquet/sink.hpp"

extern "C" const tenon::ParquetModule tenon_module{tenon::open_parquet_reader, tenon::open_parquet_sink};
