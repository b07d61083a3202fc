#include "tools/sqtt/sqtt.hpp"

#include <algorithm>
#include <fmt/ranges.h>
#include <utility>

namespace drvtrace::tools {
namespace {

using namespace amd;
using namespace amd::pm4;

std::string_view
name_of(opcode code)
{
   switch (code) {
   case atomic_mem:
      return "ATOMIC_MEM";
   case wait_reg_mem:
      return "WAIT_REG_MEM";
   case copy_data:
      return "COPY_DATA";
   case pfp_sync_me:
      return "PFP_SYNC_ME";
   case surface_sync:
      return "SURFACE_SYNC";
   case event_write:
      return "EVENT_WRITE";
   case acquire_mem:
      return "ACQUIRE_MEM";
   case set_sh_reg:
      return "SET_SH_REG";
   case set_uconfig_reg:
      return "SET_UCONFIG_REG";
   case set_sh_reg_pairs:
      return "SET_SH_REG_PAIRS";
   case set_uconfig_reg_pairs:
      return "SET_UCONFIG_REG_PAIRS";
   default:
      return "unknown";
   }
}

std::string_view
name_of(event type)
{
   switch (type) {
   case cs_partial_flush:
      return "CS_PARTIAL_FLUSH";
   case ps_partial_flush:
      return "PS_PARTIAL_FLUSH";
   case thread_trace_start:
      return "THREAD_TRACE_START";
   case thread_trace_stop:
      return "THREAD_TRACE_STOP";
   case thread_trace_finish:
      return "THREAD_TRACE_FINISH";
   default:
      return "unknown";
   }
}

std::vector<std::string>
describe(opcode code, std::span<const uint32_t> body, const std::vector<reg> &registers)
{
   const auto name = [&](uint32_t offset) {
      const auto found = std::ranges::find(registers, offset, &reg::offset);
      return found == registers.end() ? fmt::format("{:#x}", offset) : std::string(found->name);
   };
   const auto assignment = [&](uint32_t offset, uint32_t value) {
      return fmt::format("{} = {:#010x}", name(offset), value);
   };
   const auto address = [&](size_t i) { return body[i] | uint64_t(body[i + 1]) << 32; };
   const uint32_t base =
      code == set_sh_reg || code == set_sh_reg_pairs ? sh_registers : uconfig_registers;

   std::vector<std::string> lines;
   switch (code) {
   case set_sh_reg:
   case set_uconfig_reg:
      for (size_t i = 1; i < body.size(); i++)
         lines.push_back(assignment(base + (body[0] + i - 1) * 4, body[i]));
      return lines;
   case set_sh_reg_pairs:
   case set_uconfig_reg_pairs:
      for (size_t i = 0; i < body.size(); i += 2)
         lines.push_back(assignment(base + body[i] * 4, body[i + 1]));
      return lines;
   case copy_data:
      if (copy::source.of(body[0]) == copy::immediate)
         return {assignment(body[3] * 4, body[1])};
      return {fmt::format("[{:#x}] = {}", address(3), name(body[1] * 4))};
   case wait_reg_mem:
      return {fmt::format("until ({} & {:#010x}) {} {:#x}", name(body[1] * 4), body[4],
                          body[0] == equal ? "==" : "!=", body[3])};
   case atomic_mem:
      return {fmt::format("[{:#x}] -= {:#x}", address(1), body[3])};
   case event_write:
      return {std::string(name_of(event(event_type.of(body[0]))))};
   default:
      return {fmt::format("{:08x}", fmt::join(body, " "))};
   }
}

} // namespace

std::string
decode_packets(const dwords &words, const std::vector<reg> &registers)
{
   std::string text;
   for (std::span rest(words); !rest.empty();) {
      const auto code = opcode(header::opcode.of(rest[0]));
      const auto body = rest.subspan(1, header::count.of(rest[0]) + 1);
      std::string_view label = name_of(code);
      for (const std::string &line : describe(code, body, registers))
         text += fmt::format("    {:<22} {}\n", std::exchange(label, ""), line);
      rest = rest.subspan(1 + body.size());
   }
   return text;
}

} // namespace drvtrace::tools
