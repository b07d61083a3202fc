#include "amd/streams.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <stdexcept>

namespace drvtrace::amd {
namespace {

constexpr field se_index{16, 8}, sh_broadcast{29}, instance_broadcast{30}, se_broadcast{31};
constexpr uint32_t every_engine = se_broadcast(1) | sh_broadcast(1) | instance_broadcast(1);

void
check_address(const generation &gfx, uint64_t va, uint64_t size)
{
   if (va % page_size) {
      throw std::invalid_argument(
         fmt::format("the buffer address {:#x} is misaligned; use a multiple of 4096", va));
   }
   // Addresses in the upper half come sign-extended, or not.
   const uint64_t last = va + size - 1;
   const bool fits = last >> gfx.address_bits == 0 || ~va >> (gfx.address_bits - 1) == 0;
   if (last < va || !fits) {
      throw std::invalid_argument(
         fmt::format("{} bytes at {:#x} do not fit in the GPU's {}-bit addresses; use a lower "
                     "address or a smaller size",
                     size, va, gfx.address_bits));
   }
}

} // namespace

buffer_layout::buffer_layout(const chip &chip, uint64_t requested)
   : engine_size(align_up(requested, page_size)),
     data_start(align_up(info_offset(chip.max_se), page_size)), total_size(data_offset(chip.max_se))
{
   // Within these bounds, and with 32 engines at most, nothing above can have wrapped.
   if (requested < 1 || requested > max_engine_size) {
      throw std::invalid_argument(
         fmt::format("a buffer size of {} bytes does not fit the hardware; use 1 to {} bytes for "
                     "each shader engine",
                     requested, max_engine_size));
   }
}

trace_streams::trace_streams(const chip &chip, const trace_settings &settings, uint64_t va,
                             bool compute)
{
   const generation &gfx = generation_of(chip);
   const buffer_layout layout(chip, settings.engine_size);
   check_address(gfx, va, layout.total_size);

   // With a render backend fused off, FINISH_DONE never comes on some GFX10.3 chips.
   idles_before_wait = chip.has_sqtt_rb_harvest_bug;
   const bool awaits_finish =
      gfx.finish_done.width && !(chip.has_sqtt_rb_harvest_bug && gfx.level < DRVTRACE_GFX11);

   registers = {gfx.write_pointer, gfx.status, gfx.counter};
   const auto set = [&](pm4::builder &out, const reg &target, uint32_t value, uint32_t flags = 0) {
      if (!target.offset)
         return;
      out.set(target.offset, value, flags);
      if (!std::ranges::count(registers, target.offset, &reg::offset))
         registers.push_back(target);
   };
   const uint32_t trace_flags =
      pm4::header::reset_filter_cam(gfx.filters_trace_registers && !compute);
   const uint32_t index_flags = gfx.has_register_pairs ? trace_flags : 0;

   pm4::builder idling, setting_up, restoring;
   if (!compute)
      idling.event(pm4::ps_partial_flush, 4);
   idling.event(pm4::cs_partial_flush, 4);
   gfx.flush_caches(idling, compute);

   set(setting_up, gfx.clock_gating_inhibit, 1);
   set(setting_up, gfx.sqg_events, gfx.sqg_events_on);
   set(restoring, gfx.sqg_events, gfx.sqg_events_off);
   set(restoring, gfx.clock_gating_inhibit, 0);

   const bool pairs = gfx.has_register_pairs;
   pm4::builder starting(pairs), stopping(pairs), waiting(pairs);
   for (uint32_t se = 0; se < chip.max_se; se++) {
      if (!is_active(chip, se))
         continue;
      const uint64_t data_va = va + layout.data_offset(se), info_va = va + layout.info_offset(se);
      const engine_setup engine = {
         .base_page = data_va / page_size,
         .pages = uint32_t(layout.engine_size / page_size),
         .unit = gfx.traced_unit(chip.cu_mask[se][0]),
         .instruction_timing = bool(settings.instruction_timing_engines >> se & 1),
         .exec_tokens = settings.exec_tokens,
      };
      const std::vector<reg_write> writes = gfx.start_engine(chip, engine);
      const uint32_t this_engine = se_index(se) | instance_broadcast(1);

      set(starting, grbm_gfx_index, this_engine, index_flags);
      for (const reg_write &write : writes)
         set(starting, write.target, write.value, trace_flags);

      set(waiting, grbm_gfx_index, this_engine, index_flags);
      if (awaits_finish)
         waiting.wait_for(gfx.status.offset, gfx.finish_done, pm4::not_equal, 0);
      set(waiting, writes.back().target, writes.back().value & ~gfx.enable_bits, trace_flags);
      waiting.wait_for(gfx.status.offset, gfx.busy, pm4::equal, 0);
      waiting.copy_register(gfx.write_pointer.offset,
                            info_va + offsetof(engine_info, write_pointer));
      waiting.copy_register(gfx.status.offset, info_va + offsetof(engine_info, status));
      waiting.copy_register(gfx.counter.offset, info_va + offsetof(engine_info, counter));
      if (gfx.pointer_is_address) {
         waiting.packet(pm4::atomic_mem,
                        {pm4::atomic_sub_32, pm4::low(info_va), pm4::high(info_va),
                         gfx.write_pointer_lines(data_va / line_size), 0, 0, 0, 0});
      }
   }
   set(starting, grbm_gfx_index, every_engine, index_flags);
   set(waiting, grbm_gfx_index, every_engine, index_flags);

   if (compute) {
      set(starting, compute_thread_trace_enable, 1);
      set(stopping, compute_thread_trace_enable, 0);
   } else {
      starting.event(pm4::thread_trace_start);
      stopping.event(pm4::thread_trace_stop);
   }
   stopping.event(pm4::thread_trace_finish);

   idle = std::move(idling.words);
   setup = std::move(setting_up.words);
   sqtt_start = std::move(starting.words);
   sqtt_stop = std::move(stopping.words);
   sqtt_wait = std::move(waiting.words);
   restore = std::move(restoring.words);
}

std::vector<trace_streams::span>
trace_streams::start() const
{
   return {{"idle", &idle}, {"setup", &setup}, {"sqtt_start", &sqtt_start}};
}

std::vector<trace_streams::span>
trace_streams::stop() const
{
   std::vector<span> spans = {{"idle", &idle}, {"sqtt_stop", &sqtt_stop}};
   if (idles_before_wait)
      spans.push_back({"idle", &idle});
   spans.push_back({"sqtt_wait", &sqtt_wait});
   spans.push_back({"restore", &restore});
   return spans;
}

engine_result
read_engine(const generation &gfx, const engine_info &info, uint64_t engine_size)
{
   // Where the stream subtracted the address, the field's width also undoes a wrap.
   const uint32_t lines = gfx.write_pointer_lines.of(info.write_pointer);
   const uint64_t size = lines * line_size;
   if (size > engine_size)
      return {engine_state::corrupt, 0};
   // From GFX10 the count of dropped bytes is unreliable, but a full buffer stops one line short.
   const bool full = gfx.counts_lines ? lines != info.counter : size + line_size >= engine_size;
   return {full ? engine_state::full : engine_state::complete, size};
}

} // namespace drvtrace::amd
