#include "common/timeline/timeline.hpp"

#include "common/timeline/traced_producer.hpp"
#include "common/timeline/tracy_sink.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <random>

using namespace drvtrace;

namespace {

constexpr size_t max_queues = 4096;
// How long the recorder waits for the work that was in flight at its trigger.
constexpr uint64_t recorder_patience_ns = ns_per_s;

const char *
describe(drvtrace_reason reason)
{
   switch (reason) {
   case DRVTRACE_REASON_HITCH:
      return "saved because a frame took longer than DRVTRACE_HITCH_MS";
   case DRVTRACE_REASON_OUT_OF_MEMORY:
      return "saved because an allocation failed";
   case DRVTRACE_REASON_DEVICE_LOST:
      return "saved because the device was lost";
   default:
      return nullptr;
   }
}

uint64_t
random_id_base(const void *salt)
{
   std::seed_seq seed = {uint32_t(now_ns()), uint32_t(getpid()), uint32_t(uintptr_t(salt))};
   uint32_t words[2];
   seed.generate(std::begin(words), std::end(words));
   // Far above the ids that simply count.
   return (uint64_t(words[0]) << 32 | words[1]) >> 3 | 1ull << 61;
}

drvtrace_timeline &
self(void *data)
{
   return *static_cast<drvtrace_timeline *>(data);
}

} // namespace

drvtrace_timeline::drvtrace_timeline(drvtrace_session &session,
                                     const drvtrace_timeline_params &params)
   : session(session), info{std::string(bounded_text(params.device_name)),
                            std::string(bounded_text(params.driver_name)), random_id_base(this)}
{
   const options &options = session.options;
   if (options.recorder_ns && !options.per_submit && options.modes & DRVTRACE_MODE_PERFETTO)
      inbox.listen(recorder.emplace(options.recorder_ns, options.history_bytes));
   if (options.modes & DRVTRACE_MODE_TRACY) {
      guarded([&] {
         live_sinks.push_back(std::make_unique<tracy_sink>(info, inbox, options.history_bytes));
      });
   }
   if ((options.system_perfetto || params.system_perfetto) && !is_privileged())
      live_sinks.push_back(std::make_unique<traced_producer>(info, inbox));
}

drvtrace_timeline::~drvtrace_timeline()
{
   // Each may deliver once more, which takes the queues.
   while (!live_sinks.empty())
      live_sinks.pop_back();
}

drvtrace_source
drvtrace_timeline::as_source()
{
   drvtrace_source source = {
      .name = "perfetto", .modes = DRVTRACE_MODE_PERFETTO, .whole_run = true, .data = this};
   source.tick = [](void *data) { self(data).tick(); };
   source.frame_end = [](void *data, uint64_t frame) {
      if (self(data).inbox.active()) [[unlikely]]
         self(data).end_frame(frame);
   };
   source.destroy = [](void *data) { delete &self(data); };
   if (recorder) {
      source.save = [](void *data, drvtrace_capture *capture, bool last_call) {
         return self(data).save_recorded(*capture, last_call);
      };
      return source;
   }

   source.begin = [](void *data, drvtrace_capture *capture, void *) { self(data).begin(*capture); };
   source.end = [](void *data, drvtrace_capture *capture, void *) {
      if (trace_file *file = self(data).file_of(*capture))
         self(data).inbox.stop_listening(*file);
   };
   source.save = [](void *data, drvtrace_capture *capture, bool last_call) {
      return self(data).save(*capture, last_call);
   };
   return source;
}

void
drvtrace_timeline::end_frame(uint64_t frame)
{
   if (session.inherited())
      return;
   if (session.submits_are_frames()) {
      inbox.end_frame(event_kind::submit_frame, frame);
      return;
   }
   inbox.end_frame(event_kind::frame, frame);
   for (const auto &sink : live_sinks)
      sink->end_frame();
}

drvtrace_queue *
drvtrace_timeline::add_queue(std::string_view name)
{
   const std::lock_guard lock(mutex);
   if (queues.size() == max_queues)
      throw std::runtime_error("not tracing a queue, as the device has 4096; add each just once");
   queue_track track = {uint32_t(queues.size()), std::string(name)};
   if (name.empty())
      track.name = "Queue " + std::to_string(track.index);
   return &queues.emplace_back(drvtrace_queue{std::move(track), this});
}

void
drvtrace_timeline::begin(drvtrace_capture &capture)
{
   const std::lock_guard lock(mutex);
   trace_file &file = files.try_emplace(&capture, info, capture).first->second;
   if (capture.reason == DRVTRACE_REASON_WHOLE_RUN)
      whole_run = &file;
   inbox.listen(file);
}

trace_file *
drvtrace_timeline::file_of(const drvtrace_capture &capture)
{
   const std::lock_guard lock(mutex);
   const auto found = files.find(&capture);
   return found == files.end() ? nullptr : &found->second;
}

drvtrace_progress
drvtrace_timeline::save(drvtrace_capture &capture, bool last_call)
{
   trace_file *const file = file_of(capture);
   if (!file)
      return DRVTRACE_PROGRESS_DONE;
   // The capture goes if this throws, so nothing may until the file is forgotten.
   if (!last_call && !capture.cancelled && guarded([&] { return inbox.awaits_work(*file); }))
      return DRVTRACE_PROGRESS_PENDING;

   const auto unretired = guarded([&] { return inbox.deliver(file); });
   inbox.remove(*file);
   std::unique_lock lock(mutex);
   const auto owner = files.extract(&capture);
   if (whole_run == file)
      whole_run = nullptr;
   lock.unlock();
   file->save(unretired);
   return DRVTRACE_PROGRESS_DONE;
}

drvtrace_progress
drvtrace_timeline::save_recorded(drvtrace_capture &capture, bool last_call)
{
   if (capture.cancelled)
      return DRVTRACE_PROGRESS_DONE;
   const bool patient = !last_call && now_ns() < capture.trigger_ns + recorder_patience_ns;
   if (patient && inbox.awaits_work(*recorder, capture.trigger_ns))
      return DRVTRACE_PROGRESS_PENDING;

   const uint64_t until_ns = capture.ends_at_trigger ? capture.trigger_ns : now_ns();
   std::vector<submission_info> unretired = inbox.deliver(&*recorder);
   std::erase_if(unretired, [&](const submission_info &late) { return late.submit_ns > until_ns; });
   trace_file file(info, capture);
   recorder->replay(file, until_ns);
   if (const char *cause = describe(capture.reason))
      file.add(event{.kind = event_kind::note, .name = cause, .end_ns = capture.trigger_ns});
   file.save(unretired);
   return DRVTRACE_PROGRESS_DONE;
}

void
drvtrace_timeline::tick()
{
   for (const auto &sink : live_sinks)
      sink->before_delivery();
   inbox.deliver();
   for (const auto &sink : live_sinks)
      sink->after_delivery();

   std::unique_lock lock(mutex);
   trace_file *const file = whole_run;
   lock.unlock();
   if (file && file->saw_work())
      file->flush();
}
