// The flight recorder: the most recent records, within a span of time and a number of bytes.
#pragma once

#include "common/timeline/records.hpp"

#include <deque>
#include <map>

namespace drvtrace {

// Time is measured back from the latest work that finished, so that a hang does not push out what
// led to it.
class recorder final : public sink {
public:
   recorder(uint64_t keep_ns, size_t max_bytes) : keep_ns(keep_ns), max_bytes(max_bytes) {}

   void add(const event &event) override;
   void add(const batch &batch) override;

   // Gives `target` what had happened by `until_ns`, and counts the spans that did not fit.
   void replay(sink &target, uint64_t until_ns) const;
   void clear();

private:
   struct entry {
      uint64_t arrival_ns;
      batch record;
   };

   void keep(batch piece, uint64_t now);
   void trim();
   void evict_event();
   void evict_batch();

   const uint64_t keep_ns;
   const size_t max_bytes;
   size_t bytes = 0;
   uint64_t latest_work_ns = 0;
   std::deque<event> events;
   std::deque<entry> batches;
   std::map<std::pair<event_kind, const char *>, event> standing; // evicted notes and counters
   std::map<uint64_t, uint64_t> evicted_spans;                    // by about when they arrived
};

} // namespace drvtrace
