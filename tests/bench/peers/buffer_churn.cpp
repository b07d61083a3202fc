// buffer_churn THREADS ALIVE COUNT [api]: creates, binds and destroys buffers, and prints what one
// cost: its thread's nanoseconds, the process's, and resident bytes. With "api" it also logs them
// as a driver would.
#include "vulkan_app.hpp"

#include <drvtrace/vulkan_memory.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>
#include <unistd.h>

namespace {

constexpr VkDeviceSize size = 256, slots = 4096;

double
cpu_ns(clockid_t clock)
{
   timespec time;
   clock_gettime(clock, &time);
   return double(time.tv_sec) * 1e9 + double(time.tv_nsec);
}

double
resident_bytes()
{
   double pages[2];
   std::ifstream("/proc/self/statm") >> pages[0] >> pages[1];
   return pages[1] * getpagesize();
}

void
churn(const vulkan_app &app, VkDeviceMemory memory, drvtrace_memory *tracer, size_t alive,
      size_t count)
{
   const auto create = VK_DEVICE_PROC(app, vkCreateBuffer);
   const auto bind = VK_DEVICE_PROC(app, vkBindBufferMemory);
   const auto destroy = VK_DEVICE_PROC(app, vkDestroyBuffer);
   const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size,
                                    VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
   std::vector<VkBuffer> ring(alive + 1);
   for (size_t i = 0, at = 0; i < count; i++) {
      VkBuffer &buffer = ring[at];
      create(app.device, &info, nullptr, &buffer);
      bind(app.device, buffer, memory, i % slots * size);
      if (tracer) {
         drvtrace_resource_info resource = {(uint64_t)buffer};
         drvtrace_vk_describe_buffer(&resource, &info);
         drvtrace_memory_log_create(tracer, &resource);
         const drvtrace_bind_info binding = {(uint64_t)buffer, (uint64_t)memory, i % slots * size};
         drvtrace_memory_log_bind(tracer, &binding);
      }
      at = at == alive ? 0 : at + 1;
      if (ring[at]) {
         DRVTRACE_MEMORY_LOG(destroy, tracer, (uint64_t)ring[at]);
         destroy(app.device, ring[at], nullptr);
      }
   }
}

} // namespace

int
main(int argc, char **argv)
{
   const vulkan_app app;
   const VkMemoryAllocateInfo wanted = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                        slots * size};
   VkDeviceMemory memory;
   VK_CHECK(vkAllocateMemory(app.device, &wanted, nullptr, &memory));

   const drvtrace_session_params params = {.modes = argc > 4 ? "rmv" : ""};
   drvtrace_session *session = drvtrace_session_create(&params);
   drvtrace_memory *tracer = drvtrace_memory_create(session, nullptr);
   drvtrace_session_start(session);
   const drvtrace_allocation_info allocation = {.handle = (uint64_t)memory, .size = slots * size};
   drvtrace_memory_log_allocate(tracer, &allocation);

   std::vector<std::thread> threads(strtoul(argv[1], nullptr, 10));
   const size_t alive = strtoul(argv[2], nullptr, 10), count = strtoul(argv[3], nullptr, 10);
   std::atomic<uint64_t> in_threads = 0;
   const double bytes = resident_bytes(), start = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
   for (std::thread &thread : threads) {
      thread = std::thread([&] {
         churn(app, memory, tracer, alive, count);
         in_threads += uint64_t(cpu_ns(CLOCK_THREAD_CPUTIME_ID));
      });
   }
   for (std::thread &thread : threads)
      thread.join();
   usleep(100'000); // for the session's thread to catch up

   const double buffers = double(count * threads.size());
   printf("%f %f %f\n", double(in_threads) / buffers,
          (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / buffers,
          (resident_bytes() - bytes) / buffers);
   fflush(stdout);
   _exit(0);
}
