#pragma once

#include "common/capture/options.hpp"
#include "drvtrace/source.h"
#include "util/file.hpp"
#include "util/rdf.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace drvtrace {

// What a request has led to, for whoever made it. Thread-safe.
class outcome {
public:
   struct summary {
      std::vector<std::string> paths;
      std::vector<std::string> errors;
      bool done = false;
   };

   summary read() const;
   void add_path(std::string path);
   void add_error(std::string error);
   void complete();

private:
   mutable std::mutex mutex;
   summary current;
};

} // namespace drvtrace

// One trigger's worth of files, as the built-in sources see it. The methods belong to the session's
// thread (a source's save and tick), and throw with the cause and the remedy.
struct drvtrace_capture {
   drvtrace_capture(const drvtrace::options &options, drvtrace_reason reason);

   const drvtrace::options &options;
   const drvtrace_reason reason;
   const uint64_t trigger_ns;
   const time_t trigger_time;
   std::atomic<bool> cancelled = false;
   // The JSON that asked for it, if any.
   std::string config;
   // Whether a source that holds only the past should stop at trigger_ns, rather than at its save.
   bool ends_at_trigger = false;
   std::shared_ptr<drvtrace::outcome> outcome = std::make_shared<drvtrace::outcome>();

   drvtrace::output_file create_file() const { return drvtrace::output_file(options.directory); }
   // Gives the file its name. A triggered capture does so last, and the whole run's first.
   void publish(drvtrace::output_file &file, std::string_view extension);
   // Prints the "capture saved" line, after publishing the file if that is still to do. `remark`
   // says what was dropped or could not be timed.
   void announce(drvtrace::output_file &file, std::string_view extension,
                 std::string_view remark = {});

   // Tells the user, and whoever asked for the capture. An RDF file gets a TraceError chunk.
   void report_error(const std::string &text, std::string_view chunk_id = {});

   void write_chunk(std::string_view id, uint32_t version, std::string_view header,
                    std::string_view data);
   // Once every source has saved: publishes the chunks, if there are any.
   void finish_chunks();

private:
   struct chunk_error {
      std::string chunk_id;
      std::string text;
   };

   std::string stem;
   std::optional<drvtrace::rdf::writer> chunks;
   std::vector<chunk_error> errors;
};
