#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unistd.h>
#include <utility>

namespace drvtrace {

class unique_fd {
public:
   explicit unique_fd(int fd = -1) : fd(fd) {}
   unique_fd(unique_fd &&other) noexcept : fd(std::exchange(other.fd, -1)) {}
   unique_fd &operator=(unique_fd other) noexcept
   {
      std::swap(fd, other.fd);
      return *this;
   }
   ~unique_fd()
   {
      if (fd >= 0)
         close(fd);
   }

   int get() const { return fd; }
   explicit operator bool() const { return fd >= 0; }

private:
   int fd;
};

template <typename Plain>
std::string_view
bytes_of(const Plain &value)
{
   return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

// A file that is private to the user, and has no name until it is published: it is absent or whole,
// and never replaces or follows anything. Writes are unbuffered. Every failure throws, with a
// message that gives the cause and the remedy.
class output_file {
public:
   // Creates `directory` if it is missing.
   explicit output_file(std::string directory);
   output_file(output_file &&other) noexcept = default;
   ~output_file();

   // If this throws, the file is as it was before.
   void append(std::string_view bytes);
   void write_at(uint64_t offset, std::string_view bytes);
   uint64_t size() const { return end; }
   int descriptor() const { return fd.get(); }

   // Names the file stem + extension, with a suffix if that is taken. Writing may go on.
   void publish(const std::string &stem, std::string_view extension);
   // Goes on in `next`, which takes this published file's name in one step.
   void replace_with(output_file next);
   // Empty until published.
   const std::string &path() const { return published_path; }

private:
   [[noreturn]] void fail(int error) const;
   bool try_name(const std::string &path);

   std::string directory;
   unique_fd fd;
   std::string hidden_path; // only on file systems without nameless files
   std::string published_path;
   uint64_t end = 0;
};

// Throws, with the cause, if the file cannot be read or holds more than `limit` bytes.
std::string read_small_file(const std::string &path, size_t limit);

} // namespace drvtrace
