// Everything about thread traces that differs between generations of AMD's GPUs.
#pragma once

#include "amd/pm4.hpp"
#include "drvtrace/amd_chip.h"

#include <span>
#include <string_view>

namespace drvtrace::amd {

using chip = drvtrace_amd_chip;

struct reg {
   std::string_view name;
   uint32_t offset = 0; // 0 where a generation has no such register
};

struct reg_write {
   reg target;
   uint32_t value;
};

constexpr reg grbm_gfx_index = {"GRBM_GFX_INDEX", 0x30800};
constexpr reg compute_thread_trace_enable = {"COMPUTE_THREAD_TRACE_ENABLE", 0xb878};

// Buffer addresses and sizes are programmed in pages, and write pointers count in lines.
constexpr uint64_t page_size = 4096;
constexpr uint64_t line_size = 32;
constexpr uint64_t max_engine_size = field{0, 22}.max() * page_size;

// What one shader engine is to trace, and where to.
struct engine_setup {
   uint64_t base_page;
   uint32_t pages;
   uint32_t unit; // the compute unit, or from GFX10 the workgroup processor
   bool instruction_timing;
   bool exec_tokens;
};

struct generation {
   drvtrace_gfx_level level;
   std::string_view name;

   // The writes that start an engine, in the order that the hardware needs. The last enables it.
   std::vector<reg_write> (*start_engine)(const chip &, const engine_setup &);
   // The bits of that last write that stopping clears.
   uint32_t enable_bits;
   uint32_t (*traced_unit)(uint32_t cu_mask);

   reg write_pointer, status, counter;
   field write_pointer_lines, busy;
   field finish_done = {0, 0};
   // Whether `counter` counts all lines, so that it outruns the pointer when the buffer is full.
   bool counts_lines = false;
   // Whether the pointer starts from the buffer's address, rather than from 0.
   bool pointer_is_address = false;
   unsigned address_bits = 48;

   reg sqg_events;
   uint32_t sqg_events_on, sqg_events_off;
   reg clock_gating_inhibit = {};

   // The graphics queue drops a write that looks like a repeat, unless the packet resets its
   // filter.
   bool filters_markers = false;
   bool filters_trace_registers = false;
   bool has_register_pairs = false;

   // Invalidates the shaders' caches and L2.
   void (*flush_caches)(pm4::builder &, bool compute);
   // Writes the time to `va` once all earlier work is done. May spoil the 1024 bytes at `scratch`.
   void (*write_time_at_end)(pm4::builder &, bool compute, uint64_t va, uint64_t scratch);

   // As an .rgp file describes it.
   uint32_t gfxip_level, sqtt_version, elf_flags;
   uint32_t waves_per_simd;
};

std::span<const generation> generations();

// Throws, with the cause, unless the chip can be traced.
const generation &generation_of(const chip &chip);

inline bool
is_active(const chip &chip, uint32_t se)
{
   return chip.cu_mask[se][0];
}

} // namespace drvtrace::amd
