// One capture's .pftrace file.
#pragma once

#include "common/capture/capture.hpp"
#include "common/timeline/perfetto_encoder.hpp"

namespace drvtrace {

class trace_file final : public perfetto_encoder {
public:
   trace_file(const timeline_info &info, drvtrace_capture &capture)
      : perfetto_encoder(info, destination::file), capture(capture)
   {
   }

   // Completes and announces the file, unless there was no work.
   void save(std::span<const submission_info> unretired);

private:
   void write(std::string_view packets) override;

   drvtrace_capture &capture;
   std::optional<output_file> file;
   bool failed = false;
};

} // namespace drvtrace
