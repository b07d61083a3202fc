#include "tools/report/pftrace_reader.hpp"

#include "common/timeline/perfetto_format.hpp"
#include "common/timeline/protobuf.hpp"
#include "util/clock.hpp"

#include <tsl/robin_map.h>

#define ZLIB_CONST
#include <zlib.h>

namespace drvtrace::tools {
namespace {

namespace pf = perfetto;
using namespace protobuf;
using message = protozero::pbf_reader;

constexpr uint64_t max_packet_bytes = 256 << 20;
constexpr uint64_t max_compression_ratio = 200; // beyond the first MiB
constexpr uint64_t free_unpacked_bytes = 1 << 20;
constexpr uint64_t max_time_ns = INT64_MAX;
constexpr size_t max_packet_head = 1 + protozero::max_varint_length;

// A field of the wrong wire type then counts as unknown, as it does for Perfetto.
constexpr uint32_t
number(uint32_t field)
{
   return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

constexpr uint32_t
bytes(uint32_t field)
{
   return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

std::string_view
find_annotation(std::string_view event, std::string_view key)
{
   std::string_view found;
   for_each_bytes(event, pf::track_event::annotations, [&](std::string_view annotation) {
      if (find_bytes(annotation, pf::annotation::name) == key)
         found = annotation;
   });
   return found;
}

// Ids come from the file, which could choose them to collide under a hash that it can predict.
const uint64_t hash_salt = now_ns();

struct salted_hash {
   size_t operator()(uint64_t id) const
   {
      id = (id ^ hash_salt ^ id >> 32) * 0x9e3779b97f4a7c15;
      id = (id ^ id >> 29) * 0xbf58476d1ce4e5b9;
      return id ^ id >> 32;
   }
};

template <typename Value>
using id_map = tsl::robin_map<uint64_t, Value, salted_hash>;

// Keeps each name's hash, so as not to fetch the names that it passes.
using name_map =
   tsl::robin_map<std::string_view, uint32_t, std::hash<std::string_view>, std::equal_to<>,
                  std::allocator<std::pair<std::string_view, uint32_t>>, true>;

class reader {
public:
   explicit reader(input_file &file) : file(file) {}
   timeline_contents read();

private:
   struct specification {
      uint32_t name;
      uint32_t description;
      uint32_t queue = UINT32_MAX; // once it has been used as one
   };
   struct sequence {
      id_map<specification> specifications;
      id_map<uint32_t> event_names;
   };
   struct track {
      std::vector<frame> *frames; // or null, for the remarks
      std::optional<frame> open;
   };

   void read_packet(std::string_view packet, bool may_be_compressed);
   void read_compressed(std::string_view packed);
   void read_interned(sequence &state, std::string_view data);
   void read_descriptor(std::string_view descriptor);
   void read_stage(sequence &state, uint64_t time_ns, std::string_view stage);
   void read_event(uint64_t time_ns, std::string_view event);
   uint32_t intern(std::string_view name);

   input_file &file;
   byte_stream stream{file, {{0, file.size()}}};
   timeline_contents contents;
   name_map name_indices;
   id_map<sequence> sequences;
   id_map<track> tracks;
   std::map<std::pair<uint64_t, uint32_t>, uint32_t> queue_indices; // by iid and name
   uint64_t unpacked_bytes = 0;
};

uint32_t
reader::intern(std::string_view name)
{
   if (const auto found = name_indices.find(name); found != name_indices.end())
      return found->second;
   const uint32_t index = contents.names.size();
   name_indices.emplace(contents.names.emplace_back(name), index);
   return index;
}

void
reader::read_interned(sequence &state, std::string_view data)
{
   using field = pf::interned_name;
   for_each_bytes(data, pf::interned_data::gpu_specifications, [&](std::string_view entry) {
      state.specifications.try_emplace(
         find_number(entry, field::iid),
         specification{intern(find_bytes(entry, field::name)),
                       intern(find_bytes(entry, field::description))});
   });
   for_each_bytes(data, pf::interned_data::event_names, [&](std::string_view entry) {
      state.event_names.try_emplace(find_number(entry, field::iid),
                                    intern(find_bytes(entry, field::name)));
   });
}

void
reader::read_descriptor(std::string_view descriptor)
{
   using field = pf::track_descriptor;
   if (contents.process.empty())
      contents.process =
         find_bytes(find_bytes(descriptor, field::process), pf::process_descriptor::name);
   const std::string_view name = find_bytes(descriptor, field::name);
   std::vector<frame> *frames = name == pf::frames_track          ? &contents.frames
                                : name == pf::submit_frames_track ? &contents.submit_frames
                                                                  : nullptr;
   if (frames || name == pf::remarks_track)
      tracks.try_emplace(find_number(descriptor, field::uuid), track{frames});
}

void
reader::read_stage(sequence &state, uint64_t time_ns, std::string_view stage)
{
   using field = pf::render_stage;
   uint64_t duration_ns = 0, queue_iid = 0, stage_iid = 0;
   std::optional<uint32_t> name;
   for (message fields(stage.data(), stage.size()); fields.next();) {
      switch (fields.tag_and_type()) {
      case number(field::duration):
         duration_ns = fields.get_uint64();
         break;
      case number(field::queue_iid):
         queue_iid = fields.get_uint64();
         break;
      case number(field::stage_iid):
         stage_iid = fields.get_uint64();
         break;
      case bytes(field::name):
         name = intern(next_bytes(fields));
         break;
      case number(field::name_iid):
         if (const auto found = state.event_names.find(fields.get_uint64());
             found != state.event_names.end())
            name = found->second;
         break;
      default:
         fields.skip();
      }
   }

   const auto queue = state.specifications.find(queue_iid);
   if (queue == state.specifications.end() || time_ns > max_time_ns ||
       duration_ns > max_time_ns - time_ns) {
      contents.unusable_spans++;
      return;
   }
   if (queue->second.queue == UINT32_MAX) {
      const auto [entry, added] =
         queue_indices.try_emplace({queue_iid, queue->second.name}, contents.queues.size());
      if (added)
         contents.queues.push_back({contents.names[queue->second.name]});
      if (contents.device.empty())
         contents.device = contents.names[queue->second.description];
      queue.value().queue = entry->second;
   }
   if (!name) {
      const auto found = state.specifications.find(stage_iid);
      name = found != state.specifications.end() ? found->second.name : intern("(unnamed)");
   }
   contents.queues[queue->second.queue].spans.push_back({time_ns, time_ns + duration_ns, *name});
}

void
reader::read_event(uint64_t time_ns, std::string_view event)
{
   using field = pf::track_event;
   const auto found = tracks.find(find_number(event, field::track_uuid));
   if (found == tracks.end() || time_ns > max_time_ns)
      return;
   auto &[frames, open] = found.value();
   const uint64_t type = find_number(event, field::type);
   const auto annotated_number = [&](std::string_view key) {
      return find_number(find_annotation(event, key), pf::annotation::uint_value);
   };
   if (!frames) {
      const std::string_view reason =
         find_bytes(find_annotation(event, pf::reason_key), pf::annotation::string_value);
      contents.remarks[{std::string(find_bytes(event, field::name)), std::string(reason)}] +=
         annotated_number(pf::count_key);
   } else if (type == pf::slice_begin) {
      open = frame{annotated_number(pf::frame_key), time_ns, time_ns};
   } else if (type == pf::slice_end && open && time_ns >= open->begin_ns) {
      frames->push_back({open->number, open->begin_ns, time_ns});
      open.reset();
   }
}

void
reader::read_compressed(std::string_view packed)
{
   z_stream zlib = {.next_in = reinterpret_cast<const Bytef *>(packed.data()),
                    .avail_in = uInt(packed.size())};
   if (inflateInit(&zlib) != Z_OK)
      throw std::bad_alloc();
   const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&zlib, inflateEnd);

   std::string packets;
   for (int status = Z_OK; status != Z_STREAM_END;) {
      char block[16 << 10];
      zlib.next_out = reinterpret_cast<Bytef *>(block);
      zlib.avail_out = sizeof(block);
      status = inflate(&zlib, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
         throw_corrupt(stream.offset(), "compressed packets do not unpack");
      packets.append(block, sizeof(block) - zlib.avail_out);
      unpacked_bytes += sizeof(block) - zlib.avail_out;
      check_limit(stream.offset(), "the size of an unpacked packet", packets.size(),
                  max_packet_bytes);
      check_limit(stream.offset(), "the compression ratio",
                  (unpacked_bytes - std::min(unpacked_bytes, free_unpacked_bytes)) / file.size(),
                  max_compression_ratio);
   }
   for_each_bytes(packets, pf::trace::packet,
                  [&](std::string_view packet) { read_packet(packet, false); });
}

void
reader::read_packet(std::string_view packet, bool may_be_compressed)
{
   using field = pf::packet;
   uint64_t time_ns = 0, sequence_id = 0, flags = 0;
   std::string_view interned, stage, event;
   for (message fields(packet.data(), packet.size()); fields.next();) {
      switch (fields.tag_and_type()) {
      case number(field::timestamp):
         time_ns = fields.get_uint64();
         break;
      case number(field::sequence_id):
         sequence_id = fields.get_uint64();
         break;
      case number(field::sequence_flags):
         flags = fields.get_uint64();
         break;
      case bytes(field::interned_data):
         interned = next_bytes(fields);
         break;
      case bytes(field::render_stage):
         stage = next_bytes(fields);
         break;
      case bytes(field::track_event):
         event = next_bytes(fields);
         break;
      case bytes(field::track_descriptor):
         read_descriptor(next_bytes(fields));
         break;
      case bytes(field::compressed_packets):
         if (!may_be_compressed)
            throw_corrupt(stream.offset(), "packets are compressed twice");
         read_compressed(next_bytes(fields));
         break;
      default:
         fields.skip();
      }
   }

   if (flags & pf::state_cleared)
      sequences.erase(sequence_id);
   if (!interned.empty())
      read_interned(sequences[sequence_id], interned);
   if (!stage.empty())
      read_stage(sequences[sequence_id], time_ns, stage);
   if (!event.empty())
      read_event(time_ns, event);
}

timeline_contents
reader::read()
try {
   while (!stream.at_end()) {
      const std::string_view head = stream.peek(max_packet_head);
      // A crash can leave zeros where the last writes should be.
      if (!head[0]) {
         const uint64_t offset = stream.offset();
         for (; !stream.at_end(); stream.skip(stream.peek(1).size())) {
            if (stream.peek(1).find_first_not_of('\0') != std::string_view::npos)
               throw_corrupt(offset, "there are zeros where a packet should begin");
         }
         file.mark_cut();
         break;
      }
      if (head[0] != bytes(pf::trace::packet))
         throw_corrupt(stream.offset(), "no packet begins there");

      const char *body = head.data() + 1;
      uint64_t size;
      try {
         size = protozero::decode_varint(&body, head.data() + head.size());
      } catch (const protozero::end_of_buffer_exception &) {
         file.mark_cut();
         break;
      }
      if (size > max_packet_bytes) [[unlikely]]
         check_limit(stream.offset(), "the size of a packet", size, max_packet_bytes);
      const size_t head_size = body - head.data();
      const std::string_view whole = stream.peek(head_size + size);
      if (whole.size() < head_size + size) {
         file.mark_cut();
         break;
      }
      read_packet(whole.substr(head_size, size), true);
      stream.skip(head_size + size);
   }
   return std::move(contents);
} catch (const protozero::exception &) {
   throw_corrupt(stream.offset(), "a packet is not valid protobuf");
}

} // namespace

// The format has no magic number, and text may well begin with a line feed, as a packet does. So
// the first packet must parse as far as it can be seen, and hold a field that such packets have.
bool
is_pftrace(const source &input)
{
   constexpr uint32_t clock_snapshot = 6, trusted_uid = 3;
   if (!input.head.starts_with(char(bytes(pf::trace::packet))))
      return false;
   bool familiar = false, seen_whole = true;
   try {
      const char *body = input.head.data() + 1, *const end = input.head.data() + input.head.size();
      const uint64_t size = protozero::decode_varint(&body, end);
      seen_whole = size <= uint64_t(end - body);
      for (message fields(body, seen_whole ? size : end - body); fields.next(); fields.skip()) {
         for (const uint32_t tag :
              {number(pf::packet::sequence_id), number(trusted_uid), bytes(clock_snapshot),
               bytes(pf::packet::interned_data), bytes(pf::packet::compressed_packets)})
            familiar |= fields.tag_and_type() == tag;
      }
   } catch (const protozero::end_of_buffer_exception &) {
      // The service begins with its configuration, which may be longer than we can see.
      return !seen_whole && (familiar || input.head.size() < input.file.size());
   } catch (const protozero::exception &) {
      return false;
   }
   return familiar;
}

timeline_contents
read_pftrace(input_file &file)
{
   return reader(file).read();
}

} // namespace drvtrace::tools
