// The two forms of an .rgp file, for its writers and its reader. Little-endian. All padding is
// spelled out, so that 32-bit builds agree and no stray byte reaches a file.
#pragma once

#include <cstdint>
#include <string_view>

namespace drvtrace::rgp {

struct hash128 {
   uint64_t low;
   uint64_t high;
};

// Runs of fields that the two forms' ASIC descriptions share.
struct shader_core {
   uint32_t device_id, device_revision;
   uint32_t vgprs_per_simd, sgprs_per_simd;
   uint32_t shader_engines, compute_units_per_engine, simds_per_compute_unit, waves_per_simd;
   uint32_t min_vgprs, vgpr_granularity, min_sgprs, sgpr_granularity;
   uint32_t hardware_contexts;
   uint32_t gpu_type; // 1 integrated, 2 discrete
};

struct memory_and_rates {
   uint64_t vram_size;
   uint32_t vram_bus_width, l2_cache_size, l1_cache_size, lds_size;
   char gpu_name[256];
   float alu_per_clock, textures_per_clock, primitives_per_clock, pixels_per_clock;
};

struct clock_limits {
   uint64_t timestamp_hz, max_shader_hz, max_memory_hz;
};

struct cache_sizes {
   uint32_t gl1, instruction, scalar, mall;
};

enum loader_event_type : uint32_t {
   load,
   unload,
};

constexpr uint16_t instrumentation_spec_version = 1;
constexpr uint16_t instrumentation_api_version = 5;

// The form that RADV writes: a header, then chunks end to end.
namespace legacy {

constexpr uint32_t magic = 0x50303042;
// Offsets and sizes are signed.
constexpr uint64_t max_file_size = INT32_MAX;

struct file_header {
   uint32_t magic = legacy::magic;
   uint32_t version_major = 1, version_minor = 6;
   uint32_t flags = 1; // semaphores have no GPU timestamps
   uint32_t chunk_offset = 56;
   int32_t second, minute, hour, day, month, year, day_of_week, day_of_year, is_dst; // as struct tm
};
static_assert(sizeof(file_header) == 56);

enum class chunk_type : uint8_t {
   asic_info,
   sqtt_desc,
   sqtt_data,
   api_info,
   queue_event_timings = 5,
   clock_calibration,
   cpu_info,
   spm_db,
   code_object_database,
   loader_events,
   pso_correlation,
   derived_spm_db = 128,
};

struct chunk_header {
   chunk_type type;
   uint8_t index = 0;
   uint16_t reserved = 0;
   uint16_t version_minor, version_major;
   uint32_t size; // with this header
   uint32_t padding = 0;
};
static_assert(sizeof(chunk_header) == 16);

// What follows each type's header.

struct cpu_info {
   char vendor[16];
   char brand[48];
   uint32_t reserved[2];
   uint64_t timestamp_hz;
   uint32_t clock_mhz, logical_cores, physical_cores, ram_mib;
};
static_assert(sizeof(cpu_info) == 96);

struct asic_info {
   enum : uint64_t {
      sc_packer_numbering = 1,
      ps1_event_tokens = 2,
   };
   uint64_t flags;
   uint64_t shader_hz, memory_hz;
   shader_core core;
   uint32_t gfxip_level;
   uint32_t unused[7]; // the GPU's index, GDS, constant engine RAM and dedicated units
   memory_and_rates memory;
   clock_limits clocks;
   uint32_t memory_ops_per_clock, memory_type, lds_granularity;
   uint16_t cu_mask[32][2];
   char reserved[160];
   cache_sizes caches;
   uint32_t padding;
};
static_assert(sizeof(asic_info) == 752);

struct api_info {
   uint32_t api;
   uint16_t version_major, version_minor;
   char profiling_mode[520]; // zero: captured by frame
   uint32_t has_engine_filter, reserved;
   uint64_t instruction_timing_engines;
};
static_assert(sizeof(api_info) == 544);

// Each record is a 32-bit size, then that many bytes of ELF.
struct code_object_table {
   uint32_t offset; // of the chunk's header
   uint32_t flags;
   uint32_t size; // of the chunk
   uint32_t count;
};

// Of loader events, or of PSO correlations.
struct record_table {
   uint32_t offset;
   uint32_t flags;
   uint32_t record_size;
   uint32_t count;
};

struct loader_event {
   loader_event_type type;
   uint32_t reserved;
   uint64_t base_address;
   hash128 hash;
   uint64_t cpu_ns;
};
static_assert(sizeof(loader_event) == 40);

struct pso_correlation {
   uint64_t api_hash;
   hash128 hash;
   char name[64];
};
static_assert(sizeof(pso_correlation) == 88);

struct queue_tables {
   uint32_t queue_count, queues_size, event_count, events_size;
};

struct queue_info {
   uint64_t id, context;
   uint8_t queue_type, engine_type; // 1 graphics, 2 compute
   uint8_t padding[6];
};
static_assert(sizeof(queue_info) == 24);

struct queue_event {
   uint32_t type; // a drvtrace_sqtt_queue_event_type
   uint32_t cb_id;
   uint64_t frame;
   uint32_t queue_index, sub_index;
   uint64_t api_id, cpu_ns, gpu_ticks[2];
};
static_assert(sizeof(queue_event) == 56);

struct clock_calibration {
   uint64_t cpu_ns, gpu_ticks, reserved;
};

struct sqtt_desc {
   uint32_t shader_engine, sqtt_version;
   uint16_t spec_version, api_version;
   uint32_t unit;
};

struct sqtt_data {
   uint32_t offset; // of the tokens
   uint32_t size;
};

} // namespace legacy

// PAL's chunks, in an RDF container. `pci` is the chip's pci_location.
namespace pal {

struct chunk_id {
   std::string_view name;
   uint32_t version;
};

struct asic_info {
   static constexpr chunk_id id = {"AsicInfo", 3};
   uint32_t pci, padding0;
   uint64_t shader_hz, memory_hz;
   clock_limits clocks;
   shader_core core;
   uint16_t gfx_major, gfx_minor, gfx_stepping, padding1;
   uint32_t unused[6]; // the GPU's index, constant engine RAM, dedicated units and padding
   memory_and_rates memory;
   uint32_t memory_ops_per_clock, memory_type, lds_granularity;
   uint16_t cu_mask[32][2];
   uint32_t pixel_packer_mask[4];
   cache_sizes caches;
   uint32_t padding2;
};
static_assert(sizeof(asic_info) == 608);

struct api_info {
   static constexpr chunk_id id = {"ApiInfo", 2};
   uint32_t api;
   uint16_t version_major, version_minor;
};

struct clock_calibration {
   static constexpr chunk_id id = {"ClockCalibration", 2};
   uint32_t pci, padding;
   uint64_t cpu_ns, gpu_ticks;
};

// The header of a chunk of ELF.
struct code_object {
   static constexpr chunk_id id = {"CodeObject", 2};
   uint32_t pci, padding;
   hash128 hash;
};

// These two are the records of a chunk whose header is their 32-bit count.
struct loader_event {
   static constexpr chunk_id id = {"COLoadEvent", 3};
   uint32_t pci;
   loader_event_type type;
   uint64_t base_address;
   hash128 hash;
   uint64_t cpu_ns;
};
static_assert(sizeof(loader_event) == 40);

struct pso_correlation {
   static constexpr chunk_id id = {"PsoCorrelation", 3};
   uint32_t pci, padding;
   legacy::pso_correlation pipeline;
};
static_assert(sizeof(pso_correlation) == 96);

struct queue_info {
   static constexpr chunk_id id = {"QueueInfo", 1};
   uint32_t pci, padding;
   legacy::queue_info queue;
};
static_assert(sizeof(queue_info) == 32);

struct queue_event {
   static constexpr chunk_id id = {"QueueEvent", 1};
   uint32_t pci, padding0;
   uint64_t queue_id;
   uint32_t type, cb_id;
   uint64_t frame;
   uint32_t sub_index, padding1;
   uint64_t api_id, cpu_ns, gpu_ticks[2];
};
static_assert(sizeof(queue_event) == 72);

// The header of a chunk of tokens.
struct sqtt_data {
   static constexpr chunk_id id = {"SqttData", 5};
   uint32_t pci, shader_engine, sqtt_version, spec_version, api_version, unit;
   uint64_t buffer_size;
   uint32_t instruction_timing : 1, exec_tokens : 1, reserved : 30;
   uint32_t padding;
};
static_assert(sizeof(sqtt_data) == 40);

} // namespace pal

template <typename Plain>
std::string_view
bytes_of_all(const Plain &records)
{
   return {reinterpret_cast<const char *>(records.data()), records.size() * sizeof(records[0])};
}

} // namespace drvtrace::rgp
