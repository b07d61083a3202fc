#include "common/tracepoint/output.hpp"

#include "util/log.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/uio.h>

namespace drvtrace::tracepoint {
namespace {

// Locks on these two bytes are only signals. Whoever has the file open holds the first.
constexpr off_t in_use_byte = 0;
constexpr off_t writing_byte = 1;

// False only if another holds it: a file system may have no locks.
bool
set_lock(int fd, off_t byte, short type, int command = F_OFD_SETLKW)
{
   struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
   return TEMP_FAILURE_RETRY(fcntl(fd, command, &range)) == 0 || errno != EAGAIN;
}

struct write_lock {
   int fd;
   explicit write_lock(int fd) : fd(fd) { set_lock(fd, writing_byte, F_WRLCK); }
   ~write_lock() { set_lock(fd, writing_byte, F_UNLCK); }
};

// Whether this process writes to the same file through a descriptor that is not ours, as Mesa's own
// u_trace does in a driver beneath the layer. Ours are open for reading too.
bool
has_foreign_writer(const struct stat &file)
{
   std::error_code no_proc;
   for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
      const int fd = atoi(entry.path().filename().c_str());
      struct stat other;
      if (fd > STDERR_FILENO && fstat(fd, &other) == 0 && other.st_dev == file.st_dev &&
          other.st_ino == file.st_ino && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
         return true;
   }
   return false;
}

// In one call as a rule, so that a kill cannot fall between the parts.
bool
write_at(int fd, off_t &offset, std::array<std::string_view, 3> parts)
{
   while (std::ranges::any_of(parts, &std::string_view::size)) {
      iovec vectors[3];
      std::ranges::transform(parts, vectors, [](std::string_view part) {
         return iovec{const_cast<char *>(part.data()), part.size()};
      });
      ssize_t written = TEMP_FAILURE_RETRY(pwritev(fd, vectors, std::size(vectors), offset));
      if (written <= 0)
         return false;
      offset += written;
      for (std::string_view &part : parts) {
         const size_t done = std::min<size_t>(written, part.size());
         part.remove_prefix(done);
         written -= done;
      }
   }
   return true;
}

} // namespace

text_output::text_output(std::string path, text_format format)
   : requested_path(std::move(path)), format(format)
{
   if (!requested_path.empty() && !open_file(requested_path)) {
      log_error("cannot write to '%s': %s; printing to standard output instead. Set "
                "MESA_GPU_TRACEFILE to a file that you can write to",
                requested_path.c_str(), strerror(errno));
   }
}

bool
text_output::open_file(const std::string &path)
{
   struct stat status;
   const bool exists = stat(path.c_str(), &status) == 0;
   if (exists && !S_ISREG(status.st_mode)) {
      // Opening a FIFO would block the application until it has a reader.
      file = unique_fd(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
      return file && fcntl(file.get(), F_SETFL, 0) == 0;
   }
   if (exists && has_foreign_writer(status)) {
      std::filesystem::path other = path;
      other.replace_extension(".drvtrace" + other.extension().string());
      log_error("the driver prints to '%s', so these tracepoints go to '%s'", path.c_str(),
                other.c_str());
      return open_file(other);
   }

   file = unique_fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
   if (!file)
      return false;
   is_stream = false;

   const write_lock lock(file.get());
   has_claim = set_lock(file.get(), in_use_byte, F_WRLCK, F_OFD_SETLK);
   set_lock(file.get(), in_use_byte, F_RDLCK);
   if (has_claim && ftruncate(file.get(), 0) == 0)
      write_file({}, {});
   return true;
}

// What stands between the earlier batches, if any, and more of `frame`, if any.
std::string
text_output::lead_in(bool is_first, std::optional<frame_id> frame) const
{
   if (format != text_format::json)
      return is_first && format == text_format::csv ? "frame,batch,time_ns,event,\n" : "";
   if (!frame)
      return "[\n";
   if (!is_first && frame == last_frame)
      return ",\n";
   return fmt::format("{}{{\n{}\"frame\": {},\n\"batches\": [\n", is_first ? "[\n" : "]\n}\n,\n",
                      frame->context ? fmt::format("\"ctx\": {},\n", frame->context) : "",
                      frame->number);
}

std::string_view
text_output::ending(bool is_empty) const
{
   if (format == text_format::json)
      return is_empty ? "\n]" : "]\n}\n\n]";
   return format == text_format::csv ? "\n" : "";
}

void
text_output::write_file(std::string_view batches, std::optional<frame_id> frame)
{
   const int fd = file.get();
   const off_t size = lseek(fd, 0, SEEK_END);
   if (size != last_size)
      last_frame.reset();

   const std::string empty_document = lead_in(true, {}).append(ending(true));
   const bool is_first = size <= std::ssize(empty_document);
   const off_t start = is_first ? 0 : size - std::ssize(ending(false));
   last_size = start;
   if (write_at(fd, last_size, {lead_in(is_first, frame), batches, ending(!frame)}))
      return;

   log_error_once("cannot write to '%s': %s; events are missing from it. Free some space, or set "
                  "MESA_GPU_TRACEFILE to another file",
                  requested_path.c_str(), strerror(errno));
   // Puts back what was there. The sizes then differ, so the next write opens its frame anew.
   off_t offset = start;
   if (ftruncate(fd, size) == 0)
      write_at(fd, offset, {is_first ? std::string_view(empty_document) : ending(false)});
   last_size = -1;
}

void
text_output::write(std::string_view batches, frame_id frame)
{
   const std::lock_guard guard(mutex);
   if (is_closed)
      return;
   if (is_stream) {
      const int fd = file ? file.get() : STDOUT_FILENO;
      if (const std::string text = lead_in(!last_frame, frame); !text.empty())
         write_quietly(fd, text);
      write_quietly(fd, batches);
   } else {
      const write_lock lock(file.get());
      write_file(batches, frame);
   }
   last_frame = frame;
}

void
text_output::keep_claim() const
{
   if (has_claim)
      fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
}

void
text_output::close()
{
   const std::lock_guard guard(mutex);
   if (!is_stream || std::exchange(is_closed, true))
      return;
   const std::string text = (last_frame ? "" : lead_in(true, {})).append(ending(!last_frame));
   write_quietly(file ? file.get() : STDOUT_FILENO, text);
}

} // namespace drvtrace::tracepoint
