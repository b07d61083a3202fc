#include "common/vulkan/events.hpp"

#include <cstdlib>

namespace drvtrace::vulkan {
namespace {

stamp *
slot_in(void *buffer, uint64_t offset)
{
   return static_cast<stamp *>(buffer) + offset / sizeof(stamp);
}

void *
create_buffer(u_trace_context *, uint64_t size)
{
   return malloc(size);
}

void
delete_buffer(u_trace_context *, void *buffer)
{
   free(buffer);
}

bool
record_stamp(u_trace *, void *cs, void *buffer, uint64_t offset, uint32_t)
{
   *slot_in(buffer, offset) = reinterpret_cast<uintptr_t>(cs);
   return true;
}

void
copy_stamps(u_trace_context *, void *base, void *from, uint64_t from_offset, void *to,
            uint64_t to_offset, uint64_t size)
{
   const stamp *source = slot_in(from, from_offset);
   stamp *destination = slot_in(to, to_offset);
   for (size_t i = 0; i < size / sizeof(stamp); i++)
      destination[i] = rebase(source[i], reinterpret_cast<uintptr_t>(base));
}

} // namespace

stamp
stamp_in(const void *buffer, uint64_t offset)
{
   return *slot_in(const_cast<void *>(buffer), offset);
}

event_context::event_context(void *owner, u_trace_read_ts read, u_trace_delete_flush_data finished)
{
   u_trace_context_init(&utctx, owner, sizeof(stamp), 0, create_buffer, delete_buffer, record_stamp,
                        read, nullptr, nullptr, finished);
   // A buffer may be recorded long before a capture wants it.
   u_trace_context_set_perfetto(&utctx, true);
}

void
event_list::clear()
{
   u_trace_context *context = ut.utctx;
   u_trace_fini(&ut);
   u_trace_init(&ut, context);
}

void
event_list::append(event_list &other, uint32_t base)
{
   u_trace_clone_append(u_trace_begin_iterator(&other.ut), u_trace_end_iterator(&other.ut), &ut,
                        at(base), copy_stamps);
}

} // namespace drvtrace::vulkan
