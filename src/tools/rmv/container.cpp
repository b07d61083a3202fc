#include "tools/rmv/container.hpp"

#include "common/memory/rmv_format.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace drvtrace::tools {
namespace {

// The viewer's own limits.
constexpr size_t max_streams = 256, max_snapshots = 1024;
constexpr size_t max_system_info = 4 << 20;

struct rdf_stream_header {
   uint32_t process_id, thread_id;
   uint64_t size;
   uint32_t stream;
   uint16_t major, minor;
};

struct rdf_segment {
   int32_t heap, spare;
   uint64_t base, size;
};

struct rdf_snapshot {
   char name[128];
   uint64_t ticks;
   uint32_t name_size; // 0 if deleted
   uint32_t version;
};

void
add_snapshot(rmv_container &result, uint64_t offset, std::string_view name, uint64_t ticks)
{
   result.snapshots.push_back({std::string(name.substr(0, name.find('\0'))), ticks});
   check_limit(offset, "the number of snapshots", result.snapshots.size(), max_snapshots);
}

rmv_container
read_legacy(input_file &file)
{
   using namespace rmv;
   rmv_container result;
   const auto header = file.read<file_header>(0);
   if (!file.holds(0, sizeof(header)))
      return result;
   if (header.first_chunk < int32_t(sizeof(header)))
      throw_corrupt(offsetof(file_header, first_chunk), "the first chunk lies inside the header");

   size_t segments = 0;
   for (uint64_t at = header.first_chunk;
        at != file.size() && file.holds(at, sizeof(chunk_header));) {
      const auto chunk = file.read<chunk_header>(at);
      const uint64_t body = at + sizeof(chunk);
      const auto require = [&](size_t size) {
         if (chunk.size < int64_t(sizeof(chunk) + size))
            throw_corrupt(at, "a chunk is smaller than its own header");
         return file.holds(body, size);
      };
      require(0);

      if (chunk.type == chunk_type::stream && require(sizeof(stream_chunk))) {
         const uint64_t first = body + sizeof(stream_chunk);
         result.streams.push_back(
            {chunk.major * 10 + chunk.minor, {{first, at + chunk.size - first}}});
         check_limit(at, "the number of streams", result.streams.size(), max_streams);
      } else if (chunk.type == chunk_type::segment && require(sizeof(segment_chunk))) {
         // The viewer goes by their order.
         if (segments < result.heap_sizes.size())
            result.heap_sizes[segments++] = file.read<segment_chunk>(body).size;
      } else if (chunk.type == chunk_type::adapter && require(sizeof(adapter_chunk))) {
         const auto adapter = file.read<adapter_chunk>(body);
         result.device = field_text(adapter.name);
         result.family = adapter.family;
      } else if (chunk.type == chunk_type::snapshot && require(sizeof(snapshot_chunk))) {
         const auto snapshot = file.read<snapshot_chunk>(body);
         const size_t size = std::clamp<int64_t>(snapshot.name_size, 0, max_name_size);
         if (size && require(sizeof(snapshot) + size))
            add_snapshot(result, at, file.read(body + sizeof(snapshot), size), snapshot.ticks);
      }
      at += chunk.size;
   }
   // The viewer needs a stream, so a file without one has lost its end.
   if (result.streams.empty())
      file.mark_cut();
   return result;
}

void
read_system_info(input_file &file, const rdf_chunk &chunk, rmv_container &result)
{
   using nlohmann::json;
   const std::string text = read_rdf_data(file, chunk, max_system_info);
   const json root = json::parse(text.c_str(), nullptr, false);
   try {
      const json &gpu = (root.contains("system") ? root.at("system") : root).at("gpus").at(0);
      result.device = gpu.at("name");
      result.family = gpu.at("asic").at("ids").at("family");
   } catch (const json::exception &) {
      throw_corrupt(chunk.data.offset, "the SystemInfo chunk describes no GPU");
   }
}

rmv_container
read_rdf(input_file &file, const std::vector<rdf_chunk> &chunks)
{
   rmv_container result;
   std::map<uint32_t, rmv_stream> streams;
   for (const rdf_chunk &chunk : chunks) {
      if (chunk.id == "RmtData") {
         const auto header = read_rdf_header<rdf_stream_header>(file, chunk);
         check_limit(chunk.header.offset, "a stream's number", header.stream, max_streams - 1);
         const rmv_stream fresh = {header.major * 10 + header.minor};
         streams.try_emplace(header.stream, fresh).first->second.extents.push_back(chunk.data);
      } else if (chunk.id == "GpuMemSegment") {
         const auto segments =
            from_bytes<std::array<rdf_segment, 3>>(read_rdf_data(file, chunk, 4096));
         std::ranges::transform(segments, result.heap_sizes.begin(), &rdf_segment::size);
      } else if (chunk.id == "SystemInfo") {
         read_system_info(file, chunk, result);
      } else if (chunk.id == "RmvSnapshotData") {
         const auto snapshot = from_bytes<rdf_snapshot>(read_rdf_data(file, chunk, 4096));
         if (snapshot.name_size)
            add_snapshot(result, chunk.data.offset, field_text(snapshot.name), snapshot.ticks);
      }
   }
   for (auto &[number, stream] : streams)
      result.streams.push_back(std::move(stream));
   return result;
}

} // namespace

bool
is_rmv(const source &input)
{
   return input.head.starts_with(bytes_of(rmv::file_header{}.magic)) ||
          input.has_chunk("RmtData") || input.has_chunk("GpuMemSegment");
}

rmv_container
read_rmv_container(source &input)
{
   return input.chunks ? read_rdf(input.file, *input.chunks) : read_legacy(input.file);
}

} // namespace drvtrace::tools
