#pragma once

#include "common/memory/page_map.hpp"
#include "common/memory/record_queue.hpp"
#include "common/memory/resources.hpp"

#include <optional>

struct drvtrace_capture;

namespace drvtrace::memory {

struct usage_sample {
   unsigned heap; // or allocations::imported_usage
   uint64_t time_ns;
   uint64_t bytes;
};

// All that a file needs, as of one moment.
struct cut {
   history_view view;
   uint64_t events = 0;
   uint64_t clamped = 0, dropped = 0;
   bool active = false; // whether the application has done anything
   std::string failure; // what to say about a failed allocation
};

// What the records add up to: the live state, and the history if there is to be a file. For one
// thread at a time.
class model {
public:
   // Keeps no history if `history_limit` is 0.
   model(const drvtrace_memory_params &params, uint64_t history_limit);

   // Reads some records, and returns the ticks before which all have been read.
   uint64_t read(record_queue &queue);

   uint64_t event_count() const { return events; }
   // The present, as a cut.
   cut take_cut();
   // What was cut when the capture's past ended; if it has not, the present.
   cut take_cut(const drvtrace_capture &capture);
   std::vector<usage_sample> take_samples() { return std::exchange(samples, {}); }

private:
   void apply(const record &next);
   void set_time(uint64_t ns);
   void sample_usage();
   void fold();
   cut cut_for(drvtrace_reason reason);

   const bool counts_usage;
   std::optional<history> past;
   std::optional<page_map> pages;
   allocations memory;
   resources objects;

   uint64_t time_ns = 0;
   uint64_t events = 0, clamped = 0, dropped = 0;
   bool active = false;
   uint64_t failed_size = 0;
   std::map<uint64_t, cut> triggered; // by the capture's address
   allocations::usage_by_heap sampled = {};
   std::vector<usage_sample> samples;
};

} // namespace drvtrace::memory
