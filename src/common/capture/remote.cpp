#include "common/capture/remote.hpp"

#include "common/capture/remote_protocol.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"

#include <cstring>

namespace drvtrace {
namespace {

constexpr size_t max_clients = 16;
constexpr unsigned max_copies_in_process = 16;
constexpr uint64_t silence_ns = 5 * ns_per_s;

bool
is_readable(int socket)
{
   pollfd descriptor = {socket, POLLIN};
   return poll(&descriptor, 1, 0) > 0;
}

request
parse_request(const remote::message &message)
{
   if (message.word == "config" && !message.argument.empty())
      return {.config = message.argument};
   const auto frames = message.argument.empty() ? 0 : parse_count(message.argument);
   if (message.word != "capture" || !frames || *frames > max_capture_frames)
      throw std::runtime_error("that is not a request; use the matching drvtrace command");
   return {.frames = uint32_t(*frames), .impatient = true};
}

} // namespace

remote_server::remote_server()
   : listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))
{
   for (unsigned copy = 0; listener && copy < max_copies_in_process; copy++) {
      const remote::address address(std::string(remote::name_prefix) + std::to_string(getpid()) +
                                    '.' + std::to_string(copy));
      if (bind(listener.get(), address.get(), address.size) == 0 &&
          listen(listener.get(), max_clients) == 0)
         return;
   }
   log_error_once("`drvtrace capture` cannot reach this process: %s; use MESA_VK_TRACE_TRIGGER",
                  strerror(errno));
   listener = unique_fd();
}

void
remote_server::add_descriptors(std::vector<pollfd> &descriptors) const
{
   descriptors.push_back({listener.get(), POLLIN});
   for (const client &peer : clients)
      descriptors.push_back({peer.socket.get(), POLLIN});
}

void
remote_server::serve(const std::vector<drvtrace_session *> &sessions)
{
   unique_fd socket(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
   if (socket && remote::peer_of_same_user(socket.get())) {
      // Silent clients cannot keep a real one out.
      if (clients.size() == max_clients)
         clients.remove_if([](const client &peer) { return peer.outcomes.empty(); });
      if (clients.size() < max_clients)
         clients.push_back({std::move(socket), now_ns()});
   }
   clients.remove_if([&](client &peer) { return !serve(peer, sessions); });
}

bool
remote_server::obey(client &peer, const std::vector<drvtrace_session *> &sessions)
{
   const remote::message message = remote::receive_message(peer.socket.get());
   for (drvtrace_session *session : sessions) {
      try {
         if (message.word == "cancel")
            session->finish(nullptr, true);
         else if (session->options.modes)
            peer.outcomes.push_back(session->request(parse_request(message)));
      } catch (const std::runtime_error &error) {
         remote::send_message(peer.socket.get(), std::string("error ") + error.what());
      }
   }
   if (peer.outcomes.empty())
      remote::send_message(peer.socket.get(), "done");
   captured |= !peer.outcomes.empty();
   return !peer.outcomes.empty();
}

bool
remote_server::serve(client &peer, const std::vector<drvtrace_session *> &sessions)
{
   const bool spoke = is_readable(peer.socket.get());
   if (peer.outcomes.empty())
      return spoke ? obey(peer, sessions) : now_ns() < peer.connected_ns + silence_ns;

   if (spoke) {
      for (drvtrace_session *session : sessions) {
         for (const auto &outcome : peer.outcomes)
            session->finish(nullptr, true, outcome.get());
      }
      return false;
   }

   if (!std::ranges::all_of(peer.outcomes, [](auto &outcome) { return outcome->read().done; }))
      return true;
   for (const auto &outcome : peer.outcomes) {
      const outcome::summary summary = outcome->read();
      for (const std::string &path : summary.paths)
         remote::send_message(peer.socket.get(), "saved " + path);
      for (const std::string &error : summary.errors)
         remote::send_message(peer.socket.get(), "error " + error);
   }
   remote::send_message(peer.socket.get(), "done");
   return false;
}

} // namespace drvtrace
