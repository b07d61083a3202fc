#include "common/timeline/perfetto_encoder.hpp"

#include "common/timeline/protobuf.hpp"
#include "util/file.hpp"
#include "util/process.hpp"
#include "util/settings.hpp"

#include <fmt/format.h>

namespace drvtrace {
namespace {

namespace pf = perfetto;
using protobuf::add_bytes;

constexpr uint64_t process_track_key = 0;

template <typename Value>
void
annotate(protozero::pbf_writer &event, std::string_view key, Value value)
{
   protozero::pbf_writer annotation(event, pf::track_event::annotations);
   add_bytes(annotation, pf::annotation::name, key);
   if constexpr (std::is_integral_v<Value>)
      annotation.add_uint64(pf::annotation::uint_value, value);
   else
      add_bytes(annotation, pf::annotation::string_value, value);
}

std::string
thread_name(uint32_t thread)
{
   try {
      return std::string(trim(read_small_file(fmt::format("/proc/self/task/{}/comm", thread), 64)));
   } catch (const std::runtime_error &) {
      return {}; // it has ended
   }
}

} // namespace

template <typename Fill>
void
perfetto_encoder::add_packet(uint32_t field, uint64_t time_ns, Fill &&fill)
try {
   scratch.clear();
   message packet(scratch);
   if (time_ns)
      packet.add_uint64(pf::packet::timestamp, time_ns);
   // The service numbers sequences itself, and discards a packet that claims a number.
   if (kind == destination::file)
      packet.add_uint32(pf::packet::sequence_id, file_sequence_id);
   packet.add_uint32(pf::packet::sequence_flags,
                     std::exchange(sequence_begun, true) ? pf::needs_state : pf::state_cleared);
   if (std::exchange(first_packet, false))
      packet.add_bool(pf::packet::first_on_sequence, true);
   {
      message payload(packet, field);
      fill(payload);
   }
   output.commit(wire::put_string(output.reserve(scratch.size() + wire::max_field_head),
                                  pf::trace::packet, scratch));
} catch (const std::bad_alloc &) {
   // Later packets must not rely on what this one was to define.
   clear_state();
   throw;
}

template <typename Fill>
void
perfetto_encoder::add_track_event(uint64_t track, pf::event_type type, uint64_t time_ns,
                                  Fill &&fill)
{
   add_packet(pf::packet::track_event, time_ns, [&](message &event) {
      event.add_uint32(pf::track_event::type, type);
      event.add_uint64(pf::track_event::track_uuid, track);
      fill(event);
   });
}

// Returns the track's id, after describing it if it is new.
template <typename Fill>
uint64_t
perfetto_encoder::track(uint64_t key, Fill &&describe)
{
   const uint64_t uuid = info.id_base + key;
   if (tracks.insert(key).second) {
      add_packet(pf::packet::track_descriptor, 0, [&](message &descriptor) {
         descriptor.add_uint64(pf::track_descriptor::uuid, uuid);
         describe(descriptor);
      });
   }
   return uuid;
}

void
perfetto_encoder::begin_sequence()
{
   if (sequence_begun)
      return;
   add_packet(pf::packet::interned_data, 0, [](message &data) {
      message context(data, pf::interned_data::graphics_contexts);
      context.add_uint64(pf::graphics_context::iid, context_iid);
      context.add_int32(pf::graphics_context::pid, getpid());
      context.add_uint32(pf::graphics_context::api, pf::api_vulkan);
   });
   track(process_track_key, [](message &descriptor) {
      message process(descriptor, pf::track_descriptor::process);
      process.add_int32(pf::process_descriptor::pid, getpid());
      add_bytes(process, pf::process_descriptor::name, process_name());
   });
}

void
perfetto_encoder::clear_state()
{
   sequence_begun = false;
   tracks.clear();
   stages.clear();
   stage_names.clear();
   stage_bytes = 0;
   for (queue_state &queue : queues)
      queue.described = false;
}

uint64_t
perfetto_encoder::named_track(std::string_view name, bool is_counter)
{
   // Above every thread's id.
   const uint64_t key = (uint64_t(std::hash<std::string_view>()(name)) + is_counter) | 1ull << 32;
   return track(key, [&](message &descriptor) {
      add_bytes(descriptor, pf::track_descriptor::name, name);
      descriptor.add_uint64(pf::track_descriptor::parent_uuid, info.id_base + process_track_key);
      if (is_counter) {
         message(descriptor, pf::track_descriptor::counter)
            .add_uint32(pf::counter_descriptor::unit, pf::unit_bytes);
      }
   });
}

uint64_t
perfetto_encoder::thread_track(uint32_t thread)
{
   return track(thread, [&](message &descriptor) {
      message about(descriptor, pf::track_descriptor::thread);
      about.add_int32(pf::thread_descriptor::pid, getpid());
      about.add_int32(pf::thread_descriptor::tid, thread);
      if (const std::string name = thread_name(thread); !name.empty())
         add_bytes(about, pf::thread_descriptor::name, name);
   });
}

void
perfetto_encoder::add_specification(uint64_t iid, std::string_view name,
                                    std::string_view description)
{
   add_packet(pf::packet::interned_data, 0, [&](message &data) {
      message specification(data, pf::interned_data::gpu_specifications);
      specification.add_uint64(pf::interned_name::iid, iid);
      add_bytes(specification, pf::interned_name::name, name);
      if (!description.empty())
         add_bytes(specification, pf::interned_name::description, description);
   });
}

void
perfetto_encoder::add_slice(const event &slice)
{
   const bool is_frame = slice.kind != event_kind::cpu_slice;
   const uint64_t uuid = !is_frame                         ? thread_track(slice.thread)
                         : slice.kind == event_kind::frame ? named_track(pf::frames_track)
                                                           : named_track(pf::submit_frames_track);
   add_track_event(uuid, pf::slice_begin, slice.begin_ns, [&](message &event) {
      if (is_frame) {
         add_bytes(event, pf::track_event::name, fmt::format("Frame {}", slice.value));
         annotate(event, pf::frame_key, slice.value);
         return;
      }
      add_bytes(event, pf::track_event::name, bounded_text(slice.name));
      if (slice.value) {
         annotate(event, "submission_id", slice.value);
         message(event, pf::track_event::gpu_correlation)
            .add_uint64(pf::gpu_correlation::submitted_event_id, info.id_base + slice.value);
      }
   });
   add_track_event(uuid, pf::slice_end, slice.end_ns, [](message &) {});
   worked |= is_frame || slice.value;
}

void
perfetto_encoder::add_remark(const remark &remark)
{
   add_track_event(named_track(pf::remarks_track), pf::instant, remark.time_ns,
                   [&](message &event) {
                      add_bytes(event, pf::track_event::name, remark.name);
                      annotate(event, pf::reason_key, remark.reason);
                      if (remark.count)
                         annotate(event, pf::count_key, remark.count);
                      if (remark.submission) {
                         annotate(event, "queue", std::string_view(remark.submission->queue->name));
                         annotate(event, "submission_id", remark.submission->id);
                      }
                      if (!remark.span_name.empty())
                         annotate(event, "span", remark.span_name);
                   });
}

void
perfetto_encoder::add(const event &record)
{
   begin_sequence();
   switch (record.kind) {
   case event_kind::cpu_slice:
   case event_kind::frame:
   case event_kind::submit_frame:
      add_slice(record);
      break;
   case event_kind::counter:
      add_track_event(
         named_track(record.name, true), pf::counter, record.end_ns,
         [&](message &event) { event.add_int64(pf::track_event::counter_value, record.value); });
      break;
   case event_kind::dropped:
      add_remark({pf::dropped_remark, record.end_ns, record.name, record.value});
      dropped += record.value;
      worked = true;
      break;
   case event_kind::note:
      if (notes.insert(record.name).second)
         add_remark({pf::note_remark, record.end_ns, record.name});
      break;
   }
   if (output.size() >= flush_bytes)
      flush();
}

void
perfetto_encoder::add_unfinished(const submission_info &submission, std::string_view reason)
{
   queue_state &queue = state_of(*submission.queue);
   if (!std::exchange(queue.failed, true)) {
      const auto describe = [&](uint64_t id) {
         return fmt::format("submission {} on {}", id, submission.queue->name);
      };
      if (queue.last_id) {
         const submission_info last = {submission.queue, queue.last_id};
         const std::string with = queue.last_name.empty() ? "" : ", ending with " + queue.last_name;
         add_remark({pf::last_finished_remark, queue.last_end_ns, describe(last.id) + with, 0,
                     &last, queue.last_name});
      }
      add_remark({pf::first_unfinished_remark, std::max(submission.submit_ns, queue.last_end_ns),
                  describe(submission.id), 0, &submission});
   }
   add_remark({pf::unfinished_remark, submission.submit_ns, reason, 1, &submission});
   unfinished++;
   worked = true;
}

void
perfetto_encoder::finish(std::span<const submission_info> unretired)
{
   begin_sequence();
   for (queue_state &queue : queues) {
      for (const span &span : queue.open_spans.spans)
         add_span(queue.open_spans, span, ++last_event_id);
      queue.open_spans.clear();
   }
   for (const submission_info &submission : unretired)
      add_unfinished(submission, "it was still in flight when the capture was saved");
   flush();
}

void
perfetto_encoder::flush()
{
   const std::string_view packets = output.view();
   output.clear();
   if (!packets.empty())
      write(packets);
}

std::string
perfetto_encoder::describe_gaps() const
{
   std::string text;
   const std::pair<uint64_t, const char *> gaps[] = {
      {dropped, "dropped"}, {untimed, "untimed"}, {unfinished, "unfinished"}};
   for (const auto &[count, what] : gaps) {
      if (count)
         text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, what);
   }
   return text;
}

} // namespace drvtrace
