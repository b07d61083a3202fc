#include "common/timeline/timeline.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"

#include <random>

using namespace drvtrace;

namespace {

constexpr size_t max_queues = 4096;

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
}

drvtrace_timeline::~drvtrace_timeline() = default;

drvtrace_source
drvtrace_timeline::as_source()
{
   drvtrace_source source = {
      .name = "perfetto", .modes = DRVTRACE_MODE_PERFETTO, .whole_run = true, .data = this};
   source.begin = [](void *data, drvtrace_capture *capture, void *) { self(data).begin(*capture); };
   source.end = [](void *data, drvtrace_capture *capture, void *) {
      if (trace_file *file = self(data).file_of(*capture))
         self(data).inbox.stop_listening(*file);
   };
   source.save = [](void *data, drvtrace_capture *capture, bool last_call) {
      return self(data).save(*capture, last_call);
   };
   source.tick = [](void *data) { self(data).tick(); };
   source.frame_end = [](void *data, uint64_t frame) {
      drvtrace_timeline &timeline = self(data);
      if (timeline.inbox.active() && !timeline.session.inherited()) {
         const bool is_submit = timeline.session.submits_are_frames();
         timeline.inbox.end_frame(is_submit ? event_kind::submit_frame : event_kind::frame, frame);
      }
   };
   source.destroy = [](void *data) { delete &self(data); };
   return source;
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
   if (!last_call && !capture.cancelled && inbox.awaits_work(*file))
      return DRVTRACE_PROGRESS_PENDING;

   // From here the capture is about to go, whatever fails.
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

void
drvtrace_timeline::tick()
{
   inbox.deliver();
   std::unique_lock lock(mutex);
   trace_file *const file = whole_run;
   lock.unlock();
   if (file && file->saw_work())
      file->flush();
}
