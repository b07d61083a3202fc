// The RDF container by itself: every chunk is read, whatever it is.
#include "tools/report/rdf_reader.hpp"

using namespace drvtrace::tools;

extern "C" int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
try {
   input_file file(data, size);
   for (const rdf_chunk &chunk : read_rdf_index(file).value_or(std::vector<rdf_chunk>())) {
      read_rdf_header<uint64_t>(file, chunk);
      if (read_rdf_data(file, chunk).size() != chunk.data_size())
         abort();
   }
   return 0;
} catch (const input_error &) {
   return 0;
}
