// The C boundary of sqtt.h and sqtt_marker.h.
#include "amd/sqtt.hpp"
#include "drvtrace/sqtt_marker.h"
#include "util/log.hpp"
#include "util/process.hpp"

#include <cstring>

using namespace drvtrace;
using namespace drvtrace::amd;

namespace {

// Runs `function` if there is an `sqtt` that belongs to this process.
template <typename Function>
auto
with(drvtrace_sqtt *sqtt, Function &&function) noexcept
{
   return sqtt && sqtt->generation == fork_generation() ? guarded(function)
                                                        : std::invoke_result_t<Function>();
}

} // namespace

drvtrace_sqtt *
drvtrace_sqtt_create(drvtrace_session *session, const drvtrace_sqtt_params *params)
{
   if (!(drvtrace_session_modes(session) & DRVTRACE_MODE_RGP))
      return nullptr;
   try {
      auto sqtt = std::make_unique<drvtrace_sqtt>(*params);
      sqtt->add_sources(session);
      return sqtt.release();
   } catch (const std::exception &error) {
      log_error_once("no thread traces: %s", error.what());
      return nullptr;
   }
}

bool
drvtrace_sqtt_add_queue(drvtrace_sqtt *sqtt, const drvtrace_sqtt_queue_params *params)
{
   return with(sqtt, [&] {
      sqtt->add_queue(*params);
      return true;
   });
}

unsigned
drvtrace_sqtt_log_queue_event(drvtrace_sqtt *sqtt, void *queue,
                              const drvtrace_sqtt_queue_event *event,
                              drvtrace_sqtt_stream *timestamps)
{
   if (!sqtt || !sqtt->running.load(std::memory_order_relaxed)) [[likely]]
      return 0;
   return with(sqtt, [&] { return sqtt->log_queue_event(queue, *event, timestamps); });
}

bool
drvtrace_sqtt_submit(drvtrace_sqtt *sqtt, void *queue, const drvtrace_sqtt_stream *stream)
{
   return with(sqtt, [&] {
      const gpu_queue *target = sqtt->find_queue(queue);
      return target && target->submit(*stream);
   });
}

uint64_t
drvtrace_sqtt_add_pipeline(drvtrace_sqtt *sqtt, const drvtrace_sqtt_pipeline *pipeline)
{
   return with(sqtt, [&] { return sqtt->code.add(*pipeline); });
}

void
drvtrace_sqtt_remove_pipeline(drvtrace_sqtt *sqtt, const void *object)
{
   with(sqtt, [&] { sqtt->code.remove(object); });
}

void
drvtrace_sqtt_markers_init(drvtrace_sqtt_markers *markers, drvtrace_sqtt *sqtt,
                           drvtrace_sqtt_queue_type type)
{
   *markers = {};
   if (!sqtt || (sqtt->device.mark_only_while_running && !sqtt->running))
      return;
   const bool compute = type == DRVTRACE_SQTT_QUEUE_COMPUTE;
   const bool filtered = !compute && generation_of(sqtt->device.chip).filters_markers;
   // The low bit, left clear, says that the number counts from the device's creation.
   constexpr field cb_index{1, 19};
   *markers = {
      .packet_header =
         pm4::packet_header(pm4::set_uconfig_reg, 1) | pm4::header::reset_filter_cam(filtered),
      .cb_id = cb_index(sqtt->command_buffers[compute].fetch_add(1, std::memory_order_relaxed) + 1),
      .device_id = sqtt->device.device_id,
   };
}

uint32_t *
drvtrace_sqtt_write_label(uint32_t header, uint32_t *cs, drvtrace_sqtt_label type, const char *text)
{
   const uint32_t id = DRVTRACE_SQTT_MARKER_USER_EVENT | uint32_t(type) << 12;
   if (type == DRVTRACE_SQTT_LABEL_POP)
      return drvtrace_sqtt_userdata1(header, cs, id);

   std::string_view rest;
   if (text)
      rest = {text, strnlen(text, DRVTRACE_SQTT_MAX_LABEL_BYTES + 1)};
   rest = cut_text(rest, DRVTRACE_SQTT_MAX_LABEL_BYTES);
   cs = drvtrace_sqtt_userdata2(header, cs, id, align_up(rest.size(), 4));
   for (; rest.size() >= 8; rest.remove_prefix(8)) {
      uint32_t pair[2];
      memcpy(pair, rest.data(), sizeof(pair));
      cs = drvtrace_sqtt_userdata2(header, cs, pair[0], pair[1]);
   }
   uint64_t last = 0;
   for (size_t i = 0; i < rest.size(); i++)
      last |= uint64_t(uint8_t(rest[i])) << 8 * i;
   if (rest.size() > 4)
      return drvtrace_sqtt_userdata2(header, cs, pm4::low(last), pm4::high(last));
   return rest.empty() ? cs : drvtrace_sqtt_userdata1(header, cs, pm4::low(last));
}
