#pragma once

#include "util/file.hpp"

namespace drvtrace {

// Watches MESA_VK_TRACE_TRIGGER without a system call on the application's threads.
class trigger_file {
public:
   // A shared file is also polled, at each present, by a driver that must find it there.
   trigger_file(std::string path, bool shared);

   // Readable when take() is worth calling. Some file systems never say, so call it regularly too.
   int descriptor() const { return notifications.get(); }

   // Returns true once for each time the file is created.
   bool take();

private:
   bool was_created();
   bool remove();

   std::string path;
   bool shared;
   unique_fd notifications;
   uint64_t left_since_ns = 0;
};

} // namespace drvtrace
