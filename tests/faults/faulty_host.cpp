// faulty_host KIND FIRST LAST: takes a capture, then another, while the allocations ("malloc") or
// writes ("write") numbered FIRST to LAST fail. Prints how many there were.
#include "fake_vulkan.hpp"

#include <drvtrace/manager.h>
#include <drvtrace/memory.h>
#include <drvtrace/zone.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <unistd.h>

namespace {

std::atomic<long> calls;
long first, last;
const char *kind = "";

bool
fails(const char *call)
{
   if (strcmp(kind, call) != 0)
      return false;
   const long number = ++calls;
   return number >= first && number <= last;
}

} // namespace

extern "C" {

#define WRAP(type, name, kind, error, failure, params, args)                                       \
   type __real_##name params;                                                                      \
   type __wrap_##name params                                                                       \
   {                                                                                               \
      return fails(kind) ? (errno = (error), (failure)) : __real_##name args;                      \
   }

WRAP(void *, malloc, "malloc", ENOMEM, nullptr, (size_t size), (size))
WRAP(void *, calloc, "malloc", ENOMEM, nullptr, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, "malloc", ENOMEM, nullptr, (void *old, size_t size), (old, size))
WRAP(ssize_t, pwrite64, "write", ENOSPC, -1, (int fd, const void *data, size_t size, off64_t at),
     (fd, data, size, at))
}

void *
operator new(size_t size, const std::nothrow_t &) noexcept
{
   return malloc(size);
}

[[gnu::noinline]] void *
operator new(size_t size)
{
   void *memory = malloc(size);
   return memory ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void
operator delete(void *memory) noexcept
{
   free(memory);
}

void
operator delete(void *memory, size_t) noexcept
{
   operator delete(memory);
}

namespace {

// A device that allocates nothing, so that every failure is the library's to handle.
PFN_vkVoidFunction
stub(VkDevice, const char *name)
{
   static uint64_t results[1 << 17];
   const auto pointer = [](auto function) {
      return reinterpret_cast<PFN_vkVoidFunction>(+function);
   };
   if (!strcmp(name, "vkMapMemory")) {
      return pointer([](VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkFlags, void **out) {
         return *out = results, VK_SUCCESS;
      });
   }
   if (!strcmp(name, "vkGetBufferMemoryRequirements"))
      return pointer([](VkDevice, VkBuffer, VkMemoryRequirements *needs) { *needs = {8, 8, 1}; });
   if (!strcmp(name, "vkAllocateCommandBuffers"))
      return pointer([](VkDevice, const void *, void **out) { return *out = results, VK_SUCCESS; });
   if (!strncmp(name, "vkCreate", 8) || !strcmp(name, "vkAllocateMemory"))
      return pointer(
         [](VkDevice, const void *, const void *, uint64_t *out) { return *out = 1, VK_SUCCESS; });
   return pointer([] { return VK_SUCCESS; });
}

unsigned submits;

void
frame(drvtrace_session *session, drvtrace_memory *memory, drvtrace_vk_timer *timer, VkQueue queue,
      uint64_t id)
{
   const drvtrace_allocation_info allocation = {.handle = id, .size = 1 << 20};
   const drvtrace_resource_info buffer = {
      .handle = id, .size = 4096, .type = DRVTRACE_RESOURCE_BUFFER};
   const drvtrace_bind_info bind = {.resource = id, .base = id};
   drvtrace_memory_log_allocate(memory, &allocation);
   drvtrace_memory_log_create(memory, &buffer);
   drvtrace_memory_log_bind(memory, &bind);
   drvtrace_memory_log_name(memory, id, "a buffer with a rather long name");

   static fake_vulkan::command_buffer primary, secondary;
   VkCommandBuffer cmd = primary.handle(), inner = secondary.handle();
   const drvtrace_vk_recording_params params = {},
                                      inner_params = {.level = VK_COMMAND_BUFFER_LEVEL_SECONDARY};
   drvtrace_vk_set_name(timer, VK_OBJECT_TYPE_COMMAND_BUFFER, uintptr_t(cmd),
                        "a command buffer with a long name");
   drvtrace_vk_begin_recording(timer, inner, &inner_params);
   drvtrace_vk_begin_label(timer, inner, "label");
   drvtrace_vk_end_label(timer, inner);
   drvtrace_vk_begin_recording(timer, cmd, &params);
   {
      DRVTRACE_ZONE(timer, cmd, "zone");
      drvtrace_vk_execute_commands(
         timer, [](VkCommandBuffer, uint32_t, const VkCommandBuffer *) {}, cmd, 1, &inner);
   }

   const VkSubmitInfo batch = {.commandBufferCount = 1, .pCommandBuffers = &cmd};
   const auto count = [](VkQueue, uint32_t, const VkSubmitInfo *, VkFence) {
      return submits++, VK_SUCCESS;
   };
   drvtrace_vk_begin_queue_label(timer, queue, "a queue label with a long name");
   drvtrace_session_submit_begin(session, queue);
   drvtrace_vk_queue_submit(timer, count, queue, 1, &batch, VK_NULL_HANDLE);
   drvtrace_session_submit_end(session, queue);
   drvtrace_vk_end_queue_label(timer, queue);
   drvtrace_session_frame_end(session, queue);
}

void
run_device()
{
   drvtrace_session *session = drvtrace_session_create(nullptr);
   drvtrace_timeline *timeline = drvtrace_timeline_create(session, nullptr);
   const drvtrace_memory_params memory_params = {.timeline = timeline};
   drvtrace_memory *memory = drvtrace_memory_create(session, &memory_params);
   drvtrace_vk_timer_params params = fake_vulkan::timer_params();
   params.get_device_proc_addr = stub;
   drvtrace_vk_timer *timer = drvtrace_vk_timer_create(session, timeline, &params);
   fake_vulkan::queue queue;
   drvtrace_vk_add_queue(timer, queue.handle(), fake_vulkan::graphics);
   drvtrace_session_expect_frames(session);
   drvtrace_session_start(session);
   for (uint64_t id = 1; id <= 3; id++)
      frame(session, memory, timer, queue.handle(), id);
   drvtrace_session_destroy(session);
}

} // namespace

int
main(int, char **argv)
{
   run_device();
   first = strtol(argv[2], nullptr, 10);
   last = strtol(argv[3], nullptr, 10);
   kind = argv[1];
   run_device();
   kind = "";
   printf("%ld\n", calls.load());
   return submits != 6;
}
