#include "common/memory/tracer.hpp"

#include "drvtrace/timeline.h"
#include "util/log.hpp"

#include <fmt/format.h>

using namespace drvtrace;
using namespace drvtrace::memory;

namespace {

// A process that is killed loses at most this much, and the time that a write takes.
constexpr uint64_t write_interval_ns = 250 * ns_per_ms;
constexpr uint64_t reap_interval_ns = ns_per_s;

// Records grow at most about so many times as they become tokens.
constexpr uint64_t token_growth = 4;

constexpr const char *counter_names[] = {
   "Memory: local heap", "Memory: invisible heap", "Memory: system heap", nullptr,
   "Memory: imported",
};

} // namespace

drvtrace_memory::drvtrace_memory(drvtrace_session &session, const drvtrace_memory_params &params)
   : session(session), writes_files(session.options.modes & DRVTRACE_MODE_RMV),
     queue(
        session.options.history_bytes / token_growth, [&session] { session.try_wake(); },
        [this] { read_batch(); }),
     timeline(params.timeline), start_ns(now_ns()), device(device_chunks(params)),
     model(params, writes_files ? session.options.history_bytes : 0)
{
}

uint64_t
drvtrace_memory::read_batch()
{
   const std::lock_guard lock(mutex);
   return model.read(queue);
}

// Reads what has been logged until now, and ends even if logging never does.
void
drvtrace_memory::catch_up()
{
   for (const uint64_t now = queue.ticks(); read_batch() <= now;)
      ;
}

void
drvtrace_memory::publish_usage()
{
   catch_up();
   const std::lock_guard lock(mutex);
   for (const auto &[heap, time_ns, bytes] : model.take_samples())
      drvtrace_timeline_counter(timeline, counter_names[heap], time_ns, bytes);
}

void
drvtrace_memory::tick()
{
   // While only a trigger could ask for the records, they are the history, and cost nothing more.
   if (const std::lock_guard lock(mutex); !timeline && !whole_run && queue.keep())
      return;
   const uint64_t now = now_ns();
   publish_usage();
   std::optional<cut> latest;
   {
      const std::lock_guard lock(mutex);
      if (now >= next_reap_ns) {
         next_reap_ns = now + reap_interval_ns;
         queue.reap();
      }
      if (whole_run && now >= next_write_ns && model.event_count() != events_written)
         latest = model.take_cut();
   }

   if (latest) {
      next_write_ns = now + write_interval_ns;
      try {
         update_whole_run(*latest);
      } catch (const std::exception &error) {
         log_error_once("%s", error.what());
      }
   }
}

void
drvtrace_memory::update_whole_run(const cut &latest)
{
   drvtrace_capture &capture = *whole_run;
   if (latest.active) {
      // If a write fails the file stays valid, and the next update starts a new one.
      std::optional<rmv_writer> writer = std::move(whole_run_writer);
      whole_run_writer.reset();
      if (!writer || !writer->extend(*whole_run_file, latest.view, session.options.history_bytes)) {
         output_file file = capture.create_file();
         writer.emplace(device, [this] { catch_up(); });
         writer->write(file, latest.view, capture.trigger_time);
         if (whole_run_file) {
            whole_run_file->replace_with(std::move(file));
         } else {
            capture.publish(file, ".rmv");
            whole_run_file.emplace(std::move(file));
         }
      }
      whole_run_writer.emplace(std::move(*writer));
   }
   events_written = latest.events;
}

std::string
drvtrace_memory::remark(const cut &saved) const
{
   std::vector<std::string> parts;
   if (saved.view.first_generation) {
      parts.push_back(
         fmt::format("history starts {:.3f} s into the run, with all that was alive then; "
                     "raise DRVTRACE_HISTORY for more",
                     double(int64_t(saved.view.start_time * ns_per_unit - start_ns)) / ns_per_s));
   }
   if (saved.clamped)
      parts.push_back(fmt::format("{} clamped to fit the format", saved.clamped));
   if (const uint64_t dropped = saved.dropped + queue.lost())
      parts.push_back(fmt::format("{} dropped at a limit", dropped));
   return fmt::to_string(fmt::join(parts, "; "));
}

void
drvtrace_memory::finish_whole_run()
{
   std::unique_lock lock(mutex);
   const cut last = model.take_cut();
   lock.unlock();

   drvtrace_capture &capture = *whole_run;
   std::string note = remark(last);
   try {
      update_whole_run(last);
   } catch (const std::exception &error) {
      capture.report_error(error.what());
      note = "it lacks the end of the run";
   }
   if (whole_run_writer)
      whole_run_writer->trim(*whole_run_file);
   if (whole_run_file)
      capture.announce(*whole_run_file, ".rmv", note);
}

void
drvtrace_memory::save(drvtrace_capture &capture)
{
   if (&capture == whole_run) {
      guarded([&] {
         catch_up();
         finish_whole_run();
      });
      whole_run = nullptr;
      return;
   }

   // The cut must be taken whatever fails, or the model would keep it for ever.
   guarded([&] { catch_up(); });
   std::unique_lock lock(mutex);
   const cut saved = model.take_cut(capture);
   lock.unlock();
   if (!saved.failure.empty())
      log_error("%s", saved.failure.c_str());
   if (!saved.active || capture.cancelled)
      return;

   output_file file = capture.create_file();
   rmv_writer writer(device, [this] { catch_up(); });
   writer.write(file, saved.view, capture.trigger_time);
   writer.trim(file);
   capture.announce(file, ".rmv", remark(saved));
}
