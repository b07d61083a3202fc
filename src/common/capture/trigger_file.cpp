#include "common/capture/trigger_file.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"

#include <cstring>
#include <filesystem>
#include <sys/inotify.h>
#include <sys/stat.h>

namespace drvtrace {

constexpr uint64_t driver_patience_ns = 2 * ns_per_s;

trigger_file::trigger_file(std::string file, bool shared)
   : path(std::move(file)), shared(shared), notifications(inotify_init1(IN_NONBLOCK | IN_CLOEXEC))
{
   const std::string folder = std::filesystem::path(path).parent_path();
   inotify_add_watch(notifications.get(), folder.c_str(), IN_CREATE | IN_MOVED_TO);
}

bool
trigger_file::was_created()
{
   const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
   bool created = false;
   alignas(inotify_event) char events[4096];
   const ssize_t size = read(notifications.get(), events, sizeof(events));
   for (ssize_t offset = 0; offset < size;) {
      const auto *event = reinterpret_cast<const inotify_event *>(events + offset);
      created |= event->len && name == event->name;
      offset += sizeof(inotify_event) + event->len;
   }
   return created;
}

bool
trigger_file::remove()
{
   if (unlink(path.c_str()) == 0)
      return true;
   if (errno != ENOENT) {
      log_error_once("ignoring the trigger '%s', which cannot be removed: %s; set "
                     "MESA_VK_TRACE_TRIGGER to a file in a folder that you can write to",
                     path.c_str(), strerror(errno));
   }
   return false;
}

bool
trigger_file::take()
{
   // Looked at before the notifications, so that its own is among them and cannot count again.
   struct stat info;
   const bool exists = lstat(path.c_str(), &info) == 0;
   const bool created = was_created();
   if (!shared) {
      if (!exists && !created)
         return false;
      // Whoever else watches the file may be first to remove it, and all of us capture.
      const bool removed = remove();
      const bool gone = !removed && lstat(path.c_str(), &info) != 0;
      const bool created_meanwhile = was_created();
      return removed || (gone && (created || created_meanwhile));
   }

   // The driver may have removed it already, which leaves only the notification.
   if (created || (exists && !left_since_ns)) {
      left_since_ns = now_ns();
      return true;
   }
   if (!exists || (now_ns() > left_since_ns + driver_patience_ns && remove()))
      left_since_ns = 0;
   return false;
}

} // namespace drvtrace
