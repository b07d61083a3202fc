#pragma once

#include "amd/queue_timer.hpp"
#include "amd/tracer.hpp"
#include "drvtrace/source.h"

#include <map>

namespace drvtrace::amd {

// What a source needs from a capture.
enum need : uint32_t {
   need_thread_trace = 1,
   need_queue_events = 2,
   need_code = 4,
   need_calibration = 8,
};

struct source_kind {
   const char *name;
   uint32_t needs;
   // None for the legacy form, which is a file of its own.
   void (*write_chunks)(drvtrace_capture &, const profile &);
};

// What the sources of one capture share.
struct recording {
   std::vector<const source_kind *> unsaved_sources;
   uint32_t needs = 0;
   uint64_t begin_ns = 0, end_ns = 0;
   drvtrace_sqtt_clocks clocks = {};
   bool calibrated = false;
   std::optional<power_state::hold> power;
   thread_trace trace;
   std::string trace_error; // why it did not start
   queue_log log;
};

} // namespace drvtrace::amd

// sqtt.cpp records, on the application's threads, and sqtt_save.cpp saves, on the session's.
// Methods are thread-safe, and may throw.
struct drvtrace_sqtt {
   // Reads the environment. Throws, with the cause, if there can be no thread traces.
   explicit drvtrace_sqtt(const drvtrace_sqtt_params &params);

   // The session then owns this object.
   void add_sources(drvtrace_session *session);
   void add_queue(const drvtrace_sqtt_queue_params &params);
   const drvtrace::amd::gpu_queue *find_queue(const void *queue);
   unsigned log_queue_event(void *queue, const drvtrace_sqtt_queue_event &event,
                            drvtrace_sqtt_stream *streams);

   const drvtrace_sqtt_params device;
   const uint32_t generation; // of fork
   drvtrace::amd::code_registry code;
   std::atomic<drvtrace::amd::recording *> running = nullptr;
   std::atomic<uint32_t> command_buffers[2] = {}; // by queue type

private:
   using recording = drvtrace::amd::recording;

   struct source {
      drvtrace_sqtt *owner;
      const drvtrace::amd::source_kind *kind;
   };

   const char *configure_thread_trace(const char *json);
   void prepare(const source &source, drvtrace_capture &capture, void *queue);
   void begin(drvtrace_capture &capture, void *queue);
   void end(drvtrace_capture &capture, void *queue);
   recording *recording_of(const drvtrace_capture &capture);

   std::vector<const drvtrace::amd::gpu_queue *> all_queues();
   void keep_code_locked();

   drvtrace_progress save(const source &source, drvtrace_capture &capture, bool last_call);
   drvtrace_progress save_when_finished(const source &source, drvtrace_capture &capture,
                                        recording &recorded, bool last_call);
   drvtrace_progress cope_with_full_buffer(drvtrace_capture &capture, const recording &recorded);
   void write(const source &source, drvtrace_capture &capture, const recording &recorded);
   void release(const source &source, const drvtrace_capture &capture, recording &recorded);

   std::vector<source> sources;
   const uint32_t instruction_timing_engines;
   const bool queue_events;
   const uint64_t growth_limit;
   std::atomic<uint64_t> engine_size;
   std::atomic<uint64_t> frame = 0;
   drvtrace::amd::power_state power;
   drvtrace::amd::tracer tracer;

   // Under the session's lock: gpuperfexp's settings in the latest request.
   std::optional<drvtrace::amd::trace_settings> configured;
   std::string refusal;

   // Never held across a submit.
   std::mutex mutex;
   std::deque<drvtrace::amd::gpu_queue> queues;
   drvtrace::amd::queue_timer timer;
   std::map<const drvtrace_capture *, recording> recordings;

   // The session's thread alone.
   std::optional<drvtrace::rgp::legacy::cpu_info> cpu;
};
