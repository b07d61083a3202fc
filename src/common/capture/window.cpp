#include "common/capture/window.hpp"

#include "common/capture/config.hpp"

#include <bit>

namespace drvtrace {
namespace {

window
read_window(config_object &config, uint32_t events, const char *start_key,
            const char *preparation_key, const char *length_key, const event_counts &counts)
{
   const window result = {
      .events = events,
      .absolute = config.choice("captureMode", {"relative", "absolute"}, 0) == 1,
      .start = config.count(start_key, 0, 0, UINT32_MAX),
      .preparation = config.count(preparation_key, 0, 0, UINT32_MAX),
      .length = config.count(length_key, 1, 1, UINT32_MAX),
   };
   config.no_other_keys();

   // Once there has been a submit, the present frame has begun.
   const bool begun = events == event_bit(DRVTRACE_EVENT_FRAME) &&
                      counts[DRVTRACE_EVENT_SUBMIT] != counts[DRVTRACE_EVENT_FRAME];
   const uint64_t next = result.position(counts) + begun;
   if (result.absolute && result.start < next) {
      config.refuse(start_key, "has already passed; use " + std::to_string(next) +
                                  " or later, or the captureMode relative");
   }
   return result;
}

} // namespace

window
window::of_frames(config_object &config, const event_counts &counts)
{
   return read_window(config, event_bit(DRVTRACE_EVENT_FRAME), "preparationStartIndex",
                      "numPrepFrames", "captureFrameCount", counts);
}

window
window::of_render_ops(config_object &config, const event_counts &counts)
{
   constexpr uint32_t draw = event_bit(DRVTRACE_EVENT_DRAW);
   constexpr uint32_t dispatch = event_bit(DRVTRACE_EVENT_DISPATCH);
   constexpr uint32_t events[] = {draw, dispatch, draw | dispatch};
   const size_t mode = config.choice("renderOpMode", {"draw", "dispatch", "all"}, 2);
   return read_window(config, events[mode], "preparationStartRenderOp", "numPrepRenderOps",
                      "captureRenderOpCount", counts);
}

uint64_t
window::position(const event_counts &counts) const
{
   uint64_t sum = 0;
   for (size_t event = 0; event < event_kinds; event++)
      sum += events >> event & 1 ? counts[event] : 0;
   return sum;
}

drvtrace_state
window::step(drvtrace_event event, bool after, const event_counts &counts)
{
   if (!(events & event_bit(event)) || (after && !running_since))
      return DRVTRACE_STATE_REQUESTED;

   const uint64_t index = position(counts);
   if (running_since) {
      const bool complete = after && index >= *running_since + length;
      return complete ? DRVTRACE_STATE_WAITING : DRVTRACE_STATE_RUNNING;
   }
   if (!absolute) {
      start += index;
      absolute = true;
   }
   if (index < start + preparation)
      return index < start ? DRVTRACE_STATE_REQUESTED : DRVTRACE_STATE_PREPARING;
   running_since = index;
   return DRVTRACE_STATE_RUNNING;
}

uint64_t
window::quiet_events(drvtrace_event event, const event_counts &counts) const
{
   // A submit may have to open the first frame.
   const bool opens_frame =
      event == DRVTRACE_EVENT_SUBMIT && events & event_bit(DRVTRACE_EVENT_FRAME);
   if (!(events & event_bit(event)) && !opens_frame)
      return UINT32_MAX;
   const uint64_t index = position(counts);
   return absolute && index < start ? (start - index) / std::popcount(events) : 0;
}

} // namespace drvtrace
