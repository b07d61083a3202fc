/* A driver's memory tracing. Run with MESA_VK_TRACE=rmv. */
#include <drvtrace/memory.h>

int
main(void)
{
   /* In vkCreateDevice. Both are NULL when tracing is off. */
   struct drvtrace_session *session = drvtrace_session_create(NULL);
   const struct drvtrace_memory_params params = {
      .device_name = "Example GPU",
      .heap_sizes = {[DRVTRACE_HEAP_LOCAL] = 1 << 30, [DRVTRACE_HEAP_SYSTEM] = 1 << 30},
   };
   struct drvtrace_memory *memory = drvtrace_memory_create(session, &params);
   drvtrace_session_start(session);

   /* Wherever the driver makes, binds and names things. Its own pointers are the handles. */
   static char bo_object, buffer_object;
   const uintptr_t bo = (uintptr_t)&bo_object, buffer = (uintptr_t)&buffer_object;
   DRVTRACE_MEMORY_LOG(
      allocate, memory,
      &(struct drvtrace_allocation_info){.handle = bo, .address = 0x100000, .size = 1 << 20});
   DRVTRACE_MEMORY_LOG(create, memory,
                       &(struct drvtrace_resource_info){
                          .handle = buffer, .size = 65536, .type = DRVTRACE_RESOURCE_BUFFER});
   DRVTRACE_MEMORY_LOG(bind, memory, &(struct drvtrace_bind_info){.resource = buffer, .base = bo});
   DRVTRACE_MEMORY_LOG(name, memory, buffer, "vertices");

   /* In vkQueuePresentKHR. */
   DRVTRACE_MEMORY_LOG(mark, memory, DRVTRACE_MARK_PRESENT);
   drvtrace_session_frame_end(session, NULL);

   DRVTRACE_MEMORY_LOG(destroy, memory, buffer);
   DRVTRACE_MEMORY_LOG(free, memory, bo);

   /* In vkDestroyDevice. This saves the file. */
   drvtrace_session_destroy(session);
   return 0;
}
