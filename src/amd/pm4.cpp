#include "amd/pm4.hpp"

#include <algorithm>

namespace drvtrace::amd::pm4 {

void
builder::packet(opcode code, std::initializer_list<uint32_t> body, uint32_t flags)
{
   words.push_back(packet_header(code, body.size()) | flags);
   std::ranges::copy(body, std::back_inserter(words));
   open_packet = SIZE_MAX;
}

void
builder::event(pm4::event type, uint32_t index)
{
   packet(event_write, {event_type(type) | event_index(index)});
}

void
builder::set(uint32_t offset, uint32_t value, uint32_t flags)
{
   if (offset < sh_registers) {
      packet(copy_data, {copy::source(copy::immediate) | copy::destination(copy::perf), value, 0,
                         offset / 4, 0});
      return;
   }

   const bool uconfig = offset >= uconfig_registers;
   const opcode code = use_pairs ? (uconfig ? set_uconfig_reg_pairs : set_sh_reg_pairs)
                                 : (uconfig ? set_uconfig_reg : set_sh_reg);
   const uint32_t index = (offset - (uconfig ? uconfig_registers : sh_registers)) / 4;

   const bool joins = open_packet != SIZE_MAX && header::opcode.of(words[open_packet]) == code &&
                      (use_pairs || offset == next_offset);
   if (!joins) {
      open_packet = words.size();
      words.push_back(0);
   }
   if (!joins || use_pairs)
      words.push_back(index);
   words.push_back(value);
   words[open_packet] = packet_header(code, words.size() - open_packet - 1) | flags;
   next_offset = offset + 4;
}

void
builder::wait_for(uint32_t offset, field bits, comparison test, uint32_t value)
{
   constexpr uint32_t poll_interval = 4;
   packet(wait_reg_mem, {test, offset / 4, 0, bits(value), bits.mask(), poll_interval});
}

void
builder::copy_register(uint32_t offset, uint64_t va)
{
   packet(copy_data, {copy::source(copy::perf) | copy::destination(copy::l2) | copy::confirm(1),
                      offset / 4, 0, low(va), high(va)});
}

} // namespace drvtrace::amd::pm4
