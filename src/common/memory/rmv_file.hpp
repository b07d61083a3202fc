// Puts a history in the legacy .rmv container: the device, one stream, then the snapshots. One
// stream, because the viewer cannot order events of different streams that share a time.
#pragma once

#include "common/memory/history.hpp"
#include "drvtrace/memory.h"
#include "util/file.hpp"

#include <functional>

namespace drvtrace::memory {

// The chunks that describe a device.
std::string device_chunks(const drvtrace_memory_params &params);

// Writes a file, and adds to it so that it loads at every moment, whenever the process may die.
class rmv_writer {
public:
   // `breathe` is called between writes, so that a large file does not hold up other work.
   rmv_writer(std::string device_chunks, std::function<void()> breathe);

   // Fills an empty file.
   void write(output_file &file, const history_view &view, time_t created);
   // Brings the file that was last written up to date. Returns false, and does nothing, if `view`
   // starts elsewhere or the file would grow past `limit`.
   bool extend(output_file &file, const history_view &view, uint64_t limit);
   // Removes the spare room.
   void trim(output_file &file) const;

private:
   uint64_t write_tokens(output_file &file, uint64_t offset, const history_view &view,
                         uint64_t skip);
   void set_size(output_file &file, uint64_t chunk, uint64_t end);
   void add_room(output_file &file, uint64_t end);

   const std::string device;
   const std::function<void()> breathe;
   uint64_t generation = 0;
   uint64_t tokens_written = 0;
   // Offsets in the file.
   uint64_t stream_start = 0, stream_end = 0, content_end = 0;
};

} // namespace drvtrace::memory
