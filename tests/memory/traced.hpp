// A traced device, and what its files hold. If TEST_RMV_CONSUMER names a command, such as a build
// of the viewer's backend, it must also accept each file that a test reads.
#pragma once

#include "drvtrace/memory.h"
#include "tools/rmv/replay.hpp"

#include "harness.h"

#include <atomic>
#include <mutex>

struct saved_resource {
   std::string name;
   unsigned type;
   uint64_t size;
   bool bound;

   auto operator<=>(const saved_resource &) const = default;
};

struct saved_trace {
   explicit saved_trace(const std::string &path);

   // Fails the test unless exactly one resource has that name.
   const saved_resource &named(std::string_view name) const;

   std::string bytes;
   drvtrace::tools::rmv_container container;
   std::vector<saved_resource> resources; // alive at the end, sorted
   std::map<uint64_t, drvtrace::tools::rmv_allocation> allocations;
   std::array<drvtrace::tools::usage, 4> heaps;
   std::vector<std::string> tokens;
   double seconds;

   // The tokens of one layout, which rmv::get can read.
   template <typename Layout>
   std::vector<const char *> all() const
   {
      std::vector<const char *> found;
      for (const std::string &token : tokens) {
         if (drvtrace::rmv::get(token.data(), drvtrace::rmv::token_type) == Layout::type)
            found.push_back(token.data());
      }
      return found;
   }
};

class traced {
public:
   // Without `whole_run`, only triggers save.
   explicit traced(bool whole_run = false, const char *history = "64M",
                   const char *name = "Test GPU");
   ~traced() { finish(); }

   void allocate(uint64_t handle, uint64_t size, drvtrace_heap heap = DRVTRACE_HEAP_LOCAL,
                 uint64_t address = 0) const;
   void create(uint64_t handle, uint64_t size,
               drvtrace_resource_type type = DRVTRACE_RESOURCE_BUFFER) const;
   void bind(uint64_t handle, uint64_t allocation, uint64_t offset = 0) const;
   void name(uint64_t handle, const char *text) const
   {
      drvtrace_memory_log_name(memory, handle, text);
   }
   void destroy(uint64_t handle) const { drvtrace_memory_log_destroy(memory, handle); }
   // Creates, binds and destroys buffers, under a handle of its own.
   void churn(uint64_t allocation, unsigned count) const;

   // Returns once the session's thread has done all that is due `ms` from now.
   void let_pass(unsigned ms) const;
   // The same for the interval at which the whole run's file is brought up to date.
   void await_update() const { let_pass(250); }

   // Triggers, and takes the file.
   saved_trace capture() const;
   // Waits for the only file, reads it and removes it.
   static saved_trace take_file();
   void finish();

   drvtrace_session *session;
   drvtrace_memory *memory;
   // Holding it stops the session's thread after its next tick.
   mutable std::mutex stall;

private:
   std::atomic<unsigned> ticks = 0;
};
