#pragma once

#include <atomic>
#include <mutex>

namespace drvtrace::layer {

// Finds our state for a dispatchable handle, without a lock. The loader puts the same table pointer
// at the start of an instance or a device and of each of its children.
template <typename State>
class registry {
public:
   State *find(const void *handle) const
   {
      const void *wanted = key_of(handle);
      for (const node *entry = &first; entry; entry = entry->next.load(std::memory_order_acquire)) {
         if (entry->key.load(std::memory_order_acquire) == wanted) [[likely]]
            return entry->state;
      }
      return nullptr;
   }

   // For a handle that came through our own hooks, and so must be here.
   State &at(const void *handle) const
   {
      State *state = find(handle);
      if (!state)
         __builtin_unreachable();
      return *state;
   }

   void add(const void *handle, State *state)
   {
      const std::lock_guard lock(mutex);
      node *entry = &first;
      for (; entry->key; entry = entry->next) {
         if (!entry->next)
            entry->next = new node;
      }
      entry->state = state;
      entry->key = key_of(handle);
   }

   // Call before the handle is destroyed, since another thread may get its key at once.
   void remove(const State *state)
   {
      const std::lock_guard lock(mutex);
      for (node *entry = &first; entry; entry = entry->next) {
         if (entry->state == state)
            entry->key = nullptr;
      }
   }

private:
   // Reused, and never freed.
   struct node {
      std::atomic<const void *> key = nullptr;
      State *state = nullptr;
      std::atomic<node *> next = nullptr;
   };

   static const void *key_of(const void *handle)
   {
      return *static_cast<const void *const *>(handle);
   }

   node first;
   std::mutex mutex;
};

} // namespace drvtrace::layer
