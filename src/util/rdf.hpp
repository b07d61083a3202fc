// AMD's RDF container, which newer .rgp and .rmv files use. Little-endian.
#pragma once

#include "util/file.hpp"

#include <vector>

namespace drvtrace::rdf {

struct file_header {
   char magic[8] = {'A', 'M', 'D', '_', 'R', 'D', 'F', ' '};
   uint32_t version = 3;
   uint32_t reserved = 0;
   int64_t index_offset = 0;
   int64_t index_size = 0;
};
static_assert(sizeof(file_header) == 32);

enum class compression_type : uint8_t {
   none,
   zstd,
};

struct index_entry {
   char id[16]; // no terminator if it fills the field
   compression_type compression;
   uint8_t reserved[3];
   uint32_t version;
   int64_t header_offset;
   int64_t header_size;
   int64_t data_offset;
   int64_t data_size;
   int64_t uncompressed_size; // 0 unless compressed
};
static_assert(sizeof(index_entry) == 64);

class writer {
public:
   explicit writer(output_file file);

   void add(std::string_view id, uint32_t version, std::string_view header, std::string_view data);
   // Writes the index, and returns the file to be published.
   output_file &finish();

private:
   output_file file;
   std::vector<index_entry> index;
};

} // namespace drvtrace::rdf
