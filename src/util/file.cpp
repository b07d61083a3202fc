#include "util/file.hpp"

#include "util/log.hpp"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <stdexcept>
#include <sys/stat.h>

namespace drvtrace {

output_file::output_file(std::string folder) : directory(std::move(folder))
{
   std::error_code reported_by_open;
   std::filesystem::create_directories(directory, reported_by_open);

   // Naming a nameless file takes /proc.
   if (access("/proc/self/fd", X_OK) == 0)
      fd = unique_fd(open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
   if (!fd) {
      hidden_path = directory + "/.drvtrace-XXXXXX";
      fd = unique_fd(mkostemp(hidden_path.data(), O_CLOEXEC));
   }
   if (!fd)
      fail(errno);
}

output_file::~output_file()
{
   if (fd && !hidden_path.empty())
      unlink(hidden_path.c_str());
}

void
output_file::fail(int error) const
{
   const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
   throw std::runtime_error("cannot write a capture in '" + directory + "': " + strerror(error) +
                            (full ? "; free some space, or set DRVTRACE_DIR to another folder"
                                  : "; set DRVTRACE_DIR to a folder that you can write to"));
}

void
output_file::append(std::string_view bytes)
{
   write_at(end, bytes);
}

void
output_file::write_at(uint64_t offset, std::string_view bytes)
{
   while (!bytes.empty()) {
      ssize_t written;
      int error;
      {
         const quiet_writes quiet;
         written = TEMP_FAILURE_RETRY(pwrite(fd.get(), bytes.data(), bytes.size(), offset));
         error = errno;
      }
      if (written < 0) {
         // Half a record would spoil the whole ones before it.
         [[maybe_unused]] const int best_effort = ftruncate(fd.get(), end);
         fail(error);
      }
      bytes.remove_prefix(written);
      offset += written;
   }
   end = std::max(end, offset);
}

bool
output_file::try_name(const std::string &path)
{
   if (hidden_path.empty()) {
      const std::string self = "/proc/self/fd/" + std::to_string(fd.get());
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
   }
   // FAT has no links, and NFS no renameat2.
   if (renameat2(AT_FDCWD, hidden_path.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
      if (errno == EEXIST || link(hidden_path.c_str(), path.c_str()) != 0)
         return false;
      unlink(hidden_path.c_str());
   }
   hidden_path.clear();
   return true;
}

void
output_file::publish(const std::string &stem, std::string_view extension)
{
   for (unsigned attempt = 1;; attempt++) {
      std::string path = directory + '/' + stem;
      if (attempt > 1)
         path += '-' + std::to_string(attempt);
      path += extension;
      if (try_name(path)) {
         published_path = std::move(path);
         return;
      }
      if (errno != EEXIST)
         fail(errno);
   }
}

void
output_file::replace_with(output_file next)
{
   const std::filesystem::path path = published_path;
   struct stat ours, named;
   if (fstat(fd.get(), &ours) == 0 && lstat(path.c_str(), &named) == 0 &&
       ours.st_dev == named.st_dev && ours.st_ino == named.st_ino) {
      next.publish(".drvtrace-next", "");
      if (rename(next.published_path.c_str(), path.c_str()) != 0) {
         const int error = errno;
         unlink(next.published_path.c_str());
         fail(error);
      }
   } else {
      // The user has moved the file, and whatever has its name now is not ours.
      next.publish(path.stem(), path.extension().string());
      published_path = next.published_path;
   }
   fd = std::move(next.fd);
   end = next.end;
}

std::string
read_small_file(const std::string &path, size_t limit)
{
   const auto fail = [&](const std::string &cause) {
      return std::runtime_error("cannot read '" + path + "': " + cause);
   };
   const unique_fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
   if (!fd)
      throw fail(strerror(errno));

   std::string text;
   char block[4096];
   while (const ssize_t size = TEMP_FAILURE_RETRY(read(fd.get(), block, sizeof(block)))) {
      if (size < 0)
         throw fail(strerror(errno));
      text.append(block, size);
      if (text.size() > limit)
         throw fail("it is larger than the limit of " + std::to_string(limit) + " bytes");
   }
   return text;
}

} // namespace drvtrace
