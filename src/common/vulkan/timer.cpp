#include "common/vulkan/timer.hpp"

#include "common/vulkan/queue.hpp"
#include "util/clock.hpp"
#include "util/process.hpp"

using namespace drvtrace;

drvtrace_vk_timer::drvtrace_vk_timer(drvtrace_session *session, drvtrace_timeline *timeline,
                                     const drvtrace_vk_timer_params &params)
   : session(session), timeline(timeline), prints(drvtrace_vk_timer_prints()),
     generation(fork_generation()), vk(params), store(vk)
{
   if (!vk.GetCalibratedTimestamps) {
      drvtrace_timeline_note(timeline, "the GPU clock is not calibrated: durations are exact, and "
                                       "start times are estimated from submits");
   }
}

drvtrace_vk_timer::~drvtrace_vk_timer()
{
   stop();
}

drvtrace_vk_timer::recording *
drvtrace_vk_timer::find_slowly(VkCommandBuffer cmd) noexcept
{
   const std::lock_guard lock(mutex);
   const auto found = by_handle.find(cmd);
   if (found == by_handle.end())
      return nullptr;
   cache_slot(cmd).store(found->second, std::memory_order_release);
   return found->second;
}

drvtrace_vk_timer::recording &
drvtrace_vk_timer::find_or_add(VkCommandBuffer cmd)
{
   if (recording *known = find(cmd))
      return *known;

   const std::lock_guard lock(mutex);
   if (unused.empty())
      unused.push_back(&recordings.emplace_back(store, names, recording_context));
   recording *added = unused.back();
   by_handle[cmd] = added;
   unused.pop_back();
   added->handle = cmd;
   return *added;
}

void
drvtrace_vk_timer::forget(VkCommandBuffer cmd)
{
   if (recording *known = find(cmd)) {
      known->clear();
      const std::lock_guard lock(mutex);
      known->handle = VK_NULL_HANDLE;
      by_handle.erase(cmd);
      unused.push_back(known);
   }
   names.set(VK_OBJECT_TYPE_COMMAND_BUFFER, vulkan::handle_bits(cmd), nullptr);
}

void
drvtrace_vk_timer::add_queue(VkQueue handle, uint32_t family)
{
   if (find(handle))
      return;
   if (family >= vk.families.size())
      throw std::invalid_argument("a queue is not timed: give it a family that the device has");
   queues.push_back(
      std::make_unique<queue>(*this, handle, family, vk.families[family].queue_count++));
}

drvtrace_vk_timer::queue *
drvtrace_vk_timer::find(VkQueue handle) const noexcept
{
   for (const auto &entry : queues) {
      if (entry->handle == handle)
         return entry.get();
   }
   return nullptr;
}

void
drvtrace_vk_timer::wake_workers()
{
   for (const auto &entry : queues)
      entry->wake_worker();
}

void
drvtrace_vk_timer::stop()
{
   const uint64_t deadline = now_ns() + ns_per_s;
   for (const auto &entry : queues)
      entry->stop(deadline);
}
