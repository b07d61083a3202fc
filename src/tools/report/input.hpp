// Reading a file that may be huge, cut short or hostile.
#pragma once

#include "util/file.hpp"

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

namespace drvtrace::tools {

// The file cannot be reported. The command adds the file's name, and exits with status 2.
struct input_error : std::runtime_error {
   using std::runtime_error::runtime_error;
};

// `what` gives the cause, such as "a chunk is smaller than its own header".
[[noreturn]] void throw_corrupt(uint64_t offset, std::string_view what);
// Throws if `value` is above `limit`. `what` names the value, such as "a chunk's size in bytes".
void check_limit(uint64_t offset, std::string_view what, uint64_t value, uint64_t limit);

// Missing bytes read as zeros.
template <typename Plain>
Plain
from_bytes(std::string_view bytes)
{
   static_assert(std::is_trivially_copyable_v<Plain>);
   Plain value;
   memset(static_cast<void *>(&value), 0, sizeof(value));
   bytes.copy(reinterpret_cast<char *>(&value), sizeof(value));
   return value;
}

// The text in a fixed field, which has no terminator if it is full.
template <size_t Size>
std::string_view
field_text(const char (&field)[Size])
{
   return {field, strnlen(field, Size)};
}

// Reading shows progress by itself, if standard error is a terminal and the work is long.
class input_file {
public:
   explicit input_file(const std::string &path);
   // For fuzzers. The bytes are not copied.
   input_file(const void *data, size_t size);
   ~input_file();

   uint64_t size() const { return total; }
   // Both give less than `size` at the end of the file.
   size_t read(uint64_t offset, char *out, size_t size);
   std::string read(uint64_t offset, size_t size);
   template <typename Plain>
   Plain read(uint64_t offset)
   {
      return from_bytes<Plain>(read(offset, sizeof(Plain)));
   }

   // Returns whether the file holds this range. If not, the report will say that it is cut.
   bool holds(uint64_t offset, uint64_t size);
   void mark_cut() { was_cut = true; }
   bool cut() const { return was_cut; }

private:
   void show_progress(size_t bytes);

   unique_fd fd;
   std::string_view memory;
   uint64_t total = 0;
   bool was_cut = false;
   uint64_t bytes_read = 0;
   uint64_t next_progress_ns = UINT64_MAX;
   bool progress_shown = false;
};

// Part of a file.
struct extent {
   uint64_t offset = 0;
   uint64_t size = 0;
   uint64_t unpacked_size = 0; // if not 0, the bytes are zstd
};

// The bytes of some extents, end to end and unpacked, through a window of modest size:
//
//    while (!stream.at_end()) {
//       const std::string_view bytes = stream.peek(max_record_size);
//       ... if the record is longer than `bytes`: file.mark_cut(), and stop
//       stream.skip(record_size);
//    }
//
// An extent that runs past the end of the file marks it as cut, and ends the stream.
class byte_stream {
public:
   byte_stream(input_file &file, std::vector<extent> extents);
   byte_stream(byte_stream &&other) noexcept;
   ~byte_stream();

   // At least `size` bytes unless the stream ends first, and often many more. They last until the
   // next peek. The window grows to `size`, so put a limit on it.
   std::string_view peek(size_t size)
   {
      if (size > end - position) [[unlikely]]
         fill(size);
      return {window.data() + position, end - position};
   }
   // No more than the last peek gave.
   void skip(size_t size) { position += size; }
   bool at_end() { return peek(1).empty(); }
   // Where the next byte is in the file, or where its extent starts if that is compressed.
   uint64_t offset() const;

private:
   struct unpacker;

   void fill(size_t size);
   size_t read_some(char *out, size_t size);

   input_file *file;
   std::vector<extent> extents;
   size_t current = 0;
   uint64_t consumed = 0; // of the current extent, as it is in the file
   std::unique_ptr<unpacker> zstd;

   std::vector<char> window;
   size_t position = 0;
   size_t end = 0;
   uint64_t produced = 0; // the place of `end` in the stream
};

} // namespace drvtrace::tools
