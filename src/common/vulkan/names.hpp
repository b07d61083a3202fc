#pragma once

#include "drvtrace/vulkan_timer.h"

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>

namespace drvtrace::vulkan {

// The application's names for its objects. Thread-safe.
class object_names {
public:
   void set(VkObjectType type, uint64_t handle, const char *name)
   {
      const bool named = name && *name;
      if (!named && !any)
         return;
      const std::lock_guard lock(mutex);
      if (named)
         names[{type, handle}] = name;
      else
         names.erase({type, handle});
      any = !names.empty();
   }

   // Empty if it has none.
   std::string get(VkObjectType type, uint64_t handle) const
   {
      if (!any)
         return {};
      const std::shared_lock lock(mutex);
      const auto found = names.find({type, handle});
      return found == names.end() ? "" : found->second;
   }

private:
   std::atomic<bool> any = false;
   mutable std::shared_mutex mutex;
   std::map<std::pair<VkObjectType, uint64_t>, std::string> names;
};

} // namespace drvtrace::vulkan
