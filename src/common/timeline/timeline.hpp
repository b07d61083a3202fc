#pragma once

#include "common/capture/session.hpp"
#include "common/timeline/inbox.hpp"
#include "common/timeline/recorder.hpp"
#include "common/timeline/trace_file.hpp"
#include "drvtrace/timeline.h"

struct drvtrace_queue : drvtrace::queue_track {
   drvtrace_timeline *timeline;

   // These belong to the thread that is reporting spans.
   std::vector<uint32_t> stacks[DRVTRACE_SPAN_STACKS]; // indices into the submission's spans
   drvtrace::batch carried;                            // what was open after the previous one
   uint64_t epoch = 0;
};

// The session's source. It owns the queues and the sinks.
struct drvtrace_timeline {
   drvtrace_timeline(drvtrace_session &session, const drvtrace_timeline_params &params);
   ~drvtrace_timeline();

   drvtrace_source as_source();
   drvtrace_queue *add_queue(std::string_view name);

   drvtrace_session &session;
   drvtrace::inbox inbox;

private:
   void begin(drvtrace_capture &capture);
   drvtrace::trace_file *file_of(const drvtrace_capture &capture);
   drvtrace_progress save(drvtrace_capture &capture, bool last_call);
   drvtrace_progress save_recorded(drvtrace_capture &capture, bool last_call);
   void tick();
   [[gnu::noinline]] void end_frame(uint64_t frame);

   const drvtrace::timeline_info info;
   std::optional<drvtrace::recorder> recorder;
   std::vector<std::unique_ptr<drvtrace::live_sink>> live_sinks;

   std::mutex mutex;
   std::deque<drvtrace_queue> queues;
   std::map<const drvtrace_capture *, drvtrace::trace_file> files;
   drvtrace::trace_file *whole_run = nullptr;
};
