#include "traced.hpp"

#include "drvtrace/source.h"

using namespace drvtrace::tools;

saved_trace::saved_trace(const std::string &path) : bytes(drvtrace::read_small_file(path, 1 << 30))
{
   if (const char *consumer = getenv("TEST_RMV_CONSUMER"))
      assert_int_equal(system((consumer + (" '" + path) + '\'').c_str()), 0);

   input_file file(bytes.data(), bytes.size());
   source input = {file, bytes.substr(0, 4096)};
   container = read_rmv_container(input);
   rmv_replay state(file, container);
   assert_false(file.cut());
   assert_int_equal(container.streams.size(), 1);

   for (const rmv_resource *each : state.live_resources()) {
      resources.push_back({each->name ? each->name->first.substr(1) : "", each->type, each->size,
                           state.allocation_of(*each) != nullptr});
   }
   std::ranges::sort(resources);
   allocations = state.allocations;
   heaps = state.heaps;
   seconds = double(state.last_ticks - state.first_ticks) / state.hertz;
   for (token_stream stream(file, container.streams[0]); stream.advance();)
      tokens.push_back(std::string(stream.token).append(9, '\0'));
}

const saved_resource &
saved_trace::named(std::string_view name) const
{
   assert_int_equal(std::ranges::count(resources, name, &saved_resource::name), 1);
   return *std::ranges::find(resources, name, &saved_resource::name);
}

traced::traced(bool whole_run, const char *history, const char *name)
{
   setenv("DRVTRACE_HISTORY", history, 1);
   if (!whole_run)
      setenv("MESA_VK_TRACE_TRIGGER", "trigger", 1);
   const drvtrace_session_params session_params = {.modes = "rmv"};
   const drvtrace_memory_params params = {.device_name = name,
                                          .heap_sizes = {1 << 28, 8ull << 30, 16ull << 30}};
   session = drvtrace_session_create(&session_params);
   memory = drvtrace_memory_create(session, &params);
   assert_non_null(memory);

   const drvtrace_source follower = {.name = "follower", .data = this, .tick = [](void *data) {
                                        traced &self = *static_cast<traced *>(data);
                                        const std::lock_guard lock(self.stall);
                                        self.ticks++;
                                     }};
   assert_true(drvtrace_session_add_source(session, &follower));
   drvtrace_session_start(session);
}

void
traced::let_pass(unsigned ms) const
{
   harness_sleep_ms(ms);
   // The first may have begun too early.
   const unsigned wanted = ticks + 2;
   harness_wait_for(ticks >= wanted);
}

void
traced::allocate(uint64_t handle, uint64_t size, drvtrace_heap heap, uint64_t address) const
{
   const drvtrace_allocation_info info = {handle, address, size, heap};
   drvtrace_memory_log_allocate(memory, &info);
}

void
traced::create(uint64_t handle, uint64_t size, drvtrace_resource_type type) const
{
   const drvtrace_resource_info info = {handle, size, type};
   drvtrace_memory_log_create(memory, &info);
}

void
traced::bind(uint64_t handle, uint64_t allocation, uint64_t offset) const
{
   const drvtrace_bind_info info = {handle, allocation, offset};
   drvtrace_memory_log_bind(memory, &info);
}

void
traced::churn(uint64_t allocation, unsigned count) const
{
   const uint64_t handle = uintptr_t(&count);
   while (count--) {
      create(handle, 256);
      bind(handle, allocation);
      destroy(handle);
   }
}

saved_trace
traced::capture() const
{
   assert_true(drvtrace_session_trigger(session, DRVTRACE_REASON_TRIGGER));
   return take_file();
}

saved_trace
traced::take_file()
{
   harness_wait_for(harness_count_files("*.rmv") == 1);
   const std::string path = harness_file("*.rmv", 0);
   saved_trace result(path);
   unlink(path.c_str());
   return result;
}

void
traced::finish()
{
   drvtrace_session_destroy(std::exchange(session, nullptr));
}
