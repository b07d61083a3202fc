#pragma once

#include "util/file.hpp"

#include <mutex>
#include <optional>

namespace drvtrace::tracepoint {

enum class text_format {
   plain,
   csv,
   json,
};

// Where printed batches go: MESA_GPU_TRACEFILE or standard output. Thread-safe.
//
// A file is a complete document after every write, because each write replaces the ending and adds
// it again. It does so under a file lock, so other copies of the library may share the file. A
// stream cannot be rewound, and gets its ending from close.
class text_output {
public:
   struct frame_id {
      uint32_t context;
      uint32_t number;
      bool operator==(const frame_id &) const = default;
   };

   // An empty path, or one that cannot be opened, means standard output.
   text_output(std::string path, text_format format);

   // `batches` are whole, and belong to one frame.
   void write(std::string_view batches, frame_id frame);
   // Ends a stream, after which writes to it are dropped.
   void close();
   // Leaves a descriptor open for the rest of the process, so that a copy of the library that is
   // loaded later adds to the file rather than truncating it.
   void keep_claim() const;

   const std::string requested_path;
   const text_format format;

private:
   bool open_file(const std::string &path);
   std::string lead_in(bool is_first, std::optional<frame_id> frame) const;
   std::string_view ending(bool is_empty) const;
   void write_file(std::string_view batches, std::optional<frame_id> frame);

   std::mutex mutex;
   unique_fd file;
   bool is_stream = true;
   bool has_claim = false;
   bool is_closed = false;
   std::optional<frame_id> last_frame;
   off_t last_size = 0;
};

} // namespace drvtrace::tracepoint
