// The .rmv format of Radeon Memory Visualizer, for the writer and the reader. Little-endian.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace drvtrace::rmv {

struct file_header {
   uint32_t magic = 0x494e494d;
   uint32_t major = 1;
   uint32_t minor = 0;
   uint32_t flags = 0;
   int32_t first_chunk = sizeof(file_header);
   int32_t second, minute, hour, day, month, year, weekday, day_of_year, daylight_saving;
};
static_assert(sizeof(file_header) == 56);

enum class chunk_type : uint8_t {
   stream = 3,
   segment = 4,
   snapshot = 6,
   adapter = 7,
   padding = 14, // the viewer skips types that it does not know
};

struct chunk_header {
   chunk_type type;
   uint8_t index_and_spare[3];
   int16_t minor;
   int16_t major;
   int32_t size; // with this header
   uint32_t spare;
};
static_assert(sizeof(chunk_header) == 16);

// Tokens follow.
struct stream_chunk {
   uint64_t process_id;
   uint64_t thread_id;
};

struct segment_chunk {
   uint64_t base;
   uint64_t size;
   int32_t heap;
   int32_t index;
};

// The name follows.
struct snapshot_chunk {
   uint64_t ticks;
   int32_t name_size; // 0 if deleted
   int32_t spare;
};

struct adapter_chunk {
   char name[128];
   uint32_t family, revision, device;
   uint32_t min_engine_mhz, max_engine_mhz;
   uint32_t memory_type, memory_ops_per_clock, memory_bus_bits, memory_mb_per_s;
   uint32_t min_memory_mhz, max_memory_mhz;
};

constexpr uint32_t oldest_family = 0x8f;      // the viewer refuses earlier ones
constexpr uint32_t all_visible_family = 0x98; // its invisible heap counts as local
constexpr uint32_t ticks_per_unit = 32;
constexpr uint64_t page_size = 4096;
constexpr size_t max_name_size = 1023;
constexpr size_t max_snapshot_name_size = 127;
constexpr size_t max_pool_entries = 8;

// The name of the snapshot at the start of a history that is not the start of the run.
constexpr std::string_view history_start_name = "History starts: earlier events are folded";

// An inclusive range of at most 64 bits, counted from the start of a token.
struct field {
   unsigned first, last;

   constexpr uint64_t max() const { return ~uint64_t(0) >> (63 - (last - first)); }
};

// May load 8 bytes past the field.
[[gnu::always_inline]] inline uint64_t
get(const char *token, field where)
{
   uint64_t word;
   memcpy(&word, token + where.first / 8, sizeof(word));
   const unsigned shift = where.first % 8;
   word >>= shift;
   if (shift + (where.last - where.first) >= 64)
      word |= uint64_t(uint8_t(token[where.first / 8 + 8])) << (64 - shift);
   return word & where.max();
}

// A token that is being built, in whole words.
template <size_t Bytes>
struct token {
   std::array<uint64_t, (Bytes + 7) / 8> words = {};

   // The field must be zero so far. Bits that do not fit are cut off.
   [[gnu::always_inline]] constexpr token &set(field where, uint64_t value)
   {
      value &= where.max();
      words[where.first / 64] |= value << where.first % 64;
      if (where.first / 64 != where.last / 64)
         words[where.last / 64] |= value >> (64 - where.first % 64);
      return *this;
   }
};

constexpr field token_type{0, 3}, inline_delta{4, 7};

struct timestamp {
   static constexpr unsigned type = 0, bytes = 12;
   static constexpr field units{4, 63}, hertz{64, 95};
};

struct resource_update {
   static constexpr unsigned type = 1, bytes = 14;
};

struct page_table_update {
   static constexpr unsigned type = 3, bytes = 18;
   static constexpr field virtual_page{8, 43}, physical_page{44, 79}, pages{80, 99},
      page_size{100, 102}, unmap{103, 103}, process_id{104, 135}, kind{136, 137};
};

// The payload follows.
struct userdata {
   static constexpr unsigned type = 4, bytes = 4;
   static constexpr field kind{8, 11}, payload_size{12, 31};
   enum : unsigned {
      name = 0,             // text, NUL, id
      binary = 2,           // ignored
      correlation = 4,      // id, the id that its names use
      implicit = 5,         // id
      delayed_name = 6,     // text, NUL, id, delay in ticks
      delayed_implicit = 7, // id, delay in ticks, and perhaps one of the two below
   };
   static constexpr uint8_t implicit_heap = 1, implicit_resource = 2;
};

struct misc {
   static constexpr unsigned type = 5, bytes = 2;
   static constexpr field kind{8, 11};
};

struct resource_reference {
   static constexpr unsigned type = 6, bytes = 8;
   static constexpr field remove{8, 8}, address{9, 56};
};

struct resource_bind {
   static constexpr unsigned type = 7, bytes = 17;
   static constexpr field address{8, 55}, size{56, 99}, system{100, 100}, id{104, 135};
};

struct process_event {
   static constexpr unsigned type = 8, bytes = 6;
};

struct page_reference {
   static constexpr unsigned type = 9, bytes = 10;
};

struct cpu_map {
   static constexpr unsigned type = 10, bytes = 8;
   static constexpr field address{8, 55}, unmap{56, 56};
};

struct virtual_free {
   static constexpr unsigned type = 11, bytes = 7;
   static constexpr field address{8, 55};
};

struct virtual_allocate {
   static constexpr unsigned type = 12, bytes = 12;
   static constexpr field last_page{8, 31}, owner{32, 33}, address{34, 81}, heap{82, 83},
      heap_count{90, 92}, // from version 1.6
      external{93, 93};   // from version 1.8
};

// The description follows.
struct resource_create {
   static constexpr unsigned type = 13, bytes = 7;
   static constexpr field id{8, 39}, owner{40, 41}, commit{46, 47}, resource_type{48, 55};
   static constexpr unsigned virtual_commit = 2;
};

// A count of units follows.
struct time_delta {
   static constexpr unsigned type = 14, bytes = 1;
   static constexpr field count_size{4, 6}, units{8, 63};
};

struct resource_destroy {
   static constexpr unsigned type = 15, bytes = 5;
   static constexpr field id{8, 39};
};

// By type, without what follows; 0 for the reserved type.
constexpr uint8_t token_sizes[] = {
   timestamp::bytes,          resource_update::bytes, 0,
   page_table_update::bytes,  userdata::bytes,        misc::bytes,
   resource_reference::bytes, resource_bind::bytes,   process_event::bytes,
   page_reference::bytes,     cpu_map::bytes,         virtual_free::bytes,
   virtual_allocate::bytes,   resource_create::bytes, time_delta::bytes,
   resource_destroy::bytes,
};

constexpr unsigned driver_owner = 2;

// A token of this layout, with only its type set.
template <typename Layout>
constexpr token<Layout::bytes>
blank()
{
   return token<Layout::bytes>().set(token_type, Layout::type);
}

// Whether the viewer adds the inline delta of a token to the time.
constexpr bool
has_inline_delta(unsigned type)
{
   return type != timestamp::type && type != time_delta::type && type != resource_update::type &&
          type != page_reference::type && type != resource_destroy::type;
}

struct resource_kind {
   std::string_view name;
   uint8_t description_size;
};

// By type. An image has a byte less before version 1.6, and a descriptor pool has entries too.
constexpr resource_kind resource_kinds[] = {
   {"image", 39},
   {"buffer", 11},
   {"gpu_event", 1},
   {"border_color_palette", 1},
   {"indirect_command_generator", 0},
   {"motion_estimator", 0},
   {"perf_experiment", 12},
   {"query_heap", 1},
   {"video_decoder", 4},
   {"video_encoder", 6},
   {"timestamp", 0},
   {"heap", 10},
   {"pipeline", 19},
   {"descriptor_heap", 4},
   {"descriptor_pool", 3},
   {"command_allocator", 44},
   {"misc_internal", 1},
   {"work_graph", 17},
};

constexpr std::string_view heap_names[] = {"local", "invisible", "system", "none"};

// Bits of a resource's description, as a field of its create token.
constexpr field
described(unsigned first, unsigned last)
{
   return {first + 8 * resource_create::bytes, last + 8 * resource_create::bytes};
}

// From version 1.6, but for the flags.
struct image {
   static constexpr field flags = described(0, 19), usage = described(20, 34),
                          dimensionality = described(35, 36), last_x = described(37, 50),
                          last_y = described(51, 64), last_z = described(65, 78),
                          format = described(79, 98), levels = described(99, 102),
                          last_layer = described(103, 113), log2_samples = described(114, 116),
                          log2_fragments = described(117, 118), tiling = described(119, 120),
                          log2_base_alignment = described(125, 129),
                          presentable = described(130, 130), size = described(131, 162),
                          log2_alignment = described(291, 295);
   static constexpr uint32_t shareable = 1 << 2, cube = 1 << 5, partially_resident = 1 << 6;
   static constexpr uint32_t shader_read = 1 << 0, shader_write = 1 << 1, resolve_source = 1 << 2,
                             resolve_target = 1 << 3, color_target = 1 << 4, depth_stencil = 1 << 5;
};

struct buffer {
   static constexpr field flags = described(0, 7), usage = described(8, 23),
                          size = described(24, 87);
   static constexpr uint32_t transform_feedback = 1 << 9, transform_feedback_counter = 1 << 10,
                             conditional_rendering = 1 << 11, ray_tracing = 1 << 12,
                             device_address = 1 << 13;
};

struct heap {
   static constexpr field size = described(5, 68), page_size = described(69, 73);
};

struct pipeline {
   static constexpr field internal = described(0, 0), hash_high = described(8, 71),
                          hash_low = described(72, 135), stages = described(136, 143),
                          ngg = described(144, 144);
};

struct descriptor_pool {
   static constexpr field max_sets = described(0, 15), entries = described(16, 23);
   static constexpr unsigned entry_size = 4;
   static constexpr field type(unsigned i) { return described(24 + 32 * i, 39 + 32 * i); }
   static constexpr field count(unsigned i) { return described(40 + 32 * i, 55 + 32 * i); }
};

// For commands, embedded data and scratch.
struct command_allocator {
   static constexpr field heap(unsigned i) { return described(4 + 116 * i, 7 + 116 * i); }
   static constexpr field size(unsigned i) { return described(8 + 116 * i, 63 + 116 * i); }
   static constexpr field chunk_size(unsigned i) { return described(64 + 116 * i, 119 + 116 * i); }
};

// Events, border colour palettes and query heaps.
constexpr field one_byte_description = described(0, 7);

} // namespace drvtrace::rmv
