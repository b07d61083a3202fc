#pragma once

#include "common/tracepoint/printer.hpp"

#include <map>
#include <vector>

namespace drvtrace::tracepoint {

// MESA_GPU_TRACES=ranges: the time spent in each nested range, since the context was made.
class range_stats {
public:
   void add(const event &event);
   // Prints the totals to standard error.
   void end_frame();

private:
   struct range {
      uint64_t total_ns = 0;
      uint64_t count = 0;
      std::map<std::string, range, std::less<>> children;
   };
   struct open_range {
      range *totals;
      uint64_t begin_ns;
   };

   range *find_child(range &parent, const event &event);
   void print(std::string &text, const range &parent, size_t depth) const;

   range root;
   std::vector<open_range> open;
   size_t range_count = 0;
   uint64_t untracked_depth = 0; // of open ranges that were past a limit
   uint64_t untracked = 0;
   uint64_t frames = 0;
};

} // namespace drvtrace::tracepoint
