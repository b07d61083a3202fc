// The messages are those of Perfetto's producer_port.proto.
#include "common/timeline/traced_producer.hpp"

#include "common/timeline/perfetto_encoder.hpp"
#include "common/timeline/protobuf.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"
#include "util/settings.hpp"

#include <thread>

namespace drvtrace {
namespace {

using namespace protobuf;
using message = protozero::pbf_writer;

struct initialize_field {
   enum : uint32_t {
      page_bytes = 1,
      memory_bytes = 2,
      producer_name = 3
   };
};
struct descriptor_field {
   enum : uint32_t {
      name = 1,
      notifies_on_stop = 2,
      handles_state_clear = 4
   };
};
struct command_field {
   enum : uint32_t {
      start = 1,
      stop = 2,
      set_up_tracing = 3,
      flush = 5,
      clear_state = 7
   };
};
struct commit_field {
   enum : uint32_t {
      chunks = 1,
      flush_request = 3
   };
};
struct chunk_field {
   enum : uint32_t {
      page = 1,
      chunk = 2,
      target_buffer = 3
   };
};
// Of the messages that have little else.
constexpr uint32_t descriptor_field_of_request = 1;
constexpr uint32_t instance_field = 1;
constexpr uint32_t config_field = 2;
constexpr uint32_t writer_field = 1;
constexpr uint32_t target_buffer_field = 2;
constexpr uint32_t page_kib_field = 1;
constexpr uint32_t flush_request_field = 2;

constexpr uint32_t wanted_page_bytes = 32 << 10;
constexpr uint32_t wanted_memory_bytes = 4 << 20;
constexpr size_t max_unsent_bytes = 16 << 20;
constexpr size_t max_commit_chunks = 1024;
constexpr size_t max_sources = 16;
constexpr uint16_t max_writer_id = 1023;
constexpr unsigned max_replies_in_a_tick = 256;

constexpr uint64_t retry_ns = ns_per_s;
constexpr uint64_t handshake_ns = 200 * ns_per_ms;
constexpr uint64_t stall_ns = 100 * ns_per_ms;
constexpr uint64_t gpu_patience_ns = ns_per_s; // the service allows five

std::string
service_address()
{
   if (const std::string name = env_text("PERFETTO_PRODUCER_SOCK_NAME"); !name.empty())
      return name.starts_with('@') ? name : env_path("PERFETTO_PRODUCER_SOCK_NAME");
   return access("/run/perfetto", X_OK) == 0 ? "/run/perfetto/traced-producer.sock"
                                             : "/tmp/perfetto-producer";
}

std::string
with_number(uint32_t field, uint64_t value)
{
   std::string encoded;
   message(encoded).add_uint64(field, value);
   return encoded;
}

} // namespace

// Our part in one of the service's sessions.
class traced_producer::data_source final : public perfetto_encoder {
public:
   data_source(traced_producer &producer, uint16_t writer_id, uint32_t target_buffer)
      : perfetto_encoder(producer.info, destination::service), records(producer.records),
        writer(writer_id, producer.connection->chunk_bytes()), target_buffer(target_buffer)
   {
      records.listen(*this);
   }
   ~data_source() override { records.remove(*this); }

   bool has_unreported_loss() const { return lost_spans; }
   // Says what a full buffer has cost, once there is room.
   void report_loss()
   {
      if (lost_spans && writer.chunks.empty()) {
         add(event{.kind = event_kind::dropped,
                   .name = "the Perfetto service did not keep up",
                   .end_ns = now_ns(),
                   .value = std::exchange(lost_spans, 0)});
      }
   }

   inbox &records;
   chunk_writer writer;
   const uint32_t target_buffer;
   uint64_t stop_by_ns = 0; // once told to stop
   bool finished = false;

private:
   void write(std::string_view packets) override
   {
      if (writer.chunks.size() * writer.chunk_bytes < max_unsent_bytes) {
         writer.add(packets);
         return;
      }
      for_each_bytes(packets, perfetto::trace::packet, [&](std::string_view packet) {
         lost_spans += !find_bytes(packet, perfetto::packet::render_stage).empty();
      });
      clear_state();
   }

   uint64_t lost_spans = 0;
};

traced_producer::traced_producer(const timeline_info &info, inbox &records)
   : info(info), records(records), address(service_address())
{
   or_disconnect([&] {
      connect();
      const uint64_t deadline_ns = now_ns() + handshake_ns;
      while (connection && !synced && now_ns() < deadline_ns)
         receive(10);
   });
}

traced_producer::~traced_producer()
{
   guarded([&] {
      for (const auto &[instance, source] : sources)
         source->finish(records.deliver(source.get()));
      or_disconnect([&] { commit(); });
   });
}

template <typename Function>
void
traced_producer::or_disconnect(Function &&function)
{
   const auto disconnect = [&](const char *cause, bool ended = false) {
      // A service that ends between sessions has cost nothing.
      if (!sources.empty() || !ended) {
         log_error_once("not tracing to Perfetto's service at '%s', as %s; restart it, or check "
                        "PERFETTO_PRODUCER_SOCK_NAME",
                        address.c_str(), cause);
      }
      sources.clear();
      connection.reset();
   };
   try {
      function();
   } catch (const traced_ended &error) {
      disconnect(error.what(), true);
   } catch (const traced_error &error) {
      disconnect(error.what());
   } catch (const protozero::exception &) {
      disconnect("it sent a malformed message");
   }
}

void
traced_producer::connect()
{
   next_attempt_ns = now_ns() + retry_ns;
   synced = stalled = false;
   command_request = sync_request = flush_request = 0;
   connection = traced_connection::open(address);
}

void
traced_producer::register_source()
{
   std::string initialize, registration;
   message about(initialize);
   about.add_uint32(initialize_field::page_bytes, wanted_page_bytes);
   about.add_uint32(initialize_field::memory_bytes, wanted_memory_bytes);
   about.add_string(initialize_field::producer_name, process_name());
   connection->call("InitializeConnection", initialize);
   command_request = connection->call("GetAsyncCommand", {}, true);
   {
      message request(registration), descriptor(request, descriptor_field_of_request);
      descriptor.add_string(descriptor_field::name,
                            "gpu.renderstages" +
                               (info.driver_name.empty() ? "" : '.' + info.driver_name));
      descriptor.add_bool(descriptor_field::notifies_on_stop, true);
      descriptor.add_bool(descriptor_field::handles_state_clear, true);
   }
   connection->call("RegisterDataSource", registration);
   sync_request = connection->call("Sync", {}, true);
}

void
traced_producer::receive(int timeout_ms)
{
   for (unsigned i = 0; i < max_replies_in_a_tick; i++) {
      const auto reply = connection->receive(i ? 0 : timeout_ms);
      if (!reply)
         return;
      if (reply->request == traced_connection::binding)
         register_source();
      else if (reply->request == command_request)
         obey(reply->body);
      else if (reply->request == sync_request)
         synced = true;
   }
}

void
traced_producer::start(std::string_view request)
{
   const uint64_t instance = find_number(request, instance_field);
   if (!connection->chunk_bytes() || sources.size() == max_sources || sources.contains(instance))
      throw traced_error("it started a session that cannot be served");
   const uint32_t buffer = find_number(find_bytes(request, config_field), target_buffer_field);
   const auto is_taken = [&](const auto &entry) {
      return entry.second->writer.writer_id == last_writer_id;
   };
   do {
      last_writer_id = last_writer_id % max_writer_id + 1;
   } while (std::ranges::any_of(sources, is_taken));
   connection->call("RegisterTraceWriter", with_number(writer_field, last_writer_id) +
                                              with_number(target_buffer_field, buffer));
   sources.emplace(instance, std::make_unique<data_source>(*this, last_writer_id, buffer));
}

void
traced_producer::obey(std::string_view command)
{
   for_each_bytes(command, command_field::set_up_tracing, [&](std::string_view request) {
      connection->map_memory(size_t(find_number(request, page_kib_field)) << 10);
   });
   for_each_bytes(command, command_field::start, [&](std::string_view request) { start(request); });
   for_each_bytes(command, command_field::stop, [&](std::string_view request) {
      const uint64_t instance = find_number(request, instance_field);
      if (const auto found = sources.find(instance); found != sources.end()) {
         records.stop_listening(*found->second);
         found->second->stop_by_ns = now_ns() + gpu_patience_ns;
      } else {
         connection->call("NotifyDataSourceStopped", with_number(instance_field, instance));
      }
   });
   // Answering a flush answers the earlier ones too.
   for_each_bytes(command, command_field::flush, [&](std::string_view request) {
      flush_request = find_number(request, flush_request_field);
   });
   // Clearing another session's state as well costs only a few names.
   for_each_bytes(command, command_field::clear_state, [&](std::string_view) {
      for (const auto &[instance, source] : sources)
         source->clear_state();
   });
}

// Hands the service every chunk that it makes room for. Returns whether that was all.
bool
traced_producer::commit()
{
   for (uint64_t progress_ns = now_ns();;) {
      std::string request;
      size_t placed = 0;
      bool all = true;
      for (const auto &[instance, source] : sources) {
         std::deque<std::string> &chunks = source->writer.chunks;
         for (; !chunks.empty() && placed < max_commit_chunks; chunks.pop_front(), placed++) {
            const std::optional<uint32_t> page = connection->place_chunk(chunks.front());
            if (!page)
               break;
            message commit(request), chunk(commit, commit_field::chunks);
            chunk.add_uint32(chunk_field::page, *page);
            chunk.add_uint32(chunk_field::chunk, 0);
            chunk.add_uint32(chunk_field::target_buffer, source->target_buffer);
         }
         all &= chunks.empty();
      }
      if (placed) {
         connection->call("CommitData", request);
         progress_ns = now_ns();
         stalled = false;
      }
      stalled |= now_ns() > progress_ns + stall_ns;
      if (all || stalled)
         return all;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
   }
}

void
traced_producer::send()
{
   for (const auto &[instance, source] : sources) {
      source->report_loss();
      if (source->stop_by_ns && !source->finished &&
          (!records.awaits_work(*source) || now_ns() > source->stop_by_ns)) {
         source->finish(records.deliver(source.get()));
         records.remove(*source);
         source->finished = true;
      }
      source->flush();
   }
   if (!commit())
      return;

   if (flush_request)
      connection->call("CommitData",
                       with_number(commit_field::flush_request, std::exchange(flush_request, 0)));
   std::erase_if(sources, [&](const auto &entry) {
      const auto &[instance, source] = entry;
      if (!source->finished || source->has_unreported_loss())
         return false;
      connection->call("UnregisterTraceWriter",
                       with_number(writer_field, source->writer.writer_id));
      connection->call("NotifyDataSourceStopped", with_number(instance_field, instance));
      return true;
   });
}

void
traced_producer::before_delivery()
{
   or_disconnect([&] {
      if (!connection && now_ns() >= next_attempt_ns)
         connect();
      if (connection)
         receive(0);
   });
}

void
traced_producer::after_delivery()
{
   if (connection)
      or_disconnect([&] { send(); });
}

} // namespace drvtrace
