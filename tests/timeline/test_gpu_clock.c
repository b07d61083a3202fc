/* The GPU clock, against a fake whose true time is known. */
#include "drvtrace/gpu_clock.h"
#include "harness.h"

#include <stdlib.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

struct fake {
   double period_ns;
   double ppm;
   uint32_t bits;
   uint64_t first_tick;
   uint64_t deviation_ns;
   bool uncalibrated;

   int64_t now;
   int64_t asleep_ns;
   unsigned samples;
   unsigned seed;
   uint64_t last_end;
   struct drvtrace_gpu_clock *clock;
};

static uint64_t
ticks_at(const struct fake *fake, int64_t ns)
{
   const double ticks = (double)(ns - fake->asleep_ns) * (1 + fake->ppm / 1e6) / fake->period_ns;
   return (fake->first_tick + (uint64_t)ticks) & (UINT64_MAX >> (64 - fake->bits));
}

static bool
sample(void *data, struct drvtrace_clock_sample *out)
{
   struct fake *fake = data;
   fake->samples++;
   const uint64_t error = rand_r(&fake->seed) % (fake->deviation_ns + 1);
   *out = (struct drvtrace_clock_sample){fake->now + error - fake->deviation_ns / 2,
                                         ticks_at(fake, fake->now), fake->deviation_ns};
   return !fake->uncalibrated;
}

static void
start(struct fake *fake)
{
   fake->now = 100 * SECOND;
   fake->clock = drvtrace_gpu_clock_create(
      &(struct drvtrace_gpu_clock_params){fake->period_ns, fake->bits, sample, fake});
   assert_int_equal(drvtrace_gpu_clock_calibrated(fake->clock), !fake->uncalibrated);
}

/* Runs one span, and returns how far from the truth it starts. */
static int64_t
run(struct fake *fake, int64_t latency, int64_t duration, int64_t seen_after)
{
   const int64_t submit = fake->now, begin = submit + latency;
   uint64_t times[] = {ticks_at(fake, begin), ticks_at(fake, begin + duration)};
   fake->now = begin + duration + seen_after;
   drvtrace_gpu_clock_convert(fake->clock, times, 2, submit, fake->now);

   assert_true(times[0] >= (uint64_t)submit);
   assert_true(times[0] >= fake->last_end);
   assert_in_range(llabs((int64_t)(times[1] - times[0]) - duration), 0,
                   duration / 500 + 2 * (int64_t)fake->period_ns + 4);
   fake->last_end = times[1];
   return llabs((int64_t)times[0] - begin);
}

static void
run_for_an_hour(struct fake fake, int64_t tolerance)
{
   start(&fake);
   while (fake.now < 3700 * SECOND) {
      const int64_t latency = rand_r(&fake.seed) % (20 * US);
      assert_in_range(run(&fake, latency, 10 * MS, 6 * MS), 0, tolerance);
   }
   assert_in_range(fake.samples, 1, 3600 * 11);
   drvtrace_gpu_clock_destroy(fake.clock);
}

static void
follows_drift_for_an_hour(void **state)
{
   (void)state;
   run_for_an_hour((struct fake){1, 200, 64, UINT64_MAX - 200 * SECOND, 3 * US}, 10 * US);
   run_for_an_hour((struct fake){52.083, -200, 36, 0, 3 * US}, 10 * US);
   run_for_an_hour((struct fake){1, 200, 32, 0, 3 * US}, 10 * US);
}

static void
estimates_without_samples(void **state)
{
   (void)state;
   run_for_an_hour((struct fake){1, 200, 64, 12345, .uncalibrated = true}, 6 * MS);
   run_for_an_hour((struct fake){83.333, -200, 32, 12345, .uncalibrated = true}, 30 * US);
   run_for_an_hour((struct fake){10, 0, 48, 12345, .uncalibrated = true}, 30 * US);
}

static void
survives_wraps_and_idle_gaps(void **state)
{
   (void)state;
   for (uint32_t bits = 32; bits <= 64; bits++) {
      /* The first span has a wrap inside it. */
      struct fake fake = {1, 50, bits, -(100 * SECOND + 5 * MS + 500 * US), 2 * US};
      start(&fake);
      for (int64_t idle = MS; idle < 100000 * SECOND; idle *= 3) {
         assert_in_range(run(&fake, 50 * US, MS, MS), 0, 10 * US);
         fake.now += idle;
      }
      assert_in_range(run(&fake, 50 * US, 3 * SECOND, MS), 0, 100 * US);
      assert_in_range(run(&fake, 50 * US, MS, 20 * SECOND), 0, 100 * US);
      drvtrace_gpu_clock_destroy(fake.clock);
   }
}

static void
gives_up_on_a_deviation_that_has_worsened(void **state)
{
   (void)state;
   struct fake fake = {1, 0, 64, 0, 2 * US};
   start(&fake);
   fake.deviation_ns *= 10;
   fake.samples = 0;
   assert_in_range(run(&fake, 50 * US, SECOND, MS), 0, 20 * US);
   assert_in_range(fake.samples, 2, 8);
   fake.samples = 0;
   run(&fake, 50 * US, SECOND, MS);
   assert_int_equal(fake.samples, 1);
   drvtrace_gpu_clock_destroy(fake.clock);
}

static void
recovers_from_a_suspend_a_reset_and_failed_samples(void **state)
{
   (void)state;
   struct fake fake = {10, 100, 64, 1ull << 50, 2 * US};
   start(&fake);
   for (int i = 0; i < 400; i++) {
      if (i == 100) {
         fake.now += 60 * SECOND;
         fake.asleep_ns += 60 * SECOND;
      } else if (i == 200) {
         fake.now += SECOND;
         fake.first_tick = 0;
      }
      fake.uncalibrated = i >= 300 && i < 350;
      assert_in_range(run(&fake, 50 * US, 10 * MS, MS), 0, 60 * US);
   }
   assert_true(drvtrace_gpu_clock_calibrated(fake.clock));
   drvtrace_gpu_clock_destroy(fake.clock);
}

static void
a_wild_timestamp_moves_no_other(void **state)
{
   (void)state;
   struct fake fake = {1, 0, 64};
   start(&fake);
   const int64_t submit = fake.now;
   uint64_t times[] = {0, submit + MS, UINT64_MAX / 2};
   fake.now += 2 * MS;
   drvtrace_gpu_clock_convert(fake.clock, times, 3, submit, fake.now);
   assert_int_equal(times[0], submit);
   assert_int_equal(times[1], submit + MS);
   assert_int_equal(run(&fake, US, SECOND, MS), 0);
   drvtrace_gpu_clock_destroy(fake.clock);
}

int
main(void)
{
   const struct CMUnitTest tests[] = {
      cmocka_unit_test(follows_drift_for_an_hour),
      cmocka_unit_test(estimates_without_samples),
      cmocka_unit_test(survives_wraps_and_idle_gaps),
      cmocka_unit_test(gives_up_on_a_deviation_that_has_worsened),
      cmocka_unit_test(recovers_from_a_suspend_a_reset_and_failed_samples),
      cmocka_unit_test(a_wild_timestamp_moves_no_other),
   };
   return cmocka_run_group_tests(tests, NULL, NULL);
}
