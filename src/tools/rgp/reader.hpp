// Reads what describes an .rgp capture, in either form. Tokens and code are only measured.
#pragma once

#include "amd/rgp_format.hpp"
#include "tools/report/rdf_reader.hpp"

namespace drvtrace::tools {

struct rgp_contents {
   struct chunk {
      std::string name, version;
      uint64_t offset, size;
   };
   struct chip_info {
      std::string gfx_level;
      rgp::shader_core core;
      rgp::memory_and_rates memory;
      uint64_t shader_hz, timestamp_hz;
   };
   struct engine {
      uint32_t index, unit;
      uint64_t size;
   };

   std::string version;
   std::vector<chunk> chunks;
   std::optional<chip_info> chip;
   std::string api;
   std::vector<engine> engines;
   uint64_t code_objects = 0, code_size = 0;
   std::vector<rgp::legacy::pso_correlation> pipelines;
   std::vector<rgp::legacy::loader_event> loader_events;
   std::vector<rgp::legacy::queue_info> queues;
   std::vector<rgp::legacy::queue_event> events; // whose queue_index may be out of range
   std::vector<std::string> errors;              // that the driver recorded, or that we met
};

rgp_contents read_legacy_rgp(input_file &file);
rgp_contents read_rdf_rgp(input_file &file, const std::vector<rdf_chunk> &chunks);

} // namespace drvtrace::tools
