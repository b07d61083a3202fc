#pragma once

#include "common/capture/session.hpp"
#include "common/memory/model.hpp"
#include "common/memory/rmv_file.hpp"

// The source named "rmv". Application threads append to the queue; the rest belongs to the
// session's thread.
struct drvtrace_memory {
   drvtrace_memory(drvtrace_session &session, const drvtrace_memory_params &params);

   drvtrace_session &session;
   const bool writes_files;
   drvtrace::memory::record_queue queue;

   // On any thread, before the session's first tick.
   void begin_whole_run(drvtrace_capture &capture) { whole_run = &capture; }
   // Brings the timeline's counters up to date. Thread-safe.
   void publish_usage();
   void tick();
   void save(drvtrace_capture &capture);

private:
   using cut = drvtrace::memory::cut;

   uint64_t read_batch();
   void catch_up();
   void update_whole_run(const cut &latest);
   void finish_whole_run();
   std::string remark(const cut &saved) const;

   drvtrace_timeline *const timeline;
   const uint64_t start_ns;
   const std::string device;

   // Never held across I/O, or a call to the session.
   std::mutex mutex;
   drvtrace::memory::model model;

   std::atomic<drvtrace_capture *> whole_run = nullptr;
   std::optional<drvtrace::output_file> whole_run_file;
   std::optional<drvtrace::memory::rmv_writer> whole_run_writer; // empty after a failed write
   uint64_t events_written = 0;
   uint64_t next_write_ns = 0, next_reap_ns = 0;
};
