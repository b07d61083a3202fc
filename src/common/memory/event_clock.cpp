#include "common/memory/event_clock.hpp"

#include "util/file.hpp"

#include <stdexcept>

namespace drvtrace::memory {

event_clock::event_clock()
{
   try {
      counter = read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                                64) == "tsc\n";
   } catch (const std::runtime_error &) {
      counter = false; // a sandbox may hide the file
   }
   sample();
   advance();
}

uint64_t
event_clock::sample()
{
   // A thread that is preempted between the two clocks would skew them.
   constexpr uint64_t max_gap_ns = 2000;
   for (int attempt = 0; attempt < 3; attempt++) {
      const uint64_t before = now_ns();
      latest = {ticks(), now_ns()};
      if (latest.ns - before < max_gap_ns)
         break;
   }
   // The counter may start again after a suspend.
   if (latest.ticks <= origin.ticks)
      origin = {latest.ticks - 1, latest.ns};
   ns_per_tick = double(latest.ns - origin.ns) / double(latest.ticks - origin.ticks);
   return latest.ticks;
}

} // namespace drvtrace::memory
