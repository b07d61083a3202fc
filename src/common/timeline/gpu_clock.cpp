// GPU time maps to CPU time along straight lines between knots. A new sample never moves what has
// been converted: it adds a knot further on, so the map stays continuous and spans keep their
// order.
#include "drvtrace/gpu_clock.h"

#include "util/clock.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <span>

using namespace drvtrace;

namespace {

constexpr unsigned max_attempts = 8;
// Samples come often at first, until the rate is known.
constexpr int64_t first_interval_ns = 10 * ns_per_ms;
constexpr int64_t max_interval_ns = 100 * ns_per_ms;
constexpr int64_t rate_baseline_ns = 4 * ns_per_s;
constexpr size_t max_knots = 256;
// Errors within these are noise and drift. A larger one is a jump, as after a suspend or a reset.
constexpr int64_t max_noise_ns = ns_per_ms;
constexpr double max_rate_error = 0.01;
// Without samples, the GPU's clock is presumed to gain this much at most.
constexpr double presumed_drift = 300e-6;
// Keeps the arithmetic on absurd timestamps from overflowing.
constexpr int64_t far = INT64_MAX / 8;

struct point {
   int64_t ticks; // without wraps, from the first reading
   int64_t ns;
};

int64_t
rounded(double value)
{
   return int64_t(std::clamp(value + std::copysign(0.5, value), double(-far), double(far)));
}

double
slope(const point &from, const point &to)
{
   return double(to.ns - from.ns) / double(to.ticks - from.ticks);
}

} // namespace

struct drvtrace_gpu_clock {
   explicit drvtrace_gpu_clock(const drvtrace_gpu_clock_params &given)
      : params(given), rate(given.period_ns > 0 ? given.period_ns : 1),
        mask(given.valid_bits && given.valid_bits < 64 ? (1ull << given.valid_bits) - 1
                                                       : UINT64_MAX)
   {
      calibrate();
   }

   void convert(std::span<uint64_t> timestamps, int64_t submit_ns, int64_t finished_ns);

   bool calibrated = false;

private:
   std::optional<drvtrace_clock_sample> best_sample();
   void calibrate();
   void restart(uint64_t raw_ticks, int64_t ns);
   int64_t unwrap(uint64_t raw_ticks, int64_t near) const;
   int64_t ticks_at(int64_t ns) const;
   int64_t ns_at(int64_t ticks) const;
   int64_t correction(point first, point last, int64_t submit_ns, int64_t finished_ns) const;

   const drvtrace_gpu_clock_params params;
   double rate; // nanoseconds for each tick, as measured
   const uint64_t mask;
   uint64_t origin = 0; // the counter at tick 0
   std::deque<point> knots;
   std::deque<point> samples;
   int64_t frontier = 0; // the latest tick converted
   uint64_t usual_deviation_ns = 0;
   int64_t interval_ns = first_interval_ns;
   int64_t last_attempt_ns = 0;
};

// A reading is poor if the thread was interrupted, so try again, but never for ever.
std::optional<drvtrace_clock_sample>
drvtrace_gpu_clock::best_sample()
{
   std::optional<drvtrace_clock_sample> best;
   for (unsigned attempt = 0; params.sample && attempt < max_attempts; attempt++) {
      drvtrace_clock_sample sample = {};
      if (!params.sample(params.data, &sample))
         break;
      if (!best || sample.deviation_ns < best->deviation_ns)
         best = sample;
      if (best->deviation_ns / 2 <= usual_deviation_ns)
         return best;
   }
   if (best)
      usual_deviation_ns = best->deviation_ns;
   return best;
}

void
drvtrace_gpu_clock::restart(uint64_t raw_ticks, int64_t ns)
{
   origin = raw_ticks;
   knots = {{0, ns}};
   samples.clear();
   frontier = 0;
   interval_ns = first_interval_ns;
}

void
drvtrace_gpu_clock::calibrate()
{
   const std::optional<drvtrace_clock_sample> sample = best_sample();
   calibrated = sample.has_value();
   if (!sample)
      return;
   const int64_t ns = last_attempt_ns = sample->cpu_ns;
   const point now = {knots.empty() ? 0 : unwrap(sample->gpu_ticks, ticks_at(ns)), ns};
   const int64_t elapsed_ns = samples.empty() ? 0 : ns - samples.back().ns;
   const double tolerance_ns = max_noise_ns + sample->deviation_ns + max_rate_error * elapsed_ns;
   if (elapsed_ns <= 0 || now.ticks <= samples.back().ticks ||
       std::abs(ns_at(now.ticks) - ns) > tolerance_ns) {
      restart(sample->gpu_ticks, ns);
      samples.push_back(knots.back());
      return;
   }

   if (frontier > knots.back().ticks)
      knots.push_back({frontier, ns_at(frontier)});
   while (samples.size() > 1 && samples.front().ns < ns - rate_baseline_ns)
      samples.pop_front();
   // Over a short time, a poor sample says less about the rate than the stated period does.
   if (sample->deviation_ns < uint64_t(ns - samples.front().ns) / 1000)
      rate = slope(samples.front(), now);
   samples.push_back(now);

   // The error is spread over enough time to leave durations alone.
   const int64_t error_ns = std::abs(ns_at(now.ticks) - ns);
   const int64_t spread = rounded(std::max(interval_ns / 2, 100 * error_ns) / rate) + 1;
   const int64_t ticks = std::max(now.ticks, knots.back().ticks + spread);
   knots.push_back({ticks, ns + rounded((ticks - now.ticks) * rate)});
   while (knots.size() > max_knots)
      knots.pop_front();
}

// The tick nearest to `near` at which the counter read `raw_ticks`.
int64_t
drvtrace_gpu_clock::unwrap(uint64_t raw_ticks, int64_t near) const
{
   const uint64_t ahead = (raw_ticks - origin - near) & mask;
   const int64_t distance = ahead > mask / 2 ? ahead | ~mask : ahead;
   return std::clamp(near + std::clamp(distance, -far, far), -far, far);
}

int64_t
drvtrace_gpu_clock::ticks_at(int64_t ns) const
{
   return knots.back().ticks + rounded((ns - knots.back().ns) / rate);
}

int64_t
drvtrace_gpu_clock::ns_at(int64_t ticks) const
{
   if (ticks >= knots.back().ticks)
      return knots.back().ns + rounded((ticks - knots.back().ticks) * rate);
   const auto next = std::ranges::upper_bound(knots, ticks, {}, &point::ticks);
   const double local_rate = next == knots.begin() ? rate : slope(next[-1], *next);
   return next->ns + rounded((ticks - next->ticks) * local_rate);
}

// How far to move a submission, so that it lies between its submit and its finish.
int64_t
drvtrace_gpu_clock::correction(point first, point last, int64_t submit_ns,
                               int64_t finished_ns) const
{
   const int64_t least = submit_ns - first.ns, most = finished_ns - last.ns;
   // One wild timestamp must not drag the others along.
   if (calibrated)
      return least > 0 && least <= std::max(most, max_noise_ns) ? least : 0;
   // Each submit pushes the estimate later, so idle time pulls it back.
   const double idle_ns = std::max<int64_t>(first.ticks - frontier, 0) * rate;
   return std::max(least, std::min(most, -rounded(idle_ns * presumed_drift)));
}

void
drvtrace_gpu_clock::convert(std::span<uint64_t> timestamps, int64_t submit_ns, int64_t finished_ns)
{
   if (finished_ns - last_attempt_ns >= interval_ns) {
      last_attempt_ns = finished_ns;
      interval_ns = std::min(2 * interval_ns, max_interval_ns);
      calibrate();
   }
   if (knots.empty())
      restart(timestamps[0], submit_ns);

   // If the counter may have wrapped more than once meanwhile, the work is taken to have started
   // within one wrap of its submit, and each timestamp to follow the one before.
   const int64_t earliest = ticks_at(submit_ns), latest = ticks_at(finished_ns);
   const bool ambiguous = latest > earliest && uint64_t(latest - earliest) > mask / 8 * 7;
   const int64_t lead = ambiguous ? mask / 16 * 7 : 0;
   int64_t near = ambiguous ? earliest + lead : (earliest + latest) / 2;
   point first = {INT64_MAX, 0}, last = {INT64_MIN, 0};
   for (uint64_t &timestamp : timestamps) {
      const int64_t ticks = unwrap(timestamp, near);
      const point at = {ticks, ns_at(ticks)};
      near = ambiguous ? ticks + lead : near;
      first = ticks < first.ticks ? at : first;
      last = ticks > last.ticks ? at : last;
      timestamp = at.ns;
   }

   const int64_t shift = correction(first, last, submit_ns, finished_ns);
   for (uint64_t &timestamp : timestamps)
      timestamp = std::max(int64_t(timestamp) + shift, submit_ns);
   // Later work moves too, so that it cannot overlap this.
   if (shift && (!calibrated || shift <= max_noise_ns)) {
      for (point &knot : knots)
         knot.ns += shift;
   }
   if (last.ns + shift <= finished_ns + max_noise_ns)
      frontier = std::max(frontier, last.ticks);
}

drvtrace_gpu_clock *
drvtrace_gpu_clock_create(const drvtrace_gpu_clock_params *params)
{
   return guarded(
      [&] { return new drvtrace_gpu_clock(params ? *params : drvtrace_gpu_clock_params{}); });
}

void
drvtrace_gpu_clock_destroy(drvtrace_gpu_clock *clock)
{
   delete clock;
}

bool
drvtrace_gpu_clock_calibrated(const drvtrace_gpu_clock *clock)
{
   return clock && clock->calibrated;
}

void
drvtrace_gpu_clock_convert(drvtrace_gpu_clock *clock, uint64_t *timestamps, size_t count,
                           uint64_t submit_ns, uint64_t finished_ns)
{
   if (clock && count)
      guarded([&] { clock->convert({timestamps, count}, submit_ns, finished_ns); });
}
