// The protocol is that of Perfetto's wire_protocol.proto and shared_memory_abi.h.
#include "common/timeline/traced_connection.hpp"

#include "common/timeline/perfetto_format.hpp"
#include "common/timeline/protobuf.hpp"

#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace drvtrace {
namespace {

struct frame_field {
   enum : uint32_t {
      request_id = 2,
      bind = 3,
      bind_reply = 4,
      invoke = 5,
      invoke_reply = 6
   };
};
struct bind_field {
   enum : uint32_t {
      service_name = 1
   };
};
struct bind_reply_field {
   enum : uint32_t {
      success = 1,
      service_id = 2,
      methods = 3
   };
};
struct method_field {
   enum : uint32_t {
      id = 1,
      name = 2
   };
};
struct invoke_field {
   enum : uint32_t {
      service_id = 1,
      method_id = 2,
      arguments = 3,
      drop_reply = 4
   };
};
struct invoke_reply_field {
   enum : uint32_t {
      body = 3
   };
};

constexpr size_t max_frame_bytes = 128 << 10;
constexpr size_t max_outbound_bytes = 1 << 20;
constexpr size_t max_memory_bytes = 32 << 20;
constexpr size_t min_page_bytes = 4 << 10;
constexpr size_t max_page_bytes = 64 << 10;

constexpr size_t page_header_bytes = 8;
constexpr uint32_t page_free = 0;
constexpr uint32_t page_with_one_complete_chunk = 1 << 28 | 3;

struct chunk_header {
   uint32_t chunk_id;
   uint16_t writer_id;
   uint16_t packets; // a count, below the flags
};
constexpr uint16_t max_chunk_packets = 1023;
constexpr uint16_t first_packet_continued = 1 << 10;
constexpr uint16_t last_packet_continues = 1 << 11;
constexpr size_t max_fragment_head = 4;

} // namespace

std::unique_ptr<traced_connection>
traced_connection::open(const std::string &address)
{
   sockaddr_un name = {.sun_family = AF_UNIX};
   if (address.size() >= sizeof(name.sun_path))
      throw traced_error("its socket's name is too long");
   address.copy(name.sun_path, address.size());
   if (address.starts_with('@'))
      name.sun_path[0] = '\0';

   unique_fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
   if (!socket || connect(socket.get(), reinterpret_cast<sockaddr *>(&name),
                          offsetof(sockaddr_un, sun_path) + address.size()) != 0)
      return nullptr;
   return std::make_unique<traced_connection>(std::move(socket));
}

traced_connection::traced_connection(unique_fd connected) : socket(std::move(connected))
{
   std::string bind;
   protozero::pbf_writer(bind).add_string(bind_field::service_name, "ProducerPort");
   send_frame(frame_field::bind, bind);
}

traced_connection::~traced_connection()
{
   if (memory)
      munmap(memory, memory_bytes);
}

void
traced_connection::send_frame(uint32_t field, std::string_view payload)
{
   std::string frame;
   protozero::pbf_writer message(frame);
   message.add_uint64(frame_field::request_id, ++last_request);
   protobuf::add_bytes(message, field, payload);
   outbound.append(bytes_of(uint32_t(frame.size()))).append(frame);
   flush();
}

void
traced_connection::flush()
{
   if (outbound.empty())
      return;
   const ssize_t sent = send(socket.get(), outbound.data(), outbound.size(), MSG_NOSIGNAL);
   if (sent < 0 && errno != EAGAIN && errno != EINTR)
      throw traced_ended();
   outbound.erase(0, std::max<ssize_t>(sent, 0));
   if (outbound.size() > max_outbound_bytes)
      throw traced_error("it has stopped reading");
}

uint64_t
traced_connection::call(std::string_view method, std::string_view arguments, bool wants_reply)
{
   const auto found = methods.find(method);
   if (found == methods.end())
      throw traced_error("it lacks the method " + std::string(method));
   std::string invoke;
   protozero::pbf_writer message(invoke);
   message.add_uint32(invoke_field::service_id, service_id);
   message.add_uint32(invoke_field::method_id, found->second);
   protobuf::add_bytes(message, invoke_field::arguments, arguments);
   message.add_bool(invoke_field::drop_reply, !wants_reply);
   send_frame(frame_field::invoke, invoke);
   return last_request;
}

bool
traced_connection::read_more(int timeout_ms)
{
   pollfd readable = {socket.get(), POLLIN};
   if (poll(&readable, 1, timeout_ms) <= 0)
      return false;

   char bytes[4096];
   alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
   iovec into = {bytes, sizeof(bytes)};
   // Room for exactly one descriptor, so that the kernel closes any others.
   msghdr message = {.msg_iov = &into,
                     .msg_iovlen = 1,
                     .msg_control = control,
                     .msg_controllen = CMSG_LEN(sizeof(int))};
   const ssize_t size = recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);
   if (size < 0 && (errno == EAGAIN || errno == EINTR))
      return false;
   if (size <= 0)
      throw traced_ended();
   if (const cmsghdr *extra = CMSG_FIRSTHDR(&message); extra && extra->cmsg_type == SCM_RIGHTS) {
      int descriptor;
      memcpy(&descriptor, CMSG_DATA(extra), sizeof(descriptor));
      memory_fd = unique_fd(descriptor);
   }
   inbound.append(bytes, size);
   return true;
}

traced_connection::reply
traced_connection::read_frame(std::string_view frame)
{
   using namespace protobuf;
   const uint64_t request = find_number(frame, frame_field::request_id);
   if (request == binding) {
      const std::string_view bound = find_bytes(frame, frame_field::bind_reply);
      if (!find_number(bound, bind_reply_field::success))
         throw traced_error("its socket is not the one for producers");
      service_id = find_number(bound, bind_reply_field::service_id);
      methods.clear();
      for_each_bytes(bound, bind_reply_field::methods, [&](std::string_view method) {
         methods.emplace(find_bytes(method, method_field::name),
                         find_number(method, method_field::id));
      });
   }
   return {request, std::string(find_bytes(find_bytes(frame, frame_field::invoke_reply),
                                           invoke_reply_field::body))};
}

std::optional<traced_connection::reply>
traced_connection::receive(int timeout_ms)
{
   flush();
   do {
      uint32_t size = 0;
      inbound.copy(reinterpret_cast<char *>(&size), sizeof(size));
      if (size > max_frame_bytes)
         throw traced_error("it sent a message that is too long");
      if (inbound.size() >= sizeof(size) + size) {
         reply result = read_frame(std::string_view(inbound).substr(sizeof(size), size));
         inbound.erase(0, sizeof(size) + size);
         return result;
      }
   } while (read_more(std::exchange(timeout_ms, 0)));
   return {};
}

void
traced_connection::map_memory(size_t page_size)
{
   const unique_fd fd = std::move(memory_fd);
   struct stat info;
   const int seals = fcntl(fd.get(), F_GET_SEALS);
   // Memory that could shrink would let the service crash the application.
   if (memory || seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd.get(), &info) != 0 ||
       page_size < min_page_bytes || page_size > max_page_bytes || page_size % min_page_bytes ||
       uint64_t(info.st_size) < page_size || uint64_t(info.st_size) > max_memory_bytes)
      throw traced_error("it offered no usable shared memory");
   void *mapped = mmap(nullptr, info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
   if (mapped == MAP_FAILED)
      throw traced_error("its shared memory cannot be mapped");
   memory = static_cast<char *>(mapped);
   memory_bytes = info.st_size;
   page_bytes = page_size;
}

size_t
traced_connection::chunk_bytes() const
{
   return memory ? page_bytes - page_header_bytes : 0;
}

std::optional<uint32_t>
traced_connection::place_chunk(std::string_view chunk)
{
   const size_t pages = memory_bytes / page_bytes;
   for (size_t tried = 0; tried < pages; tried++) {
      const uint32_t index = std::exchange(next_page, (next_page + 1) % pages);
      char *const page = memory + index * page_bytes;
      const std::atomic_ref state(*reinterpret_cast<uint32_t *>(page));
      if (state.load(std::memory_order_acquire) == page_free) {
         chunk.copy(page + page_header_bytes, chunk_bytes());
         state.store(page_with_one_complete_chunk, std::memory_order_release);
         return index;
      }
   }
   return {};
}

void
chunk_writer::add(std::string_view packets)
{
   std::string chunk;
   uint16_t count = 0, flags = 0;
   const auto complete = [&](bool continues) {
      const chunk_header header = {
         next_chunk_id++, writer_id,
         uint16_t(count | flags | (continues ? last_packet_continues : 0))};
      chunks.push_back(std::string(bytes_of(header)).append(chunk));
      chunk.clear();
      count = 0;
      flags = continues ? first_packet_continued : 0;
   };

   const size_t capacity = chunk_bytes - sizeof(chunk_header) - max_fragment_head;
   protobuf::for_each_bytes(packets, perfetto::trace::packet, [&](std::string_view packet) {
      if (count == max_chunk_packets || chunk.size() >= capacity)
         complete(false);
      while (!packet.empty()) {
         const std::string_view fragment = packet.substr(0, capacity - chunk.size());
         protozero::add_varint_to_buffer(&chunk, fragment.size());
         chunk.append(fragment);
         count++;
         packet.remove_prefix(fragment.size());
         if (!packet.empty())
            complete(true);
      }
   });
   if (count)
      complete(false);
}

} // namespace drvtrace
