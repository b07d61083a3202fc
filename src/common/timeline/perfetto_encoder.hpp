// Turns records into one sequence of Perfetto packets, for a file or for the system's service.
#pragma once

#include "common/timeline/records.hpp"

#include <deque>
#include <protozero/pbf_writer.hpp>
#include <set>
#include <span>
#include <tsl/robin_map.h>

namespace drvtrace {

class perfetto_encoder : public sink {
public:
   enum class destination {
      file,
      service
   };
   perfetto_encoder(const timeline_info &info, destination kind) : info(info), kind(kind) {}

   void add(const event &event) override;
   void add(const batch &batch) override;
   // Ends the spans that are still open, and marks the submissions that were never retired.
   void finish(std::span<const submission_info> unretired);

   // Passes what has been encoded to `write`.
   void flush();
   // Makes the packets from here on readable without the earlier ones.
   void clear_state();

   // Whether there has been anything more than CPU slices, counters and notes.
   bool saw_work() const { return worked; }
   // What is missing, such as "3 dropped, 1 untimed", or nothing.
   std::string describe_gaps() const;

protected:
   // Gets whole packets, framed as in a file.
   virtual void write(std::string_view packets) = 0;

private:
   using message = protozero::pbf_writer;

   static constexpr size_t flush_bytes = 128 << 10;
   static constexpr uint32_t file_sequence_id = 1;
   static constexpr uint64_t context_iid = 1;

   struct queue_state {
      bool described = false;
      bool failed = false;
      batch open_spans;
      // The last work that finished.
      uint64_t last_id = 0;
      uint64_t last_end_ns = 0;
      std::string last_name;
   };
   struct remark {
      std::string_view name;
      uint64_t time_ns;
      std::string_view reason;
      uint64_t count = 0;
      const submission_info *submission = nullptr;
      std::string_view span_name = {};
   };

   template <typename Fill>
   void add_packet(uint32_t field, uint64_t time_ns, Fill &&fill);
   template <typename Fill>
   void add_track_event(uint64_t track, perfetto::event_type type, uint64_t time_ns, Fill &&fill);
   template <typename Fill>
   uint64_t track(uint64_t key, Fill &&describe);

   void begin_sequence();
   uint64_t named_track(std::string_view name, bool is_counter = false);
   uint64_t thread_track(uint32_t thread);
   void add_specification(uint64_t iid, std::string_view name, std::string_view description);
   uint64_t stage_iid(std::string_view name);
   queue_state &state_of(const queue_track &queue);

   void add_slice(const event &event);
   void add_remark(const remark &remark);
   void add_span(const batch &batch, const span &span, uint64_t event_id);
   void add_unfinished(const submission_info &submission, std::string_view reason);

   const timeline_info &info;
   const destination kind;
   byte_buffer output;
   std::string scratch;
   byte_buffer more_args;

   bool sequence_begun = false;
   bool first_packet = true;
   std::set<uint64_t> tracks;
   tsl::robin_map<std::string_view, uint64_t> stages;
   std::deque<std::string> stage_names;
   size_t stage_bytes = 0;

   std::deque<queue_state> queues;
   std::set<const char *> notes;
   uint64_t last_event_id = 0;
   bool worked = false;
   uint64_t dropped = 0, untimed = 0, unfinished = 0;
};

} // namespace drvtrace
