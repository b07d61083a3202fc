// Offers the timeline to system-wide Perfetto, and follows the service's commands.
#pragma once

#include "common/timeline/inbox.hpp"
#include "common/timeline/traced_connection.hpp"

namespace drvtrace {

class traced_producer final : public live_sink {
public:
   // If a service is there, waits a moment to learn of sessions that are already running.
   traced_producer(const timeline_info &info, inbox &records);
   ~traced_producer() override;

   void before_delivery() override;
   void after_delivery() override;

private:
   class data_source;

   template <typename Function>
   void or_disconnect(Function &&function);
   void connect();
   void receive(int timeout_ms);
   void register_source();
   void obey(std::string_view command);
   void start(std::string_view request);
   bool commit();
   void send();

   const timeline_info &info;
   inbox &records;
   const std::string address;
   uint64_t next_attempt_ns = 0;

   std::unique_ptr<traced_connection> connection;
   uint64_t command_request = 0;
   uint64_t sync_request = 0;
   bool synced = false;
   bool stalled = false;
   uint16_t last_writer_id = 0;
   uint64_t flush_request = 0;
   std::map<uint64_t, std::unique_ptr<data_source>> sources; // by instance
};

} // namespace drvtrace
