// Pulls what the report needs out of a .pftrace, ours or another producer's.
#pragma once

#include "tools/report/report.hpp"

#include <map>

namespace drvtrace::tools {

struct gpu_span {
   uint64_t begin_ns;
   uint64_t end_ns;
   uint32_t name; // an index into the names
};

struct queue_spans {
   std::string name;
   std::vector<gpu_span> spans; // in the file's order
};

struct frame {
   uint64_t number;
   uint64_t begin_ns;
   uint64_t end_ns;
};

struct timeline_contents {
   std::string process;
   std::string device;
   std::deque<std::string> names;
   std::vector<queue_spans> queues;
   std::vector<frame> frames;
   std::vector<frame> submit_frames;
   // The counts of what was dropped, noted and so on, by kind and reason.
   std::map<std::pair<std::string, std::string>, uint64_t> remarks;
   uint64_t unusable_spans = 0;
};

bool is_pftrace(const source &input);
timeline_contents read_pftrace(input_file &file);

} // namespace drvtrace::tools
