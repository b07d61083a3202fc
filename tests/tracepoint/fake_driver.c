#undef NDEBUG
#include "fake_driver.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct buffer {
   uint64_t size;
   char bytes[];
};

static struct fake_driver *
driver_of(struct u_trace_context *utctx)
{
   assert(utctx->pctx == utctx);
   return utctx->pctx;
}

static char *
bytes_at(void *handle, uint64_t offset, uint64_t size)
{
   struct buffer *buffer = handle;
   assert(offset + size <= buffer->size);
   return buffer->bytes + offset;
}

static void
write_once(void *buffer, uint64_t offset, const void *data, uint64_t size)
{
   char *to = bytes_at(buffer, offset, size);
   for (uint64_t i = 0; i < size; i++)
      assert(!to[i]);
   memcpy(to, data, size);
}

static void *
create_buffer(struct u_trace_context *utctx, uint64_t size)
{
   if (driver_of(utctx)->refuses_buffers)
      return NULL;
   struct buffer *buffer = calloc(1, sizeof(*buffer) + size);
   buffer->size = size;
   __atomic_add_fetch(&driver_of(utctx)->live_buffers, 1, __ATOMIC_SEQ_CST);
   return buffer;
}

static void
delete_buffer(struct u_trace_context *utctx, void *buffer)
{
   __atomic_sub_fetch(&driver_of(utctx)->live_buffers, 1, __ATOMIC_SEQ_CST);
   free(buffer);
}

static bool
record_timestamp(struct u_trace *ut, void *cs, void *buffer, uint64_t offset, uint32_t flags)
{
   struct fake_driver *driver = driver_of(ut->utctx);
   driver->last_cs = cs;
   driver->last_flags = flags;
   if (driver->shares_next) {
      driver->shares_next = false;
      return false;
   }
   const uint64_t slot[2] = {driver->now_ns};
   write_once(buffer, offset, slot, ut->utctx->timestamp_size_bytes);
   driver->now_ns += driver->step_ns;
   return true;
}

static uint64_t
read_timestamp(struct u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t flags,
               void *flush_data)
{
   (void)flags;
   struct fake_driver *driver = driver_of(utctx);
   if (offset == 0) {
      while (__atomic_load_n(&driver->is_hung, __ATOMIC_SEQ_CST))
         usleep(1000);
      driver->waited_for = flush_data;
   }
   assert(driver->waited_for == flush_data);
   driver->reads++;

   uint64_t slot[2] = {0};
   memcpy(slot, bytes_at(buffer, offset, utctx->timestamp_size_bytes), utctx->timestamp_size_bytes);
   return slot[0];
}

static void
capture_data(struct u_trace *ut, void *cs, void *to, uint64_t to_offset, void *from,
             uint64_t from_offset, uint32_t size)
{
   (void)ut, (void)cs;
   write_once(to, to_offset, (char *)from + from_offset, size);
}

static const void *
get_data(struct u_trace_context *utctx, void *buffer, uint64_t offset, uint32_t size)
{
   (void)utctx;
   return bytes_at(buffer, offset, size);
}

static void
delete_flush_data(struct u_trace_context *utctx, void *flush_data)
{
   struct fake_driver *driver = driver_of(utctx);
   driver->worker = pthread_self();
   driver->deleted[__atomic_load_n(&driver->deleted_count, __ATOMIC_SEQ_CST) % 8] =
      (uintptr_t)flush_data;
   __atomic_add_fetch(&driver->deleted_count, 1, __ATOMIC_SEQ_CST);
}

static void
copy_buffer(struct u_trace_context *utctx, void *cs, void *from, uint64_t from_offset, void *to,
            uint64_t to_offset, uint64_t size)
{
   (void)cs;
   driver_of(utctx)->copies++;
   write_once(to, to_offset, bytes_at(from, from_offset, size), size);
}

void
fake_configure(const char *traces, const char *path)
{
   u_trace_state_reset();
   traces ? setenv("MESA_GPU_TRACES", traces, 1) : unsetenv("MESA_GPU_TRACES");
   path ? setenv("MESA_GPU_TRACEFILE", path, 1) : unsetenv("MESA_GPU_TRACEFILE");
}

void
fake_init(struct fake_driver *driver, uint32_t timestamp_size)
{
   *driver = (struct fake_driver){.now_ns = 1000, .step_ns = 10};
   sample_gpu_tracepoint_config_variable();
   u_trace_context_init(&driver->utctx, driver, timestamp_size, 20, create_buffer, delete_buffer,
                        record_timestamp, read_timestamp, capture_data, get_data,
                        delete_flush_data);
}

void
fake_clone(struct u_trace *from, uint32_t begin, uint32_t end, struct u_trace *into)
{
   const struct u_trace_iterator first = {from, begin}, last = {from, end};
   const unsigned expected =
      driver_of(into->utctx)->copies + u_trace_clone_append_copy_count(first, last);
   u_trace_clone_append(first, last, into, NULL, copy_buffer);
   assert(driver_of(into->utctx)->copies == expected);
}

void
fake_submit(struct u_trace *ut, uint32_t frame, bool ends_frame)
{
   static uintptr_t submissions;
   u_trace_flush(ut, (void *)__atomic_add_fetch(&submissions, 1, __ATOMIC_RELAXED), frame, true);
   u_trace_context_process(ut->utctx, ends_frame);
}

void
sample_on_number(struct fake_driver *driver, uint64_t ts_ns, uint16_t tp_idx,
                 const void *flush_data, const struct trace_number *payload, const void *indirect)
{
   assert(tp_idx == 1 && !indirect);
   driver->number_count++;
   driver->last_number = payload->id;
   driver->last_number_ns = ts_ns;
   driver->last_flush_data = flush_data;
}

void
sample_mark(struct u_trace_context *utctx, void *cs, const char *format, ...)
{
   struct fake_driver *driver = driver_of(utctx);
   driver->last_cs = cs;
   const size_t used = strlen(driver->markers);
   va_list args;
   va_start(args, format);
   /* Measured first, with the same list, which goes wrong if the format takes values. */
   assert(vsnprintf(NULL, 0, format, args) > 0);
   vsnprintf(driver->markers + used, sizeof(driver->markers) - used, format, args);
   va_end(args);
}

char *
sample_list_text(enum u_trace_backend_type backend, const struct sample_list *list)
{
   const uint32_t *numbers = &list->count + 1;
   char *text = malloc(16 + 12 * list->count);
   int length = sprintf(text, "backend%d", backend);
   for (uint32_t i = 0; i < list->count; i++)
      length += sprintf(text + length, " %u", numbers[i]);
   return text;
}
