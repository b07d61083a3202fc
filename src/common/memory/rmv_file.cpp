#include "common/memory/rmv_file.hpp"

#include <tuple>

namespace drvtrace::memory {
namespace {

using rmv::chunk_header;
using rmv::chunk_type;

// A fatal signal cuts a write only where one page of the file ends.
constexpr uint64_t file_page = 4096;

chunk_header
header_of(chunk_type type, uint64_t size)
{
   const bool stream = type == chunk_type::stream;
   return {.type = type, .minor = int16_t(stream ? 8 : 0), .major = stream, .size = int32_t(size)};
}

template <typename Chunk>
void
add_chunk(std::string &bytes, chunk_type type, const Chunk &chunk, std::string_view tail = {})
{
   bytes += bytes_of(header_of(type, sizeof(chunk_header) + sizeof(chunk) + tail.size()));
   bytes += bytes_of(chunk);
   bytes += tail;
}

// The header of a padding chunk that also reads as two tokens with no effect: an empty time delta,
// and binary user data that covers the rest. So one write makes a stream grow over it.
std::string
padding_header(uint64_t size)
{
   using rmv::userdata;
   static_assert(uint8_t(chunk_type::padding) == rmv::time_delta::type);
   constexpr unsigned covered = sizeof(chunk_header) - rmv::time_delta::bytes - userdata::bytes;
   constexpr auto token = rmv::blank<userdata>()
                             .set(userdata::kind, userdata::binary)
                             .set(userdata::payload_size, covered);
   std::string bytes(bytes_of(header_of(chunk_type::padding, size)));
   return bytes.replace(rmv::time_delta::bytes, userdata::bytes, bytes_of(token), 0,
                        userdata::bytes);
}

// Empty time deltas, so that the size of a chunk that follows `offset` lies within a page.
std::string
filler_at(uint64_t offset)
{
   const uint64_t room = file_page - (offset + offsetof(chunk_header, size)) % file_page;
   return std::string(room < sizeof(chunk_header::size) ? room : 0, rmv::time_delta::type);
}

// What follows the stream.
std::string
tail_of(const history_view &view)
{
   std::string bytes = padding_header(sizeof(chunk_header));
   for (const snapshot &each : view.snapshots) {
      const rmv::snapshot_chunk chunk = {each.time * rmv::ticks_per_unit,
                                         int32_t(each.name.size())};
      add_chunk(bytes, chunk_type::snapshot, chunk, each.name);
   }
   return bytes;
}

std::string
opening_tokens(uint64_t start_time)
{
   using rmv::timestamp, rmv::userdata;
   const auto start = rmv::blank<timestamp>()
                         .set(timestamp::units, start_time)
                         .set(timestamp::hertz, ticks_per_second);
   // Until a heap has been marked as implicit, the viewer takes each empty one for a buffer.
   struct [[gnu::packed]] {
      uint32_t id = UINT32_MAX;
      uint64_t delay = 0;
      uint8_t kind = userdata::implicit_heap;
   } const nobody;
   const auto mark = rmv::blank<userdata>()
                        .set(userdata::kind, userdata::delayed_implicit)
                        .set(userdata::payload_size, sizeof(nobody));
   return std::string(bytes_of(start), 0, timestamp::bytes)
      .append(bytes_of(mark), 0, userdata::bytes)
      .append(bytes_of(nobody));
}

uint64_t
token_bytes(const history_view &view)
{
   uint64_t total = 0;
   for (const piece &each : view.pieces)
      total += each.size;
   return total;
}

uint64_t
whole_pages(uint64_t size)
{
   return (size + file_page - 1) & -file_page;
}

} // namespace

std::string
device_chunks(const drvtrace_memory_params &params)
{
   rmv::adapter_chunk adapter = {
      .family = params.amd_family_id < rmv::oldest_family ? UINT32_MAX : params.amd_family_id,
      .revision = params.revision_id,
      .device = params.device_id,
      .min_engine_mhz = params.min_engine_mhz,
      .max_engine_mhz = params.max_engine_mhz,
      .memory_type = params.memory_type,
      .memory_ops_per_clock = params.memory_ops_per_clock,
      .memory_bus_bits = params.memory_bus_bits,
      .memory_mb_per_s = params.memory_mb_per_s,
      .min_memory_mhz = params.min_memory_mhz,
      .max_memory_mhz = params.max_memory_mhz,
   };
   std::string_view(params.device_name ? params.device_name : "Unknown GPU")
      .copy(adapter.name, sizeof(adapter.name) - 1);

   std::string bytes;
   add_chunk(bytes, chunk_type::adapter, adapter);
   for (int32_t heap = 0; heap < DRVTRACE_HEAP_NONE; heap++) {
      const uint64_t base = heap == DRVTRACE_HEAP_INVISIBLE
                               ? params.heap_sizes[DRVTRACE_HEAP_LOCAL] & -rmv::page_size
                               : 0;
      add_chunk(bytes, chunk_type::segment,
                rmv::segment_chunk{base, params.heap_sizes[heap], heap, heap});
   }
   return bytes;
}

rmv_writer::rmv_writer(std::string device_chunks, std::function<void()> breathe)
   : device(std::move(device_chunks)), breathe(std::move(breathe))
{
}

// Returns the offset after them.
uint64_t
rmv_writer::write_tokens(output_file &file, uint64_t offset, const history_view &view,
                         uint64_t skip)
{
   for (const piece &each : view.pieces) {
      const size_t skipped = std::min<uint64_t>(skip, each.size);
      skip -= skipped;
      if (skipped < each.size) {
         file.write_at(offset, {each.bytes.get() + skipped, each.size - skipped});
         offset += each.size - skipped;
         breathe();
      }
   }
   const std::string filler = filler_at(offset);
   file.write_at(offset, filler);
   return offset + filler.size();
}

void
rmv_writer::set_size(output_file &file, uint64_t chunk, uint64_t end)
{
   file.write_at(chunk + offsetof(chunk_header, size), bytes_of(int32_t(end - chunk)));
}

void
rmv_writer::write(output_file &file, const history_view &view, time_t created)
{
   tm date = {};
   localtime_r(&created, &date);
   const rmv::file_header header = {
      .second = date.tm_sec,
      .minute = date.tm_min,
      .hour = date.tm_hour,
      .day = date.tm_mday,
      .month = date.tm_mon,
      .year = date.tm_year,
      .weekday = date.tm_wday,
      .day_of_year = date.tm_yday,
      .daylight_saving = date.tm_isdst,
   };
   std::string bytes = std::string(bytes_of(header)) + device;
   stream_start = bytes.size();
   add_chunk(bytes, chunk_type::stream, rmv::stream_chunk{uint64_t(getpid())},
             opening_tokens(view.start_time));
   file.append(bytes);

   generation = view.first_generation;
   tokens_written = token_bytes(view);
   stream_end = write_tokens(file, file.size(), view, 0);
   set_size(file, stream_start, stream_end);

   bytes = tail_of(view);
   content_end = stream_end + bytes.size();
   bytes += padding_header(whole_pages(content_end + sizeof(chunk_header)) - content_end);
   bytes.resize(whole_pages(content_end + sizeof(chunk_header)) - stream_end);
   file.append(bytes);
}

// Each new page is a chunk of its own, so that any number of them makes a valid file.
void
rmv_writer::add_room(output_file &file, uint64_t end)
{
   std::string page = padding_header(file_page), pages;
   page.resize(file_page);
   while (file.size() < end) {
      const uint64_t size = std::min(end - file.size(), 64 * file_page);
      while (pages.size() < size)
         pages += page;
      file.append(std::string_view(pages).substr(0, size));
      breathe();
   }
}

bool
rmv_writer::extend(output_file &file, const history_view &view, uint64_t limit)
{
   std::string tail = tail_of(view);
   const uint64_t tokens = token_bytes(view);
   const uint64_t needed =
      whole_pages(stream_end + (tokens - tokens_written) + tail.size() + 3 * sizeof(chunk_header));
   if (view.first_generation != generation || needed > (tokens < limit ? limit : tokens + limit))
      return false;

   add_room(file, needed);
   // The padding after the stream hides the rest of the file while that is written.
   set_size(file, stream_end, file.size());
   const uint64_t new_end =
      write_tokens(file, stream_end + sizeof(chunk_header), view, tokens_written);
   const uint64_t new_content_end = new_end + tail.size();
   file.write_at(new_end, tail + padding_header(file.size() - new_content_end));
   set_size(file, stream_start, new_end);

   tokens_written = tokens;
   stream_end = new_end;
   content_end = new_content_end;
   return true;
}

void
rmv_writer::trim(output_file &file) const
{
   // The file is valid either way.
   std::ignore = ftruncate(file.descriptor(), content_end);
}

} // namespace drvtrace::memory
