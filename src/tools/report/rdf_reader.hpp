// Reads AMD's RDF container.
#pragma once

#include "tools/report/input.hpp"

#include <optional>

namespace drvtrace::tools {

struct rdf_chunk {
   std::string id;
   uint32_t version;
   extent header;
   extent data; // for a byte_stream, or read_rdf_data

   uint64_t data_size() const { return data.unpacked_size ? data.unpacked_size : data.size; }
};

// The chunks in the order of the index, or nothing if the file is not RDF. A chunk that is not all
// there is left out, and the file marked as cut. Sizes and compression ratios have been checked.
std::optional<std::vector<rdf_chunk>> read_rdf_index(input_file &file);

// A header that is shorter than `Plain` reads as if it ended in zeros.
template <typename Plain>
Plain
read_rdf_header(input_file &file, const rdf_chunk &chunk)
{
   return from_bytes<Plain>(
      file.read(chunk.header.offset, std::min<uint64_t>(chunk.header.size, sizeof(Plain))));
}

// All of a small chunk's data, unpacked. Throws if there are more than `limit` bytes.
std::string read_rdf_data(input_file &file, const rdf_chunk &chunk, size_t limit = 64 << 20);

} // namespace drvtrace::tools
