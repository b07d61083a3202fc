#include "harness.h"

#include <dlfcn.h>
#include <drvtrace/memory.h>
#include <pthread.h>
#include <stdlib.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

/* The thread outlives the library, so nothing of the library's may run when it ends. */
static void *
load_trace_and_unload(void *path)
{
   void *library = dlopen(path, RTLD_NOW);
   assert_non_null(library);
   struct drvtrace_session *session = CALL(drvtrace_session_create)(NULL);
   const struct drvtrace_memory_params params = {0};
   struct drvtrace_memory *memory = CALL(drvtrace_memory_create)(session, &params);
   CALL(drvtrace_session_start)(session);
   CALL(drvtrace_memory_log_allocate)
   (memory, &(struct drvtrace_allocation_info){.handle = 1, .size = 1});
   CALL(drvtrace_session_destroy)(session);
   assert_int_equal(dlclose(library), 0);
   return NULL;
}

static void
unloading_leaves_nothing_behind(void **state)
{
   (void)state;
   setenv("MESA_VK_TRACE", "rmv", 1);
   size_t descriptors = 0, threads = 0;
   for (int round = 0; round < 20; round++) {
      pthread_t thread;
      assert_int_equal(pthread_create(&thread, NULL, load_trace_and_unload, LIBRARY), 0);
      pthread_join(thread, NULL);
      assert_null(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
      if (round == 0) {
         descriptors = harness_count_files("/proc/self/fd/*");
         threads = harness_count_files("/proc/self/task/*");
      }
   }
   assert_int_equal(harness_count_files("*.rmv"), 20);
   assert_int_equal(harness_count_files("/proc/self/fd/*"), descriptors);
   harness_wait_for(harness_count_files("/proc/self/task/*") <= threads);
}

int
main(void)
{
   const struct CMUnitTest tests[] = {harness_test(unloading_leaves_nothing_behind)};
   return cmocka_run_group_tests(tests, NULL, NULL);
}
