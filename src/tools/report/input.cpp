#include "tools/report/input.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zstd.h>

namespace drvtrace::tools {
namespace {

constexpr size_t window_bytes = 64 << 10;
constexpr uint64_t first_progress_ns = 500 * ns_per_ms;
constexpr uint64_t progress_interval_ns = 100 * ns_per_ms;

uint64_t
stream_size(const extent &part)
{
   return part.unpacked_size ? part.unpacked_size : part.size;
}

} // namespace

void
throw_corrupt(uint64_t offset, std::string_view what)
{
   throw input_error(
      fmt::format("it is corrupt at offset {}: {}; copy or capture it again", offset, what));
}

void
check_limit(uint64_t offset, std::string_view what, uint64_t value, uint64_t limit)
{
   if (value > limit) {
      throw input_error(fmt::format("at offset {}, {} is {}, past the limit of {}; if the file is "
                                    "not corrupt, take a shorter capture",
                                    offset, what, value, limit));
   }
}

input_file::input_file(const std::string &path)
   : fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC))
{
   struct stat info;
   if (!fd || fstat(fd.get(), &info) != 0)
      throw input_error(std::string(strerror(errno)) + "; check the path and its permissions");
   if (S_ISDIR(info.st_mode))
      throw input_error("it is a folder; name a capture inside it");
   if (!S_ISREG(info.st_mode))
      throw input_error("it is a pipe or a device; save the capture to a file first");
   total = info.st_size;
   if (isatty(STDERR_FILENO))
      next_progress_ns = now_ns() + first_progress_ns;
}

input_file::input_file(const void *data, size_t size)
   : memory(static_cast<const char *>(data), size), total(size)
{
}

input_file::~input_file()
{
   if (progress_shown)
      write_quietly(STDERR_FILENO, "\r            \r");
}

void
input_file::show_progress(size_t bytes)
{
   bytes_read += bytes;
   if (next_progress_ns == UINT64_MAX || now_ns() < next_progress_ns)
      return;
   next_progress_ns = now_ns() + progress_interval_ns;
   progress_shown = true;
   write_quietly(STDERR_FILENO,
                 fmt::format("\rreading {:3}%", std::min<uint64_t>(100 * bytes_read / total, 100)));
}

size_t
input_file::read(uint64_t offset, char *out, size_t size)
{
   if (offset >= total)
      return 0;
   size = std::min<uint64_t>(size, total - offset);
   if (!fd)
      return memory.copy(out, size, offset);

   size_t done = 0;
   while (const ssize_t got = pread(fd.get(), out + done, size - done, offset + done)) {
      if (got < 0 && errno != EINTR)
         throw input_error(fmt::format("{} at offset {}; check the disk", strerror(errno), offset));
      done += std::max<ssize_t>(got, 0);
   }
   show_progress(done);
   return done;
}

std::string
input_file::read(uint64_t offset, size_t size)
{
   std::string bytes(std::min<uint64_t>(size, total - std::min(offset, total)), '\0');
   bytes.resize(read(offset, bytes.data(), bytes.size()));
   return bytes;
}

bool
input_file::holds(uint64_t offset, uint64_t size)
{
   const bool inside = offset <= total && size <= total - offset;
   was_cut |= !inside;
   return inside;
}

struct byte_stream::unpacker {
   std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
   std::string packed;
   ZSTD_inBuffer input = {};
   uint64_t unpacked = 0;
};

byte_stream::byte_stream(input_file &file, std::vector<extent> extents)
   : file(&file), extents(std::move(extents))
{
}

byte_stream::byte_stream(byte_stream &&other) noexcept = default;
byte_stream::~byte_stream() = default;

// Returns 0 at the end of the current extent.
size_t
byte_stream::read_some(char *out, size_t size)
{
   const extent &part = extents[current];
   const uint64_t left = part.size - consumed;
   if (!part.unpacked_size) {
      const size_t got = file->read(part.offset + consumed, out, std::min<uint64_t>(size, left));
      consumed += got;
      return got;
   }

   if (!zstd)
      zstd = std::make_unique<unpacker>();
   ZSTD_outBuffer output = {out, size, 0};
   for (bool starved = false; !output.pos && !starved;) {
      if (zstd->input.pos == zstd->input.size) {
         zstd->packed = file->read(part.offset + consumed,
                                   std::min<uint64_t>(window_bytes, part.size - consumed));
         zstd->input = {zstd->packed.data(), zstd->packed.size(), 0};
         consumed += zstd->packed.size();
         starved = zstd->packed.empty();
      }
      const size_t result = ZSTD_decompressStream(zstd->context.get(), &output, &zstd->input);
      if (ZSTD_isError(result))
         throw_corrupt(part.offset, fmt::format("zstd says '{}'", ZSTD_getErrorName(result)));
   }
   zstd->unpacked += output.pos;
   const bool complete = !output.pos && consumed == part.size;
   if (zstd->unpacked > part.unpacked_size || (complete && zstd->unpacked != part.unpacked_size))
      throw_corrupt(part.offset, "a compressed chunk is not of its stated size");
   return output.pos;
}

void
byte_stream::fill(size_t size)
{
   if (current == extents.size())
      return;
   std::shift_left(window.begin(), window.begin() + end, position);
   end -= std::exchange(position, 0);

   while (end < size && current < extents.size()) {
      // Grows with what arrives, so that a false size costs nothing.
      const size_t wanted =
         end + std::min<uint64_t>(window_bytes, stream_size(extents[current])) + 1;
      if (window.size() < wanted)
         window.resize(wanted);
      const size_t got = read_some(window.data() + end, window.size() - end);
      end += got;
      produced += got;
      if (got)
         continue;
      const bool whole = std::exchange(consumed, 0) == extents[current].size;
      if (!whole)
         file->mark_cut();
      current = whole ? current + 1 : extents.size();
      zstd.reset();
   }
}

uint64_t
byte_stream::offset() const
{
   uint64_t place = produced - (end - position);
   for (const extent &part : extents) {
      if (place < stream_size(part) || &part == &extents.back())
         return part.offset + (part.unpacked_size ? 0 : place);
      place -= stream_size(part);
   }
   return 0;
}

} // namespace drvtrace::tools
