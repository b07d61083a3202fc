// The transport to Perfetto's system service, traced: its socket and its shared memory. Nothing
// here blocks for longer than the caller allows.
#pragma once

#include "util/file.hpp"

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>

namespace drvtrace {

// The service has gone, or has broken the protocol. The connection is of no further use.
struct traced_error : std::runtime_error {
   using std::runtime_error::runtime_error;
};

struct traced_ended : traced_error {
   traced_ended() : traced_error("it has stopped") {}
};

class traced_connection {
public:
   // Returns null if no service is listening. `address` is a path, or @name for an abstract socket.
   static std::unique_ptr<traced_connection> open(const std::string &address);
   explicit traced_connection(unique_fd socket);
   ~traced_connection();

   struct reply {
      uint64_t request; // as `call` returned it, or `binding`
      std::string body;
   };
   // The request whose reply says that methods can be called.
   static constexpr uint64_t binding = 1;

   uint64_t call(std::string_view method, std::string_view arguments, bool wants_reply = false);
   // Sends what is waiting, and returns the next reply if one comes in time.
   std::optional<reply> receive(int timeout_ms = 0);

   // Maps the memory that came with the latest reply.
   void map_memory(size_t page_bytes);
   // 0 until the memory is mapped.
   size_t chunk_bytes() const;
   // Copies a chunk to a page, whose index it returns, unless none is free.
   std::optional<uint32_t> place_chunk(std::string_view chunk);

private:
   void send_frame(uint32_t field, std::string_view payload);
   void flush();
   bool read_more(int timeout_ms);
   reply read_frame(std::string_view frame);

   unique_fd socket;
   std::string inbound;
   std::string outbound;
   uint64_t last_request = 0;
   uint32_t service_id = 0;
   std::map<std::string, uint32_t, std::less<>> methods;

   unique_fd memory_fd;
   char *memory = nullptr;
   size_t memory_bytes = 0;
   size_t page_bytes = 0;
   uint32_t next_page = 0;
};

// Cuts one writer's packets into the service's chunks.
class chunk_writer {
public:
   chunk_writer(uint16_t writer_id, size_t chunk_bytes)
      : writer_id(writer_id), chunk_bytes(chunk_bytes)
   {
   }

   // `packets` are framed as in a file.
   void add(std::string_view packets);

   const uint16_t writer_id;
   const size_t chunk_bytes;
   std::deque<std::string> chunks; // complete, for the caller to take

private:
   uint32_t next_chunk_id = 0;
};

} // namespace drvtrace
