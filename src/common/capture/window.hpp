#pragma once

#include "drvtrace/manager.h"

#include <array>
#include <optional>

namespace drvtrace {

class config_object;

constexpr size_t event_kinds = DRVTRACE_EVENT_DISPATCH + 1;

// How many events of each kind have completed, which is also the index of the next.
using event_counts = std::array<uint64_t, event_kinds>;

constexpr uint32_t
event_bit(drvtrace_event event)
{
   return 1u << event;
}

// The built-in controller: captures a run of frames, submits or render operations.
struct window {
   uint32_t events = event_bit(DRVTRACE_EVENT_FRAME);
   bool absolute = false; // otherwise `start` counts from the first event after the request
   uint64_t start = 0;
   uint64_t preparation = 0;
   uint64_t length = 1;
   std::optional<uint64_t> running_since;

   // PAL's "frame" and "renderop" configurations. These throw config_error.
   static window of_frames(config_object &config, const event_counts &counts);
   static window of_render_ops(config_object &config, const event_counts &counts);

   drvtrace_state step(drvtrace_event event, bool after, const event_counts &counts);

   // How many more events of this kind are sure to change nothing.
   uint64_t quiet_events(drvtrace_event event, const event_counts &counts) const;

   uint64_t position(const event_counts &counts) const;
};

} // namespace drvtrace
