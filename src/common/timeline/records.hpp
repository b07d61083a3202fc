// What the timeline's hooks append, and its sinks read.
#pragma once

#include "common/timeline/perfetto_format.hpp"
#include "common/timeline/wire.hpp"

#include <string>
#include <vector>

namespace drvtrace {

constexpr size_t max_text_bytes = 4096;

// A caller's string, cut to the limit between two characters.
inline std::string_view
bounded_text(const char *text)
{
   size_t size = text ? strlen(text) : 0;
   if (size > max_text_bytes) [[unlikely]] {
      size = max_text_bytes;
      while (size > max_text_bytes - 3 && (text[size] & 0xc0) == 0x80)
         size--;
   }
   return {text, size};
}

// An argument is kept as the render stage's extra_data field, which costs no more than a copy.
inline void
append_arg(byte_buffer &buffer, std::string_view name, std::string_view value)
{
   char *out = buffer.reserve(name.size() + value.size() + 3 * wire::max_field_head);
   out = wire::put_length(out, perfetto::render_stage::extra_data,
                          wire::string_size(name) + wire::string_size(value));
   out = wire::put_string(out, perfetto::extra_data::name, name);
   buffer.commit(wire::put_string(out, perfetto::extra_data::value, value));
}

struct queue_track {
   uint32_t index;
   std::string name;
};

// Part of a batch's text.
struct text_range {
   uint32_t offset = 0;
   uint32_t size = 0;
};

enum class span_state : uint8_t {
   open, // `end_ns` is the last time seen; the queue's next batch has the span again
   timed,
   untimed,
};

struct span {
   uint64_t begin_ns = 0;
   uint64_t end_ns = 0;
   uint64_t command_buffer = 0;
   uint64_t render_pass = 0;
   text_range name;
   text_range begin_args;
   text_range end_args; // or why it is untimed
   text_range file;
   text_range function;
   uint32_t line = 0;
   uint32_t color = 0;
   span_state state = span_state::open;
   bool carried = false; // it began in an earlier submission
};

// Orders spans by their start, with one that encloses another first.
template <typename Span>
bool
outer_first(const Span &a, const Span &b)
{
   return a.begin_ns != b.begin_ns ? a.begin_ns < b.begin_ns : a.end_ns > b.end_ns;
}

struct submission_info {
   const queue_track *queue = nullptr;
   uint64_t id = 0;     // from 1
   uint64_t window = 0; // see inbox
   uint64_t submit_ns = 0;
};

// One submission's spans, in the order that they began.
struct batch : submission_info {
   bool finished = true;
   bool knows_open_spans = false; // if not, those of the queue's previous batch stand
   bool continues = false;        // the previous batch was of the same submission
   std::vector<span> spans;
   byte_buffer text;

   std::string_view view(text_range range) const
   {
      return {text.view().data() + range.offset, range.size};
   }
   text_range add_text(std::string_view part)
   {
      const text_range range = {uint32_t(text.size()), uint32_t(part.size())};
      text.commit(wire::put_raw(text.reserve(part.size()), part));
      return range;
   }
   span &add_copy(const span &original, const batch &owner)
   {
      span copy = original;
      for (text_range *range :
           {&copy.name, &copy.begin_args, &copy.end_args, &copy.file, &copy.function})
         *range = add_text(owner.view(*range));
      return spans.emplace_back(copy);
   }
   // Becomes the open spans of `other`.
   void keep_open_spans(const batch &other)
   {
      clear();
      submission_info::operator=(other);
      for (const span &candidate : other.spans) {
         if (candidate.state == span_state::open)
            add_copy(candidate, other).carried = true;
      }
   }
   void clear()
   {
      spans.clear();
      text.clear();
   }
   size_t count_closed_spans() const
   {
      return spans.size() - std::ranges::count(spans, span_state::open, &span::state);
   }
   size_t bytes_used() const { return spans.size() * sizeof(span) + text.size(); }
   size_t bytes_held() const
   {
      return sizeof(batch) + spans.capacity() * sizeof(span) + text.capacity();
   }
};

enum class event_kind : uint8_t {
   cpu_slice,    // value: the submission that it sent, or 0
   frame,        // value: its number
   submit_frame, // the same, on a device whose submits are its frames
   counter,      // value: bytes
   dropped,      // value: how many
   note,
};

struct event {
   event_kind kind;
   uint32_t thread = 0;
   const char *name = nullptr; // lives as long as the timeline
   uint64_t begin_ns = 0;
   uint64_t end_ns = 0;
   uint64_t value = 0;
   uint64_t window = 0; // see inbox
};

struct timeline_info {
   std::string device_name;
   std::string driver_name;
   // Perfetto's ids hold across a whole system's trace, so ours start from a random one.
   uint64_t id_base;
};

// Where records go. Called on the session's thread; may throw.
class sink {
public:
   virtual ~sink() = default;
   virtual void add(const event &event) = 0;
   virtual void add(const batch &batch) = 0;
};

// Feeds a viewer or a service as the application runs. The session's thread calls the first two
// around each delivery.
class live_sink {
public:
   virtual ~live_sink() = default;
   virtual void before_delivery() = 0;
   virtual void after_delivery() {}
   // On the application's thread.
   virtual void end_frame() {}
};

} // namespace drvtrace
