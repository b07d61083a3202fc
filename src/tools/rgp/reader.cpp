#include "tools/rgp/reader.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace drvtrace::tools {
namespace {

using namespace rgp;

constexpr uint64_t max_chunks = 1 << 16;
constexpr uint64_t max_records = 1 << 21; // of each kind
constexpr uint64_t max_record_size = 4096;

std::string
name_in(std::initializer_list<std::pair<uint32_t, const char *>> names, uint32_t value)
{
   for (const auto &[key, name] : names) {
      if (key == value)
         return name;
   }
   return fmt::format("unknown ({})", value);
}

// Appends as many of the records as are whole. `convert` turns each into one of `out`.
template <typename Record, typename Out, typename Convert = std::identity>
void
read_records(input_file &file, extent where, uint64_t count, uint64_t stride, std::vector<Out> &out,
             Convert convert = {})
{
   if (!count)
      return;
   check_limit(where.offset, "the number of records", out.size() + count, max_records);
   check_limit(where.offset, "a record's size in bytes", stride, max_record_size);
   if (stride < sizeof(Record) ||
       count * stride > (where.unpacked_size ? where.unpacked_size : where.size))
      throw_corrupt(where.offset, "a table's records do not fit its chunk");

   byte_stream stream(file, {where});
   for (; count && stream.peek(stride).size() >= stride; count--, stream.skip(stride))
      out.push_back(convert(from_bytes<Record>(stream.peek(stride))));
}

class legacy_reader {
public:
   explicit legacy_reader(input_file &file) : file(file) {}

   rgp_contents read()
   {
      const auto header = file.read<legacy::file_header>(0);
      if (!file.holds(0, sizeof(header)))
         return {};
      if (header.version_major != 1)
         throw_corrupt(4, fmt::format("the format's version is {}, not 1", header.version_major));
      if (header.chunk_offset < sizeof(header))
         throw_corrupt(16, "the first chunk overlaps the header");
      result.version = fmt::format("{}.{}", header.version_major, header.version_minor);

      uint64_t offset = header.chunk_offset;
      while (offset != file.size() && file.holds(offset, sizeof(legacy::chunk_header))) {
         const auto chunk = file.read<legacy::chunk_header>(offset);
         if (chunk.size < sizeof(chunk))
            throw_corrupt(offset, "a chunk is smaller than its own header");
         check_limit(offset, "a chunk's size in bytes", chunk.size, legacy::max_file_size);
         check_limit(offset, "the number of chunks", result.chunks.size() + 1, max_chunks);

         body = {offset + sizeof(chunk), chunk.size - sizeof(chunk)};
         result.chunks.push_back({read_chunk(chunk),
                                  fmt::format("{}.{}", chunk.version_major, chunk.version_minor),
                                  offset, chunk.size});
         offset += chunk.size;
      }
      // The format has no end mark, but every capture ends with some engine's data.
      if (result.engines.empty() || awaits_data)
         file.mark_cut();
      return std::move(result);
   }

private:
   // Takes a struct off the front of the chunk, unless the file ends first. Older versions of a
   // chunk may stop after `least` bytes.
   template <typename Plain>
   std::optional<Plain> take(uint64_t least = sizeof(Plain))
   {
      if (body.size < least)
         throw_corrupt(body.offset, "a chunk is too small for its type");
      const uint64_t size = std::min<uint64_t>(body.size, sizeof(Plain));
      if (!file.holds(body.offset, size))
         return {};
      const auto value = from_bytes<Plain>(file.read(body.offset, size));
      body = {body.offset + size, body.size - size};
      return value;
   }

   template <typename Record>
   void read_table(std::vector<Record> &out)
   {
      if (const auto table = take<legacy::record_table>())
         read_records<Record>(file, body, table->count, table->record_size, out);
   }

   void read_chip()
   {
      if (const auto info = take<legacy::asic_info>(offsetof(legacy::asic_info, clocks))) {
         const std::string level = name_in({{1, "GFX6"},
                                            {2, "GFX7"},
                                            {3, "GFX8"},
                                            {4, "GFX8"},
                                            {5, "GFX9"},
                                            {7, "GFX10"},
                                            {9, "GFX10_3"},
                                            {12, "GFX11"},
                                            {13, "GFX11_5"},
                                            {16, "GFX12"}},
                                           info->gfxip_level);
         result.chip = {level, info->core, info->memory, info->shader_hz,
                        info->clocks.timestamp_hz};
      }
   }

   void read_queues()
   {
      const auto tables = take<legacy::queue_tables>();
      if (!tables)
         return;
      if (uint64_t(tables->queues_size) + tables->events_size > body.size)
         throw_corrupt(body.offset, "the queue tables do not fit their chunk");
      read_records<legacy::queue_info>(
         file, {body.offset, tables->queues_size}, tables->queue_count,
         tables->queues_size / std::max(tables->queue_count, 1u), result.queues);
      read_records<legacy::queue_event>(
         file, {body.offset + tables->queues_size, tables->events_size}, tables->event_count,
         tables->events_size / std::max(tables->event_count, 1u), result.events);
   }

   void read_tokens()
   {
      const auto data = take<legacy::sqtt_data>();
      if (!data)
         return;
      if (!std::exchange(awaits_data, false))
         throw_corrupt(body.offset, "a shader engine's data comes without its descriptor");
      if (data->size > body.size)
         throw_corrupt(body.offset, "a shader engine's data does not fit its chunk");
      result.engines.back().size = std::min<uint64_t>(data->size, file.size() - body.offset);
   }

   // Returns the chunk's name.
   std::string read_chunk(const legacy::chunk_header &chunk)
   {
      using enum legacy::chunk_type;
      switch (chunk.type) {
      case asic_info:
         read_chip();
         return "ASIC_INFO";
      case api_info:
         if (const auto api = take<uint32_t>())
            result.api = name_in(
               {{0, "DirectX 12"}, {1, "Vulkan"}, {2, "generic"}, {3, "OpenCL"}, {5, "HIP"}}, *api);
         return "API_INFO";
      case sqtt_desc:
         if (const auto desc = take<legacy::sqtt_desc>(offsetof(legacy::sqtt_desc, unit))) {
            result.engines.push_back({desc->shader_engine, desc->unit, 0});
            awaits_data = true;
         }
         return "SQTT_DESC";
      case sqtt_data:
         read_tokens();
         return "SQTT_DATA";
      case queue_event_timings:
         read_queues();
         return "QUEUE_EVENT_TIMINGS";
      case code_object_database:
         if (const auto table = take<legacy::code_object_table>()) {
            if (table->count > body.size / sizeof(uint32_t))
               throw_corrupt(body.offset, "the code objects do not fit their chunk");
            result.code_objects += table->count;
            result.code_size += body.size - table->count * sizeof(uint32_t);
         }
         return "CODE_OBJECT_DATABASE";
      case loader_events:
         read_table(result.loader_events);
         return "CODE_OBJECT_LOADER_EVENTS";
      case pso_correlation:
         read_table(result.pipelines);
         return "PSO_CORRELATION";
      case clock_calibration:
         return "CLOCK_CALIBRATION";
      case cpu_info:
         return "CPU_INFO";
      case spm_db:
         return "SPM_DB";
      case derived_spm_db:
         return "DERIVED_SPM_DB";
      }
      return name_in({}, uint32_t(chunk.type));
   }

   input_file &file;
   rgp_contents result;
   extent body; // what is left of the present chunk
   bool awaits_data = false;
};

class pal_reader {
public:
   explicit pal_reader(input_file &file) : file(file) {}

   rgp_contents read(const std::vector<rdf_chunk> &chunks)
   {
      result.version = "RDF";
      for (const rdf_chunk &next : chunks) {
         chunk = &next;
         result.chunks.push_back({next.id, std::to_string(next.version), next.data.offset,
                                  next.header.size + next.data_size()});
         read_chunk();
      }

      // Chunks come in any order, so events find their queues last.
      std::map<uint64_t, uint32_t> indices;
      for (uint32_t i = 0; i < result.queues.size(); i++)
         indices.emplace(result.queues[i].id, i);
      for (const pal::queue_event &event : events) {
         const auto found = indices.find(event.queue_id);
         result.events.push_back({event.type,
                                  event.cb_id,
                                  event.frame,
                                  found == indices.end() ? UINT32_MAX : found->second,
                                  event.sub_index,
                                  event.api_id,
                                  event.cpu_ns,
                                  {event.gpu_ticks[0], event.gpu_ticks[1]}});
      }
      return std::move(result);
   }

private:
   template <typename Type>
   bool is(uint32_t oldest = Type::id.version)
   {
      if (chunk->id != Type::id.name)
         return false;
      if (chunk->version >= oldest && chunk->version <= Type::id.version)
         return true;
      const std::string error = fmt::format("{} is skipped, as only version {} is understood",
                                            chunk->id, Type::id.version);
      if (skipped.insert(error).second)
         result.errors.push_back(error);
      return false;
   }

   template <typename Record>
   Record record()
   {
      if (chunk->data_size() < sizeof(Record))
         throw_corrupt(chunk->data.offset, "a chunk is too small for its type");
      return from_bytes<Record>(read_rdf_data(file, *chunk, max_record_size));
   }

   template <typename Record, typename Out, typename Convert>
   void read_table(std::vector<Out> &out, Convert convert)
   {
      read_records<Record>(file, chunk->data, read_rdf_header<uint32_t>(file, *chunk),
                           sizeof(Record), out, convert);
   }

   void read_chunk()
   {
      if (is<pal::asic_info>()) {
         const auto info = record<pal::asic_info>();
         // gfx1010 and gfx810 are counted with their major versions.
         const std::string minor = info.gfx_minor > 1 ? fmt::format("_{}", info.gfx_minor) : "";
         result.chip = {fmt::format("GFX{}{}", info.gfx_major, minor), info.core, info.memory,
                        info.shader_hz, info.clocks.timestamp_hz};
      } else if (is<pal::api_info>()) {
         result.api = name_in({{0, "generic"},
                               {1, "DirectX 9"},
                               {2, "DirectX 11"},
                               {3, "DirectX 12"},
                               {4, "Vulkan"},
                               {5, "OpenGL"},
                               {6, "OpenCL"},
                               {8, "HIP"}},
                              record<pal::api_info>().api);
      } else if (is<pal::sqtt_data>(4)) {
         const auto header = read_rdf_header<pal::sqtt_data>(file, *chunk);
         result.engines.push_back({header.shader_engine, header.unit, chunk->data_size()});
      } else if (is<pal::code_object>()) {
         result.code_objects++;
         result.code_size += chunk->data_size();
      } else if (is<pal::loader_event>()) {
         read_table<pal::loader_event>(result.loader_events, [](const pal::loader_event &event) {
            return legacy::loader_event{event.type, 0, event.base_address, event.hash,
                                        event.cpu_ns};
         });
      } else if (is<pal::pso_correlation>()) {
         read_table<pal::pso_correlation>(
            result.pipelines, [](const pal::pso_correlation &entry) { return entry.pipeline; });
      } else if (is<pal::queue_info>()) {
         result.queues.push_back(record<pal::queue_info>().queue);
      } else if (is<pal::queue_event>()) {
         events.push_back(record<pal::queue_event>());
      } else if (chunk->id == "TraceError" && result.errors.size() < 100) {
         const std::string text = read_rdf_data(file, *chunk, 64 << 10);
         result.errors.push_back("the driver recorded: " + text.substr(0, text.find('\0')));
      }
   }

   input_file &file;
   const rdf_chunk *chunk = nullptr;
   rgp_contents result;
   std::vector<pal::queue_event> events;
   std::set<std::string> skipped;
};

} // namespace

rgp_contents
read_legacy_rgp(input_file &file)
{
   return legacy_reader(file).read();
}

rgp_contents
read_rdf_rgp(input_file &file, const std::vector<rdf_chunk> &chunks)
{
   return pal_reader(file).read(chunks);
}

} // namespace drvtrace::tools
