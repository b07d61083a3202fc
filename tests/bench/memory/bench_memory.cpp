// What logging costs through the C API. The CPU column is the logging thread's time, or with
// `process_time` that of the session's thread too.
#include "drvtrace/memory.h"

#include <benchmark/benchmark.h>
#include <cstdlib>

namespace {

constexpr uint64_t allocation = 1;
drvtrace_session *session;
drvtrace_memory *memory;

void
start(const benchmark::State &)
{
   // A frame that never comes, so that nothing is saved.
   setenv("MESA_VK_TRACE_FRAME", "1", 1);
   const drvtrace_session_params params = {.modes = "rmv"};
   session = drvtrace_session_create(&params);
   memory = drvtrace_memory_create(session, nullptr);
   drvtrace_session_start(session);
   const drvtrace_allocation_info info = {.handle = allocation, .size = 1 << 30};
   drvtrace_memory_log_allocate(memory, &info);
}

void
stop(const benchmark::State &)
{
   drvtrace_session_destroy(session);
   memory = nullptr;
}

void
disabled_hook(benchmark::State &state)
{
   for (auto _ : state) {
      DRVTRACE_MEMORY_LOG(destroy, memory, 1);
      benchmark::ClobberMemory();
   }
}
BENCHMARK(disabled_hook);

// A buffer's create, bind and destroy, with so many others alive.
void
logged_buffer(benchmark::State &state)
{
   const uint64_t first = (state.thread_index() + uint64_t(1)) << 40, alive = state.range(0);
   uint64_t count = 0;
   for (auto _ : state) {
      const uint64_t handle = first + 128 * count;
      const drvtrace_resource_info buffer = {handle, 256, DRVTRACE_RESOURCE_BUFFER};
      const drvtrace_bind_info bind = {handle, allocation, count % 4096 * 256};
      drvtrace_memory_log_create(memory, &buffer);
      drvtrace_memory_log_bind(memory, &bind);
      drvtrace_memory_log_destroy(memory, handle - 128 * alive);
      count++;
   }
}
BENCHMARK(logged_buffer)->Setup(start)->Teardown(stop)->Arg(0)->Arg(100'000)->ThreadRange(1, 2);
BENCHMARK(logged_buffer)
   ->Setup(start)
   ->Teardown(stop)
   ->Arg(0)
   ->Arg(100'000)
   ->MeasureProcessCPUTime();

void
logged_allocation(benchmark::State &state)
{
   uint64_t handle = 1 << 20;
   for (auto _ : state) {
      const drvtrace_allocation_info info = {.handle = handle += 64, .size = 65536};
      drvtrace_memory_log_allocate(memory, &info);
      drvtrace_memory_log_free(memory, handle - 64 * 1000);
   }
}
BENCHMARK(logged_allocation)->Setup(start)->Teardown(stop)->MeasureProcessCPUTime();

} // namespace

BENCHMARK_MAIN();
