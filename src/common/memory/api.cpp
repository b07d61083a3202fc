// The C boundary of memory.h. Each log function appends one record.
#include "common/memory/tracer.hpp"
#include "util/log.hpp"

using namespace drvtrace;
using namespace drvtrace::memory;

namespace {

[[gnu::always_inline]] inline void
log(drvtrace_memory *memory, record_kind kind, const record_words &words,
    const void *bytes = nullptr)
{
   if (memory)
      memory->queue.append(kind, words, bytes);
}

// Cuts `text` to `limit` bytes, between two UTF-8 characters.
void
log_text(drvtrace_memory *memory, record_kind kind, uint64_t handle, const char *text, size_t limit)
{
   if (!memory || !memory->writes_files)
      return;
   text = text ? text : "";
   size_t length = strnlen(text, limit);
   while (length > limit - 3 && (text[length] & 0xc0) == 0x80)
      length--;
   log(memory, kind, {length, handle}, text);
}

drvtrace_memory &
tracer(void *data)
{
   return *static_cast<drvtrace_memory *>(data);
}

drvtrace_source
source_of(drvtrace_memory *memory)
{
   drvtrace_source source = {
      .name = "rmv",
      .modes = DRVTRACE_MODE_RMV,
      .whole_run = true,
      .data = memory,
      .tick = [](void *data) { tracer(data).tick(); },
      .destroy = [](void *data) { delete &tracer(data); },
   };
   if (!memory->writes_files) {
      source.configure = [](void *, drvtrace_capture *, const char *) {
         return "no memory history is being kept; add rmv to MESA_VK_TRACE";
      };
      return source;
   }
   source.prepare = [](void *data, drvtrace_capture *capture, void *) {
      if (capture->reason == DRVTRACE_REASON_WHOLE_RUN)
         tracer(data).begin_whole_run(*capture);
   };
   source.past_ends = [](void *data, drvtrace_capture *capture) {
      log(&tracer(data), record_trigger, {uintptr_t(capture), capture->reason});
   };
   source.save = [](void *data, drvtrace_capture *capture, bool) {
      tracer(data).save(*capture);
      return DRVTRACE_PROGRESS_DONE;
   };
   return source;
}

// Counters lag by a tick, so they are brought up to date where a timeline capture starts and ends.
drvtrace_source
counter_source_of(drvtrace_memory *memory)
{
   const auto publish = [](void *data, drvtrace_capture *, void *) {
      tracer(data).publish_usage();
   };
   return {
      .modes = DRVTRACE_MODE_PERFETTO,
      .whole_run = true,
      .data = memory,
      .prepare = publish,
      .end = publish,
   };
}

} // namespace

drvtrace_memory *
drvtrace_memory_create(drvtrace_session *session, const drvtrace_memory_params *params)
{
   return guarded([&]() -> drvtrace_memory * {
      const drvtrace_memory_params settings = params ? *params : drvtrace_memory_params{};
      if (!session || session->inherited() ||
          !(session->options.modes & DRVTRACE_MODE_RMV || settings.timeline))
         return nullptr;
      auto memory = std::make_unique<drvtrace_memory>(*session, settings);
      if (!session->add_source(source_of(memory.get())))
         return nullptr;
      drvtrace_memory *added = memory.release();
      // The flight recorder saves after a tick, and takes no source that waits for frames.
      if (settings.timeline && !session->options.recorder_ns)
         session->add_source(counter_source_of(added));
      return added;
   });
}

void
drvtrace_memory_log_allocate(drvtrace_memory *memory, const drvtrace_allocation_info *info)
{
   log(memory, record_allocate, {sizeof(*info)}, info);
}

void
drvtrace_memory_log_free(drvtrace_memory *memory, uint64_t allocation)
{
   log(memory, record_free, {allocation});
}

void
drvtrace_memory_log_cpu_map(drvtrace_memory *memory, uint64_t allocation, bool mapped)
{
   log(memory, record_cpu_map, {allocation, mapped});
}

void
drvtrace_memory_log_residency(drvtrace_memory *memory, uint64_t allocation, bool resident)
{
   log(memory, record_residency, {allocation, resident});
}

void
drvtrace_memory_log_pages(drvtrace_memory *memory, uint64_t address, uint64_t size,
                          drvtrace_heap heap)
{
   log(memory, record_pages, {address, size, heap});
}

void
drvtrace_memory_log_failure(drvtrace_memory *memory, uint64_t size)
{
   log(memory, record_failure, {size});
   if (memory)
      drvtrace_session_trigger(&memory->session, DRVTRACE_REASON_OUT_OF_MEMORY);
}

void
drvtrace_memory_log_create(drvtrace_memory *memory, const drvtrace_resource_info *info)
{
   if (buffer_traits::suffice_for(*info))
      log(memory, record_buffer, {info->handle, info->size, buffer_traits::of(*info)});
   else
      log(memory, record_create, {sizeof(*info)}, info);
}

void
drvtrace_memory_log_destroy(drvtrace_memory *memory, uint64_t resource)
{
   log(memory, record_destroy, {resource});
}

void
drvtrace_memory_log_bind(drvtrace_memory *memory, const drvtrace_bind_info *info)
{
   if (info->kind == DRVTRACE_BIND_ALLOCATION && !info->size && !info->part)
      log(memory, record_bind, {info->resource, info->base, info->offset});
   else
      log(memory, record_other_bind, {sizeof(*info)}, info);
}

void
drvtrace_memory_log_dedicated(drvtrace_memory *memory, const drvtrace_resource_info *resource,
                              const drvtrace_allocation_info *allocation)
{
   drvtrace_allocation_info own = *allocation;
   own.handle = resource->handle;
   own.size = resource->size;
   const drvtrace_bind_info bind = {
      .resource = own.handle, .base = own.handle, .kind = DRVTRACE_BIND_OWN_ALLOCATION};
   drvtrace_memory_log_allocate(memory, &own);
   drvtrace_memory_log_create(memory, resource);
   drvtrace_memory_log_bind(memory, &bind);
}

void
drvtrace_memory_log_name(drvtrace_memory *memory, uint64_t resource, const char *name)
{
   log_text(memory, record_name, resource, name, rmv::max_name_size);
}

void
drvtrace_memory_log_mark(drvtrace_memory *memory, drvtrace_mark mark)
{
   if (memory && memory->writes_files)
      log(memory, record_mark, {mark});
}

void
drvtrace_memory_log_snapshot(drvtrace_memory *memory, const char *name)
{
   log_text(memory, record_snapshot, 0, name, rmv::max_snapshot_name_size);
}
