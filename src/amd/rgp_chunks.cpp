#include "amd/profile.hpp"
#include "common/capture/capture.hpp"

#include <cstring>

namespace drvtrace::amd {
namespace {

using namespace rgp::pal;

template <typename Record>
void
write_record(drvtrace_capture &capture, const Record &record)
{
   capture.write_chunk(Record::id.name, Record::id.version, {}, bytes_of(record));
}

template <typename Header>
void
write_bytes(drvtrace_capture &capture, const Header &header, std::string_view bytes)
{
   capture.write_chunk(Header::id.name, Header::id.version, bytes_of(header), bytes);
}

template <typename Record>
void
write_table(drvtrace_capture &capture, const std::vector<Record> &records)
{
   if (!records.empty()) {
      capture.write_chunk(Record::id.name, Record::id.version, bytes_of(uint32_t(records.size())),
                          rgp::bytes_of_all(records));
   }
}

} // namespace

void
write_asic_info(drvtrace_capture &capture, const profile &profile)
{
   const chip &chip = profile.device.chip;
   const rgp::legacy::asic_info legacy = profile.asic_info();
   asic_info info = {
      .pci = chip.pci_location,
      .shader_hz = legacy.shader_hz,
      .memory_hz = legacy.memory_hz,
      .clocks = legacy.clocks,
      .core = legacy.core,
      .gfx_major = uint16_t(chip.gfx_level / 10),
      // The first RDNA is gfx1010.
      .gfx_minor = uint16_t(chip.gfx_level == DRVTRACE_GFX10 ? 1 : chip.gfx_level % 10),
      .gfx_stepping = uint16_t(chip.gfx_stepping),
      .memory = legacy.memory,
      .memory_ops_per_clock = legacy.memory_ops_per_clock,
      .memory_type = memory_type_of(chip).pal,
      .lds_granularity = legacy.lds_granularity,
      .caches = legacy.caches,
   };
   memcpy(info.cu_mask, legacy.cu_mask, sizeof(info.cu_mask));
   write_record(capture, info);
}

void
write_api_info(drvtrace_capture &capture, const profile &profile)
{
   constexpr uint32_t apis[] = {4, 5, 6, 8};
   const drvtrace_sqtt_params &device = profile.device;
   write_record(capture, api_info{apis[device.client], device.client_version_major,
                                  device.client_version_minor});
}

void
write_clock_calibration(drvtrace_capture &capture, const profile &profile)
{
   write_record(capture, clock_calibration{profile.device.chip.pci_location, 0, profile.cpu_ns,
                                           profile.clocks.gpu_ticks});
}

void
write_code_objects(drvtrace_capture &capture, const profile &profile)
{
   const chip &chip = profile.device.chip;
   const uint32_t pci = chip.pci_location;
   for (const amd::code_object *object : profile.distinct_code()) {
      write_bytes(capture, rgp::pal::code_object{pci, 0, {object->hash, object->hash}},
                  object->to_elf(generation_of(chip).elf_flags));
   }

   std::vector<loader_event> events;
   for (const rgp::legacy::loader_event &event : profile.loader_events())
      events.push_back({pci, event.type, event.base_address, event.hash, event.cpu_ns});
   write_table(capture, events);

   std::vector<pso_correlation> pipelines;
   for (const rgp::legacy::pso_correlation &pipeline : profile.pso_correlations())
      pipelines.push_back({pci, 0, pipeline});
   write_table(capture, pipelines);
}

void
write_queue_timings(drvtrace_capture &capture, const profile &profile)
{
   const uint32_t pci = profile.device.chip.pci_location;
   for (const rgp::legacy::queue_info &queue : profile.queues)
      write_record(capture, queue_info{pci, 0, queue});
   for (const rgp::legacy::queue_event &event : profile.events) {
      write_record(capture, queue_event{.pci = pci,
                                        .queue_id = profile.queues[event.queue_index].id,
                                        .type = event.type,
                                        .cb_id = event.cb_id,
                                        .frame = event.frame,
                                        .sub_index = event.sub_index,
                                        .api_id = event.api_id,
                                        .cpu_ns = event.cpu_ns,
                                        .gpu_ticks = {event.gpu_ticks[0], event.gpu_ticks[1]}});
   }
}

void
write_sqtt_data(drvtrace_capture &capture, const profile &profile)
{
   const chip &chip = profile.device.chip;
   const generation &gfx = generation_of(chip);
   for (const auto &[se, tokens] : profile.engines) {
      const sqtt_data header = {
         .pci = chip.pci_location,
         .shader_engine = se,
         .sqtt_version = gfx.sqtt_version,
         .spec_version = rgp::instrumentation_spec_version,
         .api_version = rgp::instrumentation_api_version,
         .unit = gfx.traced_unit(chip.cu_mask[se][0]),
         .buffer_size = profile.settings.engine_size,
         .instruction_timing = profile.settings.instruction_timing_engines >> se & 1,
         .exec_tokens = profile.settings.exec_tokens,
      };
      write_bytes(capture, header, tokens);
   }
}

} // namespace drvtrace::amd
