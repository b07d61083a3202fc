#include "common/timeline/trace_file.hpp"

namespace drvtrace {

constexpr std::string_view extension = ".pftrace";

void
trace_file::write(std::string_view packets)
{
   if (failed || capture.cancelled)
      return;
   try {
      if (!file)
         file.emplace(capture.create_file());
      file->append(packets);
      // The whole run's file has its name from the start, so that it outlasts a crash.
      if (capture.reason == DRVTRACE_REASON_WHOLE_RUN && saw_work() && file->path().empty())
         capture.publish(*file, extension);
   } catch (const std::exception &error) {
      failed = true;
      capture.report_error(error.what());
   }
}

void
trace_file::save(std::span<const submission_info> unretired)
{
   if (!saw_work() && unretired.empty())
      return;
   finish(unretired);
   if (!file || capture.cancelled || (failed && file->path().empty()))
      return;
   capture.announce(*file, extension, failed ? "cut short by a failed write" : describe_gaps());
}

} // namespace drvtrace
