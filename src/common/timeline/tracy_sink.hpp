// Streams spans to Tracy, through the optional module.
#pragma once

#include "common/timeline/inbox.hpp"
#include "common/timeline/recorder.hpp"
#include "common/timeline/tracy/module.hpp"

namespace drvtrace {

class tracy_sink final : public live_sink, sink {
public:
   // Throws, with the cause, if the module cannot be loaded.
   tracy_sink(const timeline_info &info, inbox &records, size_t history_bytes);
   ~tracy_sink() override;

   void before_delivery() override;
   void end_frame() override;

private:
   struct context {
      int id;
      uint64_t synced_ns;
      uint64_t last_time_ns = 0;
   };

   void add(const event &event) override;
   void add(const batch &batch) override;
   void send_zones(const batch &batch, bool carried);
   context &context_of(const queue_track &queue, bool carried);
   uint64_t sendable(context &target, uint64_t time_ns);

   const timeline_info &info;
   inbox &records;
   const tracy_module &module;
   const uint64_t start_ns;
   bool connected = false;
   recorder backlog; // until a viewer connects, since the client's own queue has no limit
   std::map<std::pair<uint32_t, bool>, context> contexts;
};

} // namespace drvtrace
