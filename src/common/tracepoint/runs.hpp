// How a u_trace holds its events.
//
// Events are records in blocks, and each takes the next slot of a driver's buffer. A run pairs a
// stretch of records with a stretch of slots, so an event stores no location, and cloning or
// disabling a range only cuts and copies runs.
#pragma once

#include "common/tracepoint/blocks.hpp"
#include "util/perf/u_trace_priv.h"

#include <vector>

// What a u_trace needs once it outgrows one run.
struct u_trace_history {
   struct resource {
      u_trace_block *block; // either a reference to this,
      void *buffer;         // or one of the driver's buffers
   };

   std::vector<u_trace_run> runs;
   std::vector<resource> resources;

   void *indirect = nullptr;
   uint32_t indirect_offset = 0;
   uint32_t indirect_limit = 0;
};

namespace drvtrace::tracepoint {

enum run_kind : uint8_t {
   run_live,
   run_disabled,
   // One slot and no event: the timestamp that the first event of a cloned range shares.
   run_anchor,
};

inline uint32_t
event_count(const u_trace_run &run)
{
   return run.kind == run_anchor ? 0 : run.count;
}

inline uint32_t
open_count(const u_trace &ut)
{
   const uint32_t bytes = ut.timestamp_offset - ut.open.timestamp_offset;
   return bytes ? bytes / ut.utctx->timestamp_size_bytes : 0;
}

// The closed runs and then the open one, without changing the trace.
class run_list {
public:
   explicit run_list(const u_trace &ut) : open(ut.open)
   {
      open.count = open_count(ut);
      if (ut.history) {
         closed = ut.history->runs.data();
         closed_count = ut.history->runs.size();
      }
   }

   size_t size() const { return closed_count + (open.count != 0); }
   const u_trace_run &operator[](size_t index) const
   {
      return index < closed_count ? closed[index] : open;
   }

private:
   u_trace_run open;
   const u_trace_run *closed = nullptr;
   size_t closed_count = 0;
};

// A view of a record, as u_trace_record.h lays it out.
class record {
public:
   // The run's first event.
   explicit record(const u_trace_run &run) : bytes(run.block->bytes() + run.start)
   {
      for (uint32_t i = 0; i < run.skip; i++)
         advance();
   }

   void advance() { bytes += (header() >> U_TRACE_SIZE_SHIFT) & ~3u; }
   uint16_t index() const { return header(); }
   bool shares_timestamp() const { return header() & U_TRACE_SHARES_TIMESTAMP; }

   char *bytes;

private:
   uint32_t header() const { return *reinterpret_cast<const uint32_t *>(bytes); }
};

// `count` events of a run, after its first `skip`.
inline u_trace_run
slice(u_trace_run run, uint32_t skip, uint32_t count, uint32_t timestamp_size)
{
   run.first_event += skip;
   run.skip += skip;
   run.timestamp_offset += skip * timestamp_size;
   run.count = count;
   if (skip)
      run.indirect = nullptr;
   return run;
}

// These throw if memory is refused, and leave the trace sound.

// Makes sure that this many runs and resources can be added without allocating.
u_trace_history &reserve_history(u_trace &ut, size_t runs, size_t resources);
void close_run(u_trace &ut);
// Makes `size` bytes free at timestamp_offset. The run must be closed.
void reserve_timestamps(u_trace &ut, uint32_t size);
// Returns an offset in the history's `indirect` buffer.
uint32_t allocate_indirect(u_trace &ut, uint32_t size);

} // namespace drvtrace::tracepoint
