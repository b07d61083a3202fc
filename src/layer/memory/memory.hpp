// The module that logs memory. It keeps next to nothing: the tracer follows the handles.
#pragma once

#include "drvtrace/vulkan_memory.h"
#include "layer/device_request.hpp"
#include "layer/memory/sparse.hpp"

#include <map>
#include <span>
#include <vector>

namespace drvtrace::layer {

template <typename Handle>
uint64_t
key_of(VkObjectType type, Handle handle)
{
   return drvtrace_vk_memory_handle(type, (uint64_t)handle); // a pointer, or on 32 bits an integer
}

// An allocation that the driver has made for one of the application's objects.
struct report {
   uint64_t object, allocation, size;
};

struct memory : module {
   static constexpr module_slot slot = memory_slot;
   using module::module;

   // In this order, around the creation of a device. The first sets owner.memory.
   static void begin(device &owner);
   static void request_reports(const device &owner, device_request &request);
   static void stack(device &owner, const VkDeviceCreateInfo &info);

   // Just after an instance with VK_EXT_debug_utils is created, and just before it is destroyed.
   static void watch_addresses(instance &state);
   static void unwatch_addresses(instance &state);

   drvtrace_memory *const tracer = owner.memory;
   VkPhysicalDeviceMemoryProperties properties = {};
   sparse_residency sparse;

   struct queue {
      std::atomic<VkQueue> handle = VK_NULL_HANDLE;
      uint32_t family = 0, index = 0;
      VkDeviceQueueCreateFlags flags = 0;
      drvtrace_mark submit_mark = DRVTRACE_MARK_SUBMIT_GRAPHICS;
   };
   std::vector<queue> queues;

   struct deferred_pipelines {
      std::span<const VkPipeline> pipelines; // the application's array, filled in at completion
      std::vector<report> reports;           // from every call that has worked on them
   };
   std::mutex mutex;
   std::map<VkDeferredOperationKHR, std::shared_ptr<deferred_pipelines>> deferred;
};

void hook_swapchains(device_dispatch &top);
void hook_resources(device_dispatch &top);
void hook_sparse(device_dispatch &top);
void hook_objects(device_dispatch &top);
void hook_queues(memory &self, const VkDeviceCreateInfo &info);

// While one exists, what the driver reports on this thread belongs to this call.
class driver_call {
public:
   // With `is_logged`, the hook logs the memory itself, and the reports only tell its address.
   explicit driver_call(const device &owner, bool is_logged = false);
   ~driver_call();
   driver_call(const driver_call &) = delete;

   // Logs a resource, bound to the allocations that the driver has made for it.
   void log_object(const drvtrace_resource_info &resource) const;

   const device &owner;
   const bool is_logged;
   uint64_t address = 0;
   // May be pointed at a list that calls on several threads share.
   std::vector<report> *reports = &own_reports;

private:
   std::vector<report> own_reports;
   driver_call *const outer;
};

// Forgets the object first, since another thread may get its handle as soon as it is destroyed.
template <auto Slot, VkObjectType Type, typename Handle>
VKAPI_ATTR void VKAPI_CALL
destroy_object(VkDevice handle, Handle object, const VkAllocationCallbacks *allocator)
{
   memory &self = module_of<memory>(handle);
   if (object) {
      if constexpr (Type == VK_OBJECT_TYPE_BUFFER || Type == VK_OBJECT_TYPE_IMAGE)
         self.sparse.forget_resource(self.tracer, key_of(Type, object));
      if constexpr (Type == VK_OBJECT_TYPE_DEVICE_MEMORY)
         self.sparse.forget_allocation(key_of(Type, object));
      drvtrace_memory_log_destroy(self.tracer, key_of(Type, object));
   }
   (self.next.*Slot)(handle, object, allocator);
}
#define HOOK_DESTROY(command, type)                                                                \
   hook(top.command, destroy_object<&device_dispatch::command, VK_OBJECT_TYPE_##type>)

} // namespace drvtrace::layer
