// What an .rmv file holds around its tokens, in either container.
#pragma once

#include "tools/report/report.hpp"

#include <array>

namespace drvtrace::tools {

struct rmv_stream {
   int version; // major * 10 + minor
   std::vector<extent> extents;
};

struct rmv_snapshot {
   std::string name;
   uint64_t ticks;
};

struct rmv_container {
   std::string device;
   uint32_t family = 0;
   std::array<uint64_t, 3> heap_sizes = {};
   std::vector<rmv_stream> streams;
   std::vector<rmv_snapshot> snapshots;
};

bool is_rmv(const source &input);
rmv_container read_rmv_container(source &input);

} // namespace drvtrace::tools
