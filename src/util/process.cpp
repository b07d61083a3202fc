#include "util/process.hpp"

#include "drvtrace/base.h"
#include "util/clock.hpp"

#include <cerrno>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace drvtrace {
namespace {

// Written only while the child still has a single thread.
uint32_t generation;
thread_local uint32_t cached_thread_id;

void
after_fork_in_child()
{
   generation++;
   cached_thread_id = 0;
}

} // namespace

bool
is_privileged()
{
   return getauxval(AT_SECURE);
}

uint32_t
fork_generation()
{
   [[maybe_unused]] static const int watch = pthread_atfork(nullptr, nullptr, after_fork_in_child);
   return generation;
}

uint32_t
thread_id()
{
   if (!cached_thread_id) {
      fork_generation();
      cached_thread_id = gettid();
   }
   return cached_thread_id;
}

const char *
process_name()
{
   return *program_invocation_short_name ? program_invocation_short_name : "unknown";
}

} // namespace drvtrace

uint64_t
drvtrace_now_ns()
{
   return drvtrace::now_ns();
}
