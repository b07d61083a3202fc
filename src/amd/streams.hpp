// A trace buffer's layout, the packets that start and stop a trace in it, and what they leave.
#pragma once

#include "amd/generation.hpp"

namespace drvtrace::amd {

// What the stop stream copies from each engine's registers.
struct engine_info {
   uint32_t write_pointer;
   uint32_t status;
   uint32_t counter;
};

// One allocation: every engine's info, then every engine's data. A fused-off engine keeps its
// slots.
struct buffer_layout {
   // Rounds the size up to whole pages. Throws if the hardware cannot take it.
   buffer_layout(const chip &chip, uint64_t requested_engine_size);

   uint64_t info_offset(uint32_t se) const { return se * sizeof(engine_info); }
   uint64_t data_offset(uint32_t se) const { return data_start + se * engine_size; }

   uint64_t engine_size;
   uint64_t data_start;
   uint64_t total_size;
};

struct trace_settings {
   uint64_t engine_size;
   uint32_t instruction_timing_engines; // a bit for each
   bool exec_tokens = false;

   bool operator==(const trace_settings &) const = default;
};

struct trace_streams {
   // Throws, with the cause, for a chip, size or address that cannot be traced.
   trace_streams(const chip &chip, const trace_settings &settings, uint64_t va, bool compute);

   struct span {
      std::string_view name;
      const dwords *words;
   };
   std::vector<span> start() const;
   std::vector<span> stop() const;

   dwords idle, setup, sqtt_start, sqtt_stop, sqtt_wait, restore;
   // The registers that they name.
   std::vector<reg> registers;

private:
   bool idles_before_wait;
};

enum class engine_state {
   complete,
   full,
   corrupt,
};

struct engine_result {
   engine_state state;
   uint64_t size; // never more than the buffer's
};

engine_result read_engine(const generation &gfx, const engine_info &info, uint64_t engine_size);

constexpr uint64_t
align_up(uint64_t value, uint64_t alignment)
{
   return (value + alignment - 1) / alignment * alignment;
}

} // namespace drvtrace::amd
