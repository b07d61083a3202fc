// What one capture holds, and the two forms of file that are written from it.
#pragma once

#include "amd/code_objects.hpp"
#include "amd/rgp_format.hpp"
#include "amd/streams.hpp"
#include "util/file.hpp"

#include <ctime>

struct drvtrace_capture;

namespace drvtrace::amd {

struct engine_trace {
   uint32_t se;
   std::string_view tokens;
};

struct profile {
   const drvtrace_sqtt_params &device;

   // As the capture began.
   uint64_t cpu_ns = 0;
   drvtrace_sqtt_clocks clocks = {};

   std::vector<loaded_code> code = {};
   std::vector<rgp::legacy::queue_info> queues = {};
   std::vector<rgp::legacy::queue_event> events = {};
   trace_settings settings = {};
   std::vector<engine_trace> engines = {};

   // The first of the code objects with each hash.
   std::vector<const code_object *> distinct_code() const;
   std::vector<rgp::legacy::loader_event> loader_events() const;
   std::vector<rgp::legacy::pso_correlation> pso_correlations() const;
   rgp::legacy::asic_info asic_info() const;
};

// At most `size` bytes, and no half of a UTF-8 character.
inline std::string_view
cut_text(std::string_view text, size_t size)
{
   while (size && size < text.size() && (text[size] & 0xc0) == 0x80)
      size--;
   return text.substr(0, size);
}

// How each form numbers a kind of VRAM.
struct memory_type {
   uint32_t legacy, pal, ops_per_clock;
};
memory_type memory_type_of(const chip &chip);

rgp::legacy::cpu_info describe_cpu();

// Returns how many code objects were left out, to keep within the form's limit of 2 GiB.
size_t write_legacy(output_file &file, const profile &profile, const rgp::legacy::cpu_info &cpu,
                    const tm &time);

// The chunks of each of PAL's sources.
void write_asic_info(drvtrace_capture &capture, const profile &profile);
void write_api_info(drvtrace_capture &capture, const profile &profile);
void write_clock_calibration(drvtrace_capture &capture, const profile &profile);
void write_code_objects(drvtrace_capture &capture, const profile &profile);
void write_queue_timings(drvtrace_capture &capture, const profile &profile);
void write_sqtt_data(drvtrace_capture &capture, const profile &profile);

} // namespace drvtrace::amd
