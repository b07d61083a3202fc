#pragma once

#include "common/vulkan/recording.hpp"

#include <deque>
#include <tsl/robin_map.h>

namespace drvtrace::vulkan {
class queue;
}

struct drvtrace_vk_timer {
   using recording = drvtrace::vulkan::recording;
   using queue = drvtrace::vulkan::queue;

   drvtrace_vk_timer(drvtrace_session *session, drvtrace_timeline *timeline,
                     const drvtrace_vk_timer_params &params);
   ~drvtrace_vk_timer();

   // Null if the buffer was never begun through the timer.
   recording *find(VkCommandBuffer cmd) noexcept
   {
      recording *cached = cache_slot(cmd).load(std::memory_order_acquire);
      if (cached && cached->handle.load(std::memory_order_acquire) == cmd) [[likely]]
         return cached;
      return find_slowly(cmd);
   }
   recording &find_or_add(VkCommandBuffer cmd);
   void forget(VkCommandBuffer cmd);

   void add_queue(VkQueue handle, uint32_t family);
   queue *find(VkQueue handle) const noexcept;

   void wake_workers();
   // Lets the queues' workers finish what the GPU has, and keeps them off the device afterwards.
   void stop();

   drvtrace_session *const session;
   drvtrace_timeline *const timeline;
   const bool prints;
   const uint32_t generation;
   drvtrace::vulkan::gpu vk;
   drvtrace::vulkan::query_store store;
   drvtrace::vulkan::object_names names;
   std::atomic<uint32_t> frame = 0;

private:
   static constexpr unsigned cache_bits = 12;

   std::atomic<recording *> &cache_slot(VkCommandBuffer cmd)
   {
      return cache[reinterpret_cast<uintptr_t>(cmd) * 0x9e3779b97f4a7c15ull >> (64 - cache_bits)];
   }
   recording *find_slowly(VkCommandBuffer cmd) noexcept;

   struct handle_hash {
      size_t operator()(VkCommandBuffer cmd) const
      {
         return reinterpret_cast<uintptr_t>(cmd) * 0x9e3779b97f4a7c15ull >> 32;
      }
   };

   drvtrace::vulkan::event_context recording_context;
   std::vector<std::unique_ptr<queue>> queues;

   // Recordings are reused but never freed, so that the cache can be read without a lock.
   std::atomic<recording *> cache[1 << cache_bits] = {};
   std::mutex mutex;
   std::deque<recording> recordings;
   std::vector<recording *> unused;
   tsl::robin_map<VkCommandBuffer, recording *, handle_hash> by_handle;
};
