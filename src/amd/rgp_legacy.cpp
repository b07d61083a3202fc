#include "amd/profile.hpp"

#include <ctime>
#include <stdexcept>

namespace drvtrace::amd {
namespace {

using namespace rgp::legacy;
using rgp::bytes_of_all;

// Gathers small pieces into one write. Large ones go to the file from where they lie.
class chunk_writer {
public:
   explicit chunk_writer(output_file &file) : file(file) {}

   uint32_t offset() const { return file.size() + pending.size(); }

   void add(std::string_view bytes)
   {
      if (uint64_t(offset()) + bytes.size() > max_file_size)
         throw std::runtime_error("the thread trace is past the 2 GiB that an .rgp file can hold; "
                                  "capture less, or set RADV_THREAD_TRACE_INSTRUCTION_TIMING=0");
      if (pending.size() + bytes.size() < gather_size) {
         pending += bytes;
         return;
      }
      flush();
      file.append(bytes);
   }

   void chunk(chunk_header header, std::initializer_list<std::string_view> parts)
   {
      header.size = sizeof(header);
      for (const std::string_view part : parts)
         header.size += part.size();
      add(bytes_of(header));
      for (const std::string_view part : parts)
         add(part);
   }

   template <typename Record>
   void table(chunk_header header, const std::vector<Record> &records)
   {
      const record_table table = {offset(), 0, sizeof(Record), uint32_t(records.size())};
      if (!records.empty())
         chunk(header, {bytes_of(table), bytes_of_all(records)});
   }

   void flush()
   {
      file.append(pending);
      pending.clear();
   }

   output_file &file;

private:
   static constexpr size_t gather_size = 256 << 10;
   std::string pending;
};

chunk_header
header_of(chunk_type type, uint16_t major, uint16_t minor, uint8_t index = 0)
{
   return {.type = type, .index = index, .version_minor = minor, .version_major = major};
}

// Returns how many did not fit.
size_t
write_code(chunk_writer &out, const profile &profile)
{
   const auto objects = profile.distinct_code();
   if (objects.empty())
      return 0;

   // The trace matters more than the code, so all that comes later keeps its room.
   uint64_t reserved = 64 * 1024 + bytes_of_all(profile.events).size() +
                       bytes_of_all(profile.queues).size() +
                       profile.code.size() * (2 * sizeof(loader_event) + sizeof(pso_correlation));
   for (const engine_trace &engine : profile.engines)
      reserved += engine.tokens.size();

   chunk_header header = header_of(chunk_type::code_object_database, 0, 0);
   code_object_table table = {.offset = out.offset()};
   out.chunk(header, {bytes_of(table)});
   for (const code_object *object : objects) {
      std::string elf = object->to_elf(generation_of(profile.device.chip).elf_flags);
      elf.resize(align_up(elf.size(), 4));
      if (out.offset() + reserved + elf.size() > max_file_size)
         continue;
      out.add(bytes_of(uint32_t(elf.size())));
      out.add(elf);
      table.count++;
   }
   header.size = table.size = out.offset() - table.offset;
   out.flush();
   out.file.write_at(table.offset, std::string(bytes_of(header)).append(bytes_of(table)));
   return objects.size() - table.count;
}

} // namespace

size_t
write_legacy(output_file &file, const profile &profile, const cpu_info &cpu, const tm &time)
{
   const drvtrace_sqtt_params &device = profile.device;
   const generation &gfx = generation_of(device.chip);
   chunk_writer out(file);

   out.add(bytes_of(file_header{.second = time.tm_sec,
                                .minute = time.tm_min,
                                .hour = time.tm_hour,
                                .day = time.tm_mday,
                                .month = time.tm_mon,
                                .year = time.tm_year,
                                .day_of_week = time.tm_wday,
                                .day_of_year = time.tm_yday,
                                .is_dst = time.tm_isdst}));
   out.chunk(header_of(chunk_type::cpu_info, 0, 0), {bytes_of(cpu)});
   out.chunk(header_of(chunk_type::asic_info, 0, 5), {bytes_of(profile.asic_info())});

   constexpr uint32_t apis[] = {1, 1, 3, 5}; // Mesa's OpenGL passes for Vulkan
   api_info api = {apis[device.client], device.client_version_major, device.client_version_minor};
   // RADV states this from 26.3 on, and before that its files time all engines or none.
   if (const uint32_t engines = profile.settings.instruction_timing_engines;
       engines && engines != UINT32_MAX) {
      api.has_engine_filter = true;
      api.instruction_timing_engines = engines;
   }
   out.chunk(header_of(chunk_type::api_info, 0, 2), {bytes_of(api)});

   const size_t code_left_out = write_code(out, profile);
   out.table(header_of(chunk_type::loader_events, 1, 0), profile.loader_events());
   out.table(header_of(chunk_type::pso_correlation, 0, 0), profile.pso_correlations());

   if (!profile.queues.empty()) {
      const std::string_view queues = bytes_of_all(profile.queues);
      const std::string_view events = bytes_of_all(profile.events);
      const queue_tables tables = {uint32_t(profile.queues.size()), uint32_t(queues.size()),
                                   uint32_t(profile.events.size()), uint32_t(events.size())};
      out.chunk(header_of(chunk_type::queue_event_timings, 1, 1),
                {bytes_of(tables), queues, events});
   }
   out.chunk(header_of(chunk_type::clock_calibration, 0, 0),
             {bytes_of(clock_calibration{profile.cpu_ns, profile.clocks.gpu_ticks})});

   uint8_t index = 0;
   for (const auto &[se, tokens] : profile.engines) {
      const sqtt_desc desc = {se, gfx.sqtt_version, rgp::instrumentation_spec_version,
                              rgp::instrumentation_api_version,
                              gfx.traced_unit(device.chip.cu_mask[se][0])};
      out.chunk(header_of(chunk_type::sqtt_desc, 0, 2, index), {bytes_of(desc)});
      const sqtt_data data = {uint32_t(out.offset() + sizeof(chunk_header) + sizeof(sqtt_data)),
                              uint32_t(tokens.size())};
      out.chunk(header_of(chunk_type::sqtt_data, 0, 0, index++), {bytes_of(data), tokens});
   }
   out.flush();
   return code_left_out;
}

} // namespace drvtrace::amd
