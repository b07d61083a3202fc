// Each row is the cost of one event, with callbacks that do no more than allocate.
#include "bench_tracepoints.h"

#include <algorithm>
#include <benchmark/benchmark.h>
#include <cstdlib>
#include <filesystem>
#include <malloc.h>
#include <semaphore>
#include <unistd.h>
#include <vector>

namespace {

enum payload {
   empty,
   draw,
   label,
};

struct driver {
   u_trace_context utctx = {};
   u_trace ut;
   uint64_t now_ns = 123'456'789'012'345;
   size_t buffer_bytes = 0;
   std::binary_semaphore resolved{0};

   static driver &of(u_trace_context *utctx) { return *static_cast<driver *>(utctx->pctx); }

   explicit driver(const char *traces, const char *path = "/dev/null")
   {
      u_trace_state_reset();
      setenv("MESA_GPU_TRACES", traces, 1);
      setenv("MESA_GPU_TRACEFILE", path, 1);
      bench_tracepoint_config_variable();
      u_trace_context_init(
         &utctx, this, 8, 0,
         [](u_trace_context *utctx, uint64_t size) {
            of(utctx).buffer_bytes += size;
            return malloc(size);
         },
         [](u_trace_context *, void *buffer) { free(buffer); },
         [](u_trace *, void *, void *, uint64_t, uint32_t) { return true; },
         [](u_trace_context *utctx, void *, uint64_t, uint32_t, void *) {
            return of(utctx).now_ns += 1234;
         },
         nullptr, nullptr, [](u_trace_context *utctx, void *) { of(utctx).resolved.release(); });
      u_trace_init(&ut, &utctx);
   }

   ~driver()
   {
      u_trace_fini(&ut);
      u_trace_context_fini(&utctx);
   }
};

template <payload Payload>
void
record(u_trace *ut, uint32_t events)
{
   for (uint32_t i = 0; i < events; i += 2) {
      if constexpr (Payload == empty) {
         trace_begin_empty(ut, nullptr);
         trace_end_empty(ut, nullptr);
      } else if constexpr (Payload == draw) {
         trace_begin_draw(ut, nullptr);
         trace_end_draw(ut, nullptr, i, 0x9e3779b9 * i, 7);
      } else {
         trace_begin_label(ut, nullptr);
         trace_end_label(ut, nullptr, "shadow pass, cascade 12", 23);
      }
   }
}

void
clone(u_trace *from, u_trace *into)
{
   u_trace_clone_append(
      u_trace_begin_iterator(from), u_trace_end_iterator(from), into, nullptr,
      [](u_trace_context *, void *, void *, uint64_t, void *, uint64_t, uint64_t) {});
}

void
report(benchmark::State &state)
{
   state.counters["per_event"] = benchmark::Counter(
      state.range(0), benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

void
tracepoint_disabled(benchmark::State &state)
{
   driver driver("");
   for ([[maybe_unused]] auto iteration : state)
      record<draw>(&driver.ut, state.range(0));
   report(state);
}

// Over many traces, since malloc counts the chunks in its caches as used already.
template <payload Payload>
double
host_bytes_per_event(driver &driver, uint32_t events)
{
   const size_t heap_before = mallinfo2().uordblks;
   std::vector<u_trace> traces(1'000'000 / (events + 1000));
   for (u_trace &ut : traces) {
      u_trace_init(&ut, &driver.utctx);
      record<Payload>(&ut, events);
   }
   const double bytes = mallinfo2().uordblks - heap_before - driver.buffer_bytes;
   for (u_trace &ut : traces)
      u_trace_fini(&ut);
   return bytes / traces.size() / events;
}

template <payload Payload>
void
tracepoint_record(benchmark::State &state)
{
   driver driver("print");
   state.counters["host_bytes_per_event"] = host_bytes_per_event<Payload>(driver, state.range(0));
   for ([[maybe_unused]] auto iteration : state) {
      u_trace ut;
      u_trace_init(&ut, &driver.utctx);
      record<Payload>(&ut, state.range(0));
      u_trace_fini(&ut);
   }
   report(state);
}

void
tracepoint_clone(benchmark::State &state)
{
   driver driver("print");
   record<draw>(&driver.ut, state.range(0));
   for ([[maybe_unused]] auto iteration : state) {
      u_trace ut;
      u_trace_init(&ut, &driver.utctx);
      clone(&driver.ut, &ut);
      u_trace_fini(&ut);
   }
   report(state);
}

// A frame has at least `in_frame` events. At most 100 batches or 100,000 events are in flight.
void
tracepoint_print(benchmark::State &state, const char *traces)
{
   const std::string path = state.range(1) ? std::filesystem::temp_directory_path() /
                                                ("bench-" + std::to_string(getpid()))
                                           : "/dev/null";
   driver driver(traces, path.c_str());
   if (state.range(1))
      unlink(path.c_str());

   record<draw>(&driver.ut, state.range(0));
   const int batches = std::min<int>(100, 100'000 / state.range(0));
   while (state.KeepRunningBatch(batches)) {
      for (int left = batches; left--;) {
         u_trace ut;
         u_trace_init(&ut, &driver.utctx);
         clone(&driver.ut, &ut);
         u_trace_flush(&ut, nullptr, U_TRACE_FRAME_UNKNOWN, !left);
         u_trace_context_process(&driver.utctx, left * state.range(0) % state.range(2) == 0);
      }
      driver.resolved.acquire();
   }
   report(state);
}

void
sizes(benchmark::internal::Benchmark *benchmark)
{
   benchmark->Arg(10)->Arg(1000)->Arg(100'000);
}

// The work is the worker's, so every thread's time counts.
void
printing(benchmark::internal::Benchmark *benchmark)
{
   benchmark->ArgNames({"events", "to_file", "in_frame"});
   benchmark->ArgsProduct({{10, 1000, 100'000}, {0, 1}, {1000}})->Args({10, 1, 10});
   benchmark->MeasureProcessCPUTime()->MinTime(0.2);
}

} // namespace

BENCHMARK(tracepoint_disabled)->Arg(1000);
BENCHMARK(tracepoint_record<empty>)->Apply(sizes);
BENCHMARK(tracepoint_record<draw>)->Apply(sizes);
BENCHMARK(tracepoint_record<label>)->Apply(sizes);
BENCHMARK(tracepoint_clone)->Apply(sizes);
BENCHMARK_CAPTURE(tracepoint_print, text, "print")->Apply(printing);
BENCHMARK_CAPTURE(tracepoint_print, json, "print_json")->Apply(printing);
BENCHMARK_CAPTURE(tracepoint_print, csv, "print_csv")->Apply(printing);
BENCHMARK_MAIN();
