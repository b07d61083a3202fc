// What a Perfetto service sends to its producer.
#include "common/timeline/traced_connection.hpp"

#include <sys/socket.h>

extern "C" int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
   using namespace drvtrace;

   int ends[2];
   if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
      return 0;
   const unique_fd service(ends[0]);
   try {
      traced_connection connection{unique_fd(ends[1])};
      send(service.get(), data, size, MSG_NOSIGNAL);
      while (connection.receive())
         connection.call("CommitData", {});
   } catch (const std::exception &) {
      // Refusing is right; the sanitizers watch for anything else.
   }
   return 0;
}
