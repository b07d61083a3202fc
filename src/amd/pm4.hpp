// The command processor's packets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace drvtrace::amd {

using dwords = std::vector<uint32_t>;

// Some bits of a register or a packet. Calling it cuts a value to fit, and puts it in place.
struct field {
   unsigned shift;
   unsigned width = 1;

   constexpr uint32_t max() const { return (uint64_t(1) << width) - 1; }
   constexpr uint32_t mask() const { return max() << shift; }
   constexpr uint32_t operator()(uint64_t value) const { return (value & max()) << shift; }
   constexpr uint32_t of(uint32_t word) const { return word >> shift & max(); }
};

namespace pm4 {

enum opcode : uint32_t {
   nop = 0x10,
   atomic_mem = 0x1e,
   wait_reg_mem = 0x3c,
   copy_data = 0x40,
   pfp_sync_me = 0x42,
   surface_sync = 0x43,
   event_write = 0x46,
   event_write_eop = 0x47,
   release_mem = 0x49,
   acquire_mem = 0x58,
   set_sh_reg = 0x76,
   set_uconfig_reg = 0x79,
   set_sh_reg_pairs = 0xba,
   set_uconfig_reg_pairs = 0xbe,
};

namespace header {
constexpr field compute{1}, reset_filter_cam{2}, opcode{8, 8}, count{16, 14}, type{30, 2};
}

// The header of a packet with `body_size` dwords after it.
constexpr uint32_t
packet_header(opcode code, uint32_t body_size)
{
   return header::type(3) | header::opcode(code) | header::count(body_size - 1);
}

// A packet of one dword.
constexpr uint32_t padding = packet_header(nop, 0);

enum event : uint32_t {
   cs_partial_flush = 0x07,
   ps_partial_flush = 0x10,
   zpass_done = 0x15,
   bottom_of_pipe_ts = 0x28,
   thread_trace_start = 0x33,
   thread_trace_stop = 0x34,
   thread_trace_finish = 0x37,
};
constexpr field event_type{0, 6}, event_index{8, 4};

namespace copy {
constexpr field source{0, 4}, destination{8, 4}, is_64_bits{16}, confirm{20};
enum place : uint32_t {
   l2 = 2,
   perf = 4, // reaches registers that no SET packet can
   immediate = 5,
   memory = 5,
   timestamp = 9,
};
} // namespace copy

enum comparison : uint32_t {
   equal = 3,
   not_equal = 4,
};

constexpr uint32_t atomic_sub_32 = 0x10;

// Where each SET packet's offsets count from. Registers below the first are privileged.
constexpr uint32_t sh_registers = 0xb000;
constexpr uint32_t uconfig_registers = 0x30000;

class builder {
public:
   // With `use_pairs`, a run of writes becomes one packet of offsets and values. Otherwise only
   // writes to adjacent registers merge.
   explicit builder(bool use_pairs = false) : use_pairs(use_pairs) {}

   void packet(opcode code, std::initializer_list<uint32_t> body, uint32_t flags = 0);
   void event(pm4::event type, uint32_t index = 0);
   void set(uint32_t offset, uint32_t value, uint32_t flags = 0);
   void wait_for(uint32_t offset, field bits, comparison test, uint32_t value);
   void copy_register(uint32_t offset, uint64_t va);

   dwords words;

private:
   const bool use_pairs;
   // The last packet, if another write may join it.
   size_t open_packet = SIZE_MAX;
   uint32_t next_offset = 0;
};

constexpr uint32_t
low(uint64_t value)
{
   return value;
}

constexpr uint32_t
high(uint64_t value)
{
   return value >> 32;
}

} // namespace pm4
} // namespace drvtrace::amd
