#include "fake_vulkan.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

namespace fake_vulkan {

std::vector<std::string> breaches;
long live_objects;
bool (*refuses)() = [] { return false; };

namespace {

struct query {
   enum {
      uninitialised,
      reset,
      available
   } state = uninitialised;
   uint64_t value = 0;
};
using query_pool = std::vector<query>;
using command_pool = std::deque<command_buffer>;
using memory = std::vector<uint64_t>;
using fence = std::atomic<bool>;
struct buffer {
   VkDeviceSize size;
   memory *bound;
};

std::mutex mutex;

template <typename Object, typename Handle>
Object &
from(Handle handle)
{
   return *reinterpret_cast<Object *>((uintptr_t)handle);
}

VkResult
outcome()
{
   return refuses() ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

template <typename Object, typename Handle, typename... Args>
VkResult
create(Handle *handle, Args... args)
{
   const VkResult result = outcome();
   if (result == VK_SUCCESS) {
      *handle = (Handle)(uintptr_t) new Object(args...);
      const std::lock_guard lock(mutex);
      live_objects++;
   }
   return result;
}

template <typename Object, typename Handle>
void
destroy(VkDevice, Handle handle, const VkAllocationCallbacks *)
{
   if (handle) {
      delete &from<Object>(handle);
      const std::lock_guard lock(mutex);
      live_objects--;
   }
}

void
require(bool holds, const char *breach)
{
   if (!holds)
      breaches.emplace_back(breach);
}

// Records an action command.
void
act(VkCommandBuffer cmd, bool in_pass_too, std::function<void(machine &)> action)
{
   from<command_buffer>(cmd).commands.emplace_back([=, action = std::move(action)](machine &gpu) {
      require(!gpu.suspended, "an action between the parts of a pass");
      require(!gpu.is_protected, "a query in protected work");
      require(!gpu.only_secondaries || gpu.depth, "an action in a subpass of secondaries");
      require(in_pass_too || !gpu.in_pass, "a reset or copy inside a pass");
      require(in_pass_too || gpu.family == graphics, "a reset or copy on a transfer queue");
      action(gpu);
   });
}

void
reset_queries(VkDevice, VkQueryPool pool, uint32_t first, uint32_t count)
{
   for (uint32_t i = first; i < first + count; i++)
      from<query_pool>(pool).at(i).state = query::reset;
}

bool
read_queries(VkQueryPool pool, uint32_t first, uint32_t count, uint64_t *values)
{
   bool available = true;
   for (uint32_t i = 0; i < count; i++) {
      const query &read = from<query_pool>(pool).at(first + i);
      available &= read.state == query::available;
      values[i] = read.value;
   }
   return available;
}

void
write_timestamp(VkCommandBuffer cmd, VkPipelineStageFlagBits, VkQueryPool pool, uint32_t first)
{
   act(cmd, true, [=](machine &gpu) {
      for (uint32_t view = 0; view < gpu.views; view++) {
         query &written = from<query_pool>(pool).at(first + view);
         require(written.state == query::reset, "a write to a query that was not reset");
         written = {query::available, view ? 0 : gpu.ticks};
      }
   });
}

void
copy_results(VkCommandBuffer cmd, VkQueryPool pool, uint32_t first, uint32_t count, VkBuffer to,
             VkDeviceSize offset, VkDeviceSize, VkQueryResultFlags)
{
   act(cmd, false, [=](machine &) {
      require(
         read_queries(pool, first, count, &from<buffer>(to).bound->at(offset / sizeof(uint64_t))),
         "a wait for a query that is never written");
   });
}

void
get_families(VkPhysicalDevice, uint32_t *count, VkQueueFamilyProperties *families)
{
   *count = 2;
   if (families) {
      families[graphics] = {VK_QUEUE_GRAPHICS_BIT, 2, 64};
      families[transfer_only] = {VK_QUEUE_TRANSFER_BIT, 1, 36};
   }
}

#define ENTRY(name, ...)                                                                           \
   {                                                                                               \
      "vk" #name, reinterpret_cast<PFN_vkVoidFunction>(PFN_vk##name(__VA_ARGS__))                  \
   }

PFN_vkVoidFunction
find(const char *name)
{
   static const std::map<std::string_view, PFN_vkVoidFunction> entries = {
      ENTRY(GetPhysicalDeviceProperties,
            [](auto, auto *properties) { properties->limits.timestampPeriod = 1; }),
      ENTRY(GetPhysicalDeviceMemoryProperties,
            [](auto, auto *properties) {
               *properties = {1, {{0xf, 0}}};
            }),
      ENTRY(GetPhysicalDeviceQueueFamilyProperties, get_families),
      ENTRY(CreateQueryPool, [](auto, auto *info, auto,
                                auto *out) { return create<query_pool>(out, info->queryCount); }),
      ENTRY(CreateCommandPool,
            [](auto, auto, auto, auto *out) { return create<command_pool>(out); }),
      ENTRY(CreateFence, [](auto, auto, auto, auto *out) { return create<fence>(out); }),
      ENTRY(CreateBuffer, [](auto, auto *info, auto,
                             auto *out) { return create<buffer>(out, buffer{info->size}); }),
      ENTRY(AllocateMemory,
            [](auto, auto *info, auto, auto *out) {
               return create<memory>(out, info->allocationSize / 8);
            }),
      ENTRY(DestroyQueryPool, destroy<query_pool>),
      ENTRY(DestroyCommandPool, destroy<command_pool>),
      ENTRY(DestroyFence, destroy<fence>),
      ENTRY(DestroyBuffer, destroy<buffer>),
      ENTRY(FreeMemory, destroy<memory>),
      ENTRY(GetBufferMemoryRequirements,
            [](auto, auto of, auto *needs) {
               *needs = {from<buffer>(of).size, 8, 1};
            }),
      ENTRY(BindBufferMemory,
            [](auto, auto of, auto to, auto) {
               return from<buffer>(of).bound = &from<memory>(to), outcome();
            }),
      ENTRY(MapMemory, [](auto, auto of, auto, auto, auto,
                          void **out) { return *out = from<memory>(of).data(), outcome(); }),
      ENTRY(AllocateCommandBuffers,
            [](auto, auto *info, auto *out) {
               return *out = from<command_pool>(info->commandPool).emplace_back().handle(),
                      outcome();
            }),
      ENTRY(ResetCommandPool, [](auto...) { return outcome(); }),
      ENTRY(BeginCommandBuffer,
            [](auto cmd, auto) { return from<command_buffer>(cmd).commands.clear(), outcome(); }),
      ENTRY(EndCommandBuffer, [](auto) { return outcome(); }),
      ENTRY(CmdWriteTimestamp, write_timestamp),
      ENTRY(CmdCopyQueryPoolResults, copy_results),
      ENTRY(CmdResetQueryPool,
            [](auto cmd, auto... range) {
               act(cmd, false, [=](machine &) { reset_queries(nullptr, range...); });
            }),
      ENTRY(CmdPipelineBarrier, [](auto cmd, auto...) { act(cmd, true, [](machine &) {}); }),
      ENTRY(CmdExecuteCommands, execute),
      ENTRY(ResetQueryPool, reset_queries),
      ENTRY(GetQueryPoolResults,
            [](auto, auto pool, auto first, auto count, auto, void *out, auto, auto) {
               return read_queries(pool, first, count, static_cast<uint64_t *>(out)) ? VK_SUCCESS
                                                                                     : VK_NOT_READY;
            }),
      ENTRY(QueueSubmit, submit),
      ENTRY(GetFenceStatus,
            [](auto, auto of) { return from<fence>(of) ? VK_SUCCESS : VK_NOT_READY; }),
      ENTRY(ResetFences, [](auto, auto, auto *of) { return from<fence>(*of) = false, outcome(); }),
   };
   const auto found = entries.find(name);
   return found == entries.end() ? nullptr : found->second;
}

void
run(VkCommandBuffer cmd, machine &gpu)
{
   for (const auto &command : from<command_buffer>(cmd).commands)
      command(gpu);
}

} // namespace

drvtrace_vk_timer_params
timer_params()
{
   return {.get_instance_proc_addr = [](VkInstance, const char *name) { return find(name); },
           .get_device_proc_addr = [](VkDevice, const char *name) { return find(name); },
           .host_query_reset = true};
}

VKAPI_ATTR VkResult VKAPI_CALL
submit(VkQueue on, uint32_t count, const VkSubmitInfo *batches, VkFence done)
{
   machine &gpu = from<queue>(on).state;
   for (const VkSubmitInfo *batch = batches; batch != batches + count; batch++) {
      gpu.is_protected = batch->pNext;
      for (uint32_t i = 0; i < batch->commandBufferCount; i++)
         run(batch->pCommandBuffers[i], gpu);
   }
   if (done)
      from<fence>(done) = true;
   return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL
execute(VkCommandBuffer cmd, uint32_t count, const VkCommandBuffer *secondaries)
{
   from<command_buffer>(cmd).commands.emplace_back(
      [list = std::vector(secondaries, secondaries + count)](machine &gpu) {
         gpu.depth++;
         for (VkCommandBuffer secondary : list)
            run(secondary, gpu);
         gpu.depth--;
      });
}

} // namespace fake_vulkan
