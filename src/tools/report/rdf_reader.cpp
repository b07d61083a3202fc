#include "tools/report/rdf_reader.hpp"

#include "util/rdf.hpp"

#include <fmt/format.h>

namespace drvtrace::tools {
namespace {

using namespace rdf;

constexpr uint64_t max_chunks = 1 << 22;
// For the file as a whole, since a small chunk may be all zeros.
constexpr uint64_t max_compression_ratio = 1000;
constexpr uint64_t free_unpacked_bytes = 1 << 20;

// What libamdrdf wrote before version 1.
constexpr std::string_view old_magic = "RTA_DATA";

rdf_chunk
to_chunk(const index_entry &entry, uint64_t offset)
{
   if (std::min({entry.header_offset, entry.header_size, entry.data_offset, entry.data_size,
                 entry.uncompressed_size}) < 0)
      throw_corrupt(offset, "a chunk has a negative offset or size");
   if (entry.compression > compression_type::zstd)
      throw_corrupt(offset, "a chunk has an unknown kind of compression");

   const bool packed = entry.compression == compression_type::zstd;
   const uint64_t unpacked_size = packed ? entry.uncompressed_size : 0;
   const uint64_t size = packed && !unpacked_size ? 0 : entry.data_size;
   return {std::string(field_text(entry.id)),
           entry.version,
           {uint64_t(entry.header_offset), uint64_t(entry.header_size)},
           {uint64_t(entry.data_offset), size, unpacked_size}};
}

} // namespace

std::optional<std::vector<rdf_chunk>>
read_rdf_index(input_file &file)
{
   const file_header expected, header = file.read<file_header>(0);
   if (field_text(header.magic) != field_text(expected.magic) &&
       field_text(header.magic) != old_magic)
      return {};
   if (file.holds(0, sizeof(header)) && header.version != expected.version) {
      throw input_error(
         fmt::format("the RDF version at offset {} is {}, and only {} is known; open "
                     "it with the tool that wrote it",
                     offsetof(file_header, version), header.version, expected.version));
   }
   if (header.index_offset < 0 || header.index_size < 0 || header.index_size % sizeof(index_entry))
      throw_corrupt(offsetof(file_header, index_offset),
                    "the index has an impossible place or size");
   check_limit(offsetof(file_header, index_size), "the number of chunks",
               header.index_size / sizeof(index_entry), max_chunks);

   std::vector<rdf_chunk> chunks;
   uint64_t stored = 0, unpacked = 0;
   byte_stream index(file, {{uint64_t(header.index_offset), uint64_t(header.index_size)}});
   for (; index.peek(sizeof(index_entry)).size() >= sizeof(index_entry);
        index.skip(sizeof(index_entry))) {
      rdf_chunk next = to_chunk(from_bytes<index_entry>(index.peek(0)), index.offset());
      if (!file.holds(next.header.offset, next.header.size) ||
          !file.holds(next.data.offset, next.data.size))
         continue;
      // Otherwise a small file could ask for the same bytes to be read without end.
      stored += next.data.size;
      if (stored > file.size())
         throw_corrupt(index.offset(), "chunks overlap");
      unpacked += next.data.unpacked_size;
      check_limit(index.offset(), "the compression ratio",
                  (unpacked - std::min(unpacked, free_unpacked_bytes)) / file.size(),
                  max_compression_ratio);
      chunks.push_back(std::move(next));
   }
   if (chunks.empty() && (file.cut() || !header.index_offset)) {
      throw input_error(fmt::format("it is cut short at offset {}, and an RDF file cannot be read "
                                    "without the index at its end; copy or capture it again",
                                    file.size()));
   }
   return chunks;
}

std::string
read_rdf_data(input_file &file, const rdf_chunk &chunk, size_t limit)
{
   check_limit(chunk.data.offset, "the size of chunk " + chunk.id, chunk.data_size(), limit);
   byte_stream stream(file, {chunk.data});
   // One more than there is, so that the stream checks its own end.
   return std::string(stream.peek(chunk.data_size() + 1));
}

} // namespace drvtrace::tools
