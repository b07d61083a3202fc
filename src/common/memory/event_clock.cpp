#include "common/memory/event_clock.hpp"

#include "util/file.hpp"

#include <stdexcept>

namespace drvtrace::memory {

event_clock::event_clock()
{
   try {
      uses_counter =
         read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", 64) ==
         "tsc\n";
   } catch (const std::runtime_error &) {
      uses_counter = false; // a sandbox may hide the file
   }
   sample();
}

uint64_t
event_clock::sample()
{
   // A thread that is preempted between the two clocks would skew them.
   constexpr uint64_t good_gap_ns = 2000;
   reading best = {};
   uint64_t best_gap = UINT64_MAX;
   for (int attempt = 0; attempt < 5 && best_gap > good_gap_ns; attempt++) {
      const uint64_t before = now_ns();
      const reading next = {ticks(), now_ns()};
      if (next.ns - before < best_gap) {
         best = next;
         best_gap = next.ns - before;
      }
   }
   samples.push_back(best);
   sampled_ticks.store(best.ticks, std::memory_order_relaxed);
   return best.ticks;
}

uint64_t
event_clock::to_ns(uint64_t ticks)
{
   while (samples.size() > 1 && samples[1].ticks <= ticks)
      samples.pop_front();
   const reading &from = samples[0];
   if (samples.size() == 1 || ticks <= from.ticks)
      return from.ns;
   const reading &to = samples[1];
   return from.ns + uint64_t(double(ticks - from.ticks) / double(to.ticks - from.ticks) *
                             double(to.ns - from.ns));
}

} // namespace drvtrace::memory
