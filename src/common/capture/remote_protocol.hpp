// What `drvtrace capture` and a traced process say to each other. The socket is abstract, so
// nothing is left behind, and keeps message bounds. Each side checks that the other is the same
// user.
//
// A message is a word, then optionally a space and an argument. The client sends one of
//    capture [FRAMES]      config JSON      cancel
// and the process answers with any number of
//    saved PATH            error TEXT
// and then `done`. Hanging up before that cancels the capture.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace drvtrace::remote {

// Followed by the process id, a dot and a number, since a driver and the layer each have a socket.
constexpr std::string_view name_prefix = "drvtrace.";
constexpr size_t max_message_bytes = 64 << 10;

struct address {
   explicit address(std::string_view name)
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(value.sun_path + 1, sizeof(value.sun_path) - 1))
   {
   }
   const sockaddr *get() const { return reinterpret_cast<const sockaddr *>(&value); }

   sockaddr_un value = {.sun_family = AF_UNIX};
   socklen_t size;
};

struct message {
   explicit message(std::string_view text)
      : word(text.substr(0, text.find(' '))),
        argument(text.substr(std::min(word.size() + 1, text.size())))
   {
   }

   std::string word;
   std::string argument;
};

// Never blocks.
inline bool
send_message(int socket, std::string_view text)
{
   return send(socket, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

// The word is empty once the other side has hung up.
inline message
receive_message(int socket)
{
   std::string text(max_message_bytes, '\0');
   text.resize(std::max<ssize_t>(recv(socket, text.data(), text.size(), MSG_DONTWAIT), 0));
   return message(text);
}

// The process at the other end, or 0 if it is another user's.
inline pid_t
peer_of_same_user(int socket)
{
   ucred peer;
   socklen_t size = sizeof(peer);
   const bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
   return known && peer.uid == geteuid() ? peer.pid : 0;
}

} // namespace drvtrace::remote
