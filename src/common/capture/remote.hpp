#pragma once

#include "common/capture/session.hpp"

#include <poll.h>

namespace drvtrace {

// The traced process's end of remote_protocol.hpp. Nothing here blocks.
class remote_server {
public:
   remote_server();

   bool listening() const { return bool(listener); }
   // Whether a client has had a capture accepted.
   bool has_captured() const { return captured; }
   bool has_clients() const { return !clients.empty(); }

   void add_descriptors(std::vector<pollfd> &descriptors) const;
   void serve(const std::vector<drvtrace_session *> &sessions);

private:
   struct client {
      unique_fd socket;
      uint64_t connected_ns;
      std::vector<std::shared_ptr<outcome>> outcomes;
   };

   // These return whether to keep the client.
   bool serve(client &peer, const std::vector<drvtrace_session *> &sessions);
   bool obey(client &peer, const std::vector<drvtrace_session *> &sessions);

   unique_fd listener;
   std::list<client> clients;
   bool captured = false;
};

} // namespace drvtrace
