#include "fake_gpu.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <thread>

struct register_map {
   uint32_t base, base_high, size, size_shift, enable, enable_mask;
   uint32_t write_pointer, status, counter, sqg_events, sqg_mask;
};

namespace {

// clang-format off
constexpr register_map
   gfx8  = {0x30cc0, 0x30cdc, 0x30cc4, 0, 0x30cd8, 3 << 21, 0x30ce4, 0x30ce8, 0x08e40, 0x09100, 3 << 24},
   gfx9  = {0x30cc0, 0x30cdc, 0x30cc4, 0, 0x30cd8, 3 << 21, 0x30ce4, 0x30ce8, 0x30cf0, 0x31100, 3 << 24},
   gfx10 = {0x08d00, 0x08d04, 0x08d04, 8, 0x08d1c, 3,       0x08d10, 0x08d20, 0x08d24, 0x31100, 3 << 24},
   gfx11 = {0x367a0, 0x367a4, 0x367a4, 8, 0x367b0, 3,       0x367bc, 0x367d0, 0x367e8, 0x31100, 3 << 24},
   gfx12 = {0x3679c, 0x367a0, 0x36798, 0, 0x367b0, 3,       0x367bc, 0x367d0, 0x367e8, 0x31120, 3};
// clang-format on

const register_map &
map_of(uint32_t level)
{
   return level < 90    ? gfx8
          : level < 100 ? gfx9
          : level < 110 ? gfx10
          : level < 120 ? gfx11
                        : gfx12;
}

void
require(bool condition, const char *fault)
{
   if (!condition)
      throw std::runtime_error(fault);
}

fake_gpu &
gpu_of(void *data)
{
   return *static_cast<fake_gpu *>(data);
}

} // namespace

drvtrace_amd_chip
fake_chip(uint32_t gfx_level, uint32_t engines, uint32_t fused_off)
{
   drvtrace_amd_chip chip = {
      .gfx_level = gfx_level, .max_se = engines, .name = "FAKE", .clock_crystal_khz = 100'000};
   for (uint32_t se = 0; se < std::min(engines, 32u); se++)
      chip.cu_mask[se][0] = chip.cu_mask[se][1] = fused_off >> se & 1 ? 0 : 0xff;
   return chip;
}

fake_gpu::fake_gpu(const drvtrace_amd_chip &chip)
   : chip(chip), map(map_of(chip.gfx_level)), engines(chip.max_se)
{
}

bool
fake_gpu::is_tracing() const
{
   return started || std::ranges::any_of(engines, [&](const engine &unit) {
             const auto events = unit.registers.find(map.sqg_events);
             return unit.enabled ||
                    (events != unit.registers.end() && events->second & map.sqg_mask);
          });
}

char *
fake_gpu::memory(uint64_t va, uint64_t size)
{
   va &= 0xffffffffffff;
   auto found = buffers.upper_bound(va);
   require(found != buffers.begin(), "page fault");
   found--;
   require(va + size <= found->first + found->second.second, "page fault");
   return found->second.first.get() + (va - found->first);
}

fake_gpu::engine &
fake_gpu::selected_engine()
{
   const uint32_t se = index >> 16 & 0xff;
   require(!(index >> 31) && se < chip.max_se && chip.cu_mask[se][0], "no such engine");
   return engines[se];
}

uint32_t
fake_gpu::read_register(uint32_t offset)
{
   require(offset == map.write_pointer || offset == map.status || offset == map.counter,
           "read of an unknown register");
   return selected_engine().registers[offset];
}

void
fake_gpu::start()
{
   require(!started && index == 0xe0000000, "start while tracing, or without broadcast");
   for (uint32_t se = 0; se < chip.max_se; se++) {
      engine &unit = engines[se];
      require(unit.enabled == bool(chip.cu_mask[se][0]), "an engine was left out");
      require((unit.registers[map.sqg_events] & map.sqg_mask) == map.sqg_mask, "no SQG events");
      unit.trace = tokens(se);
   }
   started = true;
   traces++;
   traced_pstate = pstate;
}

void
fake_gpu::finish(engine &unit)
{
   auto &registers = unit.registers;
   const uint64_t va = (registers[map.base] | uint64_t(registers[map.base_high] & 0xf) << 32) << 12;
   const uint64_t size = uint64_t(registers[map.size] >> map.size_shift) << 12;
   const bool rdna = chip.gfx_level >= 100;

   unit.trace.resize((unit.trace.size() + 31) / 32 * 32);
   const uint64_t written = std::min<uint64_t>(unit.trace.size(), rdna ? size - 32 : size);
   memcpy(memory(va, size), unit.trace.data(), written);

   const uint64_t first_line = chip.gfx_level == 110 ? va / 32 : 0;
   const uint32_t lines = forced_write_pointer ? forced_write_pointer : written / 32;
   registers[map.write_pointer] = (first_line + lines) & 0x1fffffff;
   // From GFX10 this may count drops even when nothing was dropped.
   registers[map.counter] = rdna ? 7 : unit.trace.size() / 32;
   if (rdna && !chip.has_sqtt_rb_harvest_bug)
      registers[map.status] |= 1 << 12;
}

void
fake_gpu::write_register(const queue &target, uint32_t offset, uint32_t value)
{
   if (offset == 0x30800) {
      index = value;
   } else if (offset == 0xb878) {
      require(target.compute, "COMPUTE_THREAD_TRACE_ENABLE on a graphics queue");
      if (value)
         start();
      else
         started = false;
   } else if (offset == 0x30d08 || offset == 0x30d0c) {
      for (engine &unit : engines) {
         if (started)
            unit.trace.append(reinterpret_cast<const char *>(&value), sizeof(value));
      }
      idle = false;
   } else if (index >> 31) {
      for (engine &unit : engines)
         unit.registers[offset] = value;
   } else {
      engine &unit = selected_engine();
      require(offset == map.enable || !unit.enabled, "an enabled engine was reprogrammed");
      require(idle, "trace registers were written without idling");
      unit.registers[offset] = value;
      if (offset == map.enable) {
         unit.enabled = value & map.enable_mask;
         unit.registers[map.status] = unit.enabled << (chip.gfx_level < 100 ? 30 : 25);
      }
   }
}

void
fake_gpu::execute(const queue &target, uint32_t opcode, std::span<const uint32_t> body)
{
   const auto at = [&](size_t i, uint64_t size) {
      return memory(body[i] | uint64_t(body[i + 1]) << 32, size);
   };
   const uint32_t base = opcode == 0x76 || opcode == 0xba ? 0xb000 : 0x30000;
   const auto write_time = [&](char *to) {
      __atomic_store_n(reinterpret_cast<uint64_t *>(to), ticks, __ATOMIC_RELAXED);
   };
   ticks += 10;

   switch (opcode) {
   case 0x76: // SET_SH_REG
   case 0x79: // SET_UCONFIG_REG
      for (size_t i = 1; i < body.size(); i++)
         write_register(target, base + (body[0] + i - 1) * 4, body[i]);
      break;
   case 0xba: // the same, in pairs
   case 0xbe:
      require(chip.gfx_level >= 120, "register pairs before GFX12");
      for (size_t i = 0; i < body.size(); i += 2)
         write_register(target, base + body[i] * 4, body[i + 1]);
      break;
   case 0x40: // COPY_DATA
      if ((body[0] & 15) == 5) {
         write_register(target, body[3] * 4, body[1]);
      } else if ((body[0] & 15) == 9) {
         write_time(at(3, 8));
      } else {
         const uint32_t value = read_register(body[1] * 4);
         memcpy(at(3, 4), &value, 4);
      }
      break;
   case 0x3c: // WAIT_REG_MEM
      require(((read_register(body[1] * 4) & body[4]) == body[3]) == (body[0] == 3), "hang");
      break;
   case 0x1e: // ATOMIC_MEM
      *reinterpret_cast<uint32_t *>(at(1, 4)) -= body[3];
      break;
   case 0x47: // EVENT_WRITE_EOP
      require(chip.gfx_level < 90 && !target.compute, "EVENT_WRITE_EOP on the wrong engine");
      write_time(at(1, 8));
      break;
   case 0x49: // RELEASE_MEM
      require(body.size() == (chip.gfx_level < 90 ? 6 : 7), "RELEASE_MEM of the wrong size");
      write_time(at(2, 8));
      break;
   case 0x46: // EVENT_WRITE
      switch (body[0] & 63) {
      case 0x07:
         idle = true;
         break;
      case 0x10:
         require(!target.compute, "PS_PARTIAL_FLUSH on a compute queue");
         break;
      case 0x15:
         memset(at(1, 256), 0xff, 256);
         break;
      case 0x33:
         require(!target.compute, "THREAD_TRACE_START on a compute queue");
         start();
         break;
      case 0x34:
         started = false;
         break;
      case 0x37:
         for (engine &unit : engines) {
            if (unit.enabled)
               finish(unit);
         }
      }
      break;
   case 0x42: // PFP_SYNC_ME
   case 0x43: // SURFACE_SYNC
      require(!target.compute, "a graphics packet on a compute queue");
      break;
   default:
      require(opcode == 0x58, "unknown packet"); // ACQUIRE_MEM
   }
}

void
fake_gpu::drain(queue &target)
{
   for (; !target.paused && !lost && !target.waiting.empty(); target.waiting.pop_front()) {
      try {
         for (std::span<const uint32_t> rest = target.waiting.front(); !rest.empty();) {
            const size_t count = rest[0] == 0xffff1000 ? 0 : (rest[0] >> 16 & 0x3fff) + 1;
            require(rest[0] >> 30 == 3 && count < rest.size(), "malformed packet");
            if (count)
               execute(target, rest[0] >> 8 & 0xff, rest.subspan(1, count));
            rest = rest.subspan(1 + count);
         }
      } catch (const std::runtime_error &fault) {
         faults.emplace_back(fault.what());
      }
   }
}

uint64_t
fake_gpu::enqueue(queue &target, std::vector<uint32_t> words)
{
   target.waiting.push_back(std::move(words));
   drain(target);
   return ++target.submitted;
}

void
fake_gpu::run(queue &target, std::span<const uint32_t> words)
{
   const std::lock_guard lock(mutex);
   enqueue(target, {words.begin(), words.end()});
}

void
fake_gpu::pause(queue &target, bool paused)
{
   const std::lock_guard lock(mutex);
   target.paused = paused;
   drain(target);
}

drvtrace_sqtt_params
fake_gpu::params()
{
   drvtrace_sqtt_winsys ws = {.data = this};
   ws.allocate = [](void *data, drvtrace_sqtt_usage, drvtrace_sqtt_buffer *buffer) {
      fake_gpu &gpu = gpu_of(data);
      const std::lock_guard lock(gpu.mutex);
      const unsigned number = gpu.allocations++;
      if (gpu.allocation_fails && gpu.allocation_fails(number))
         return false;
      auto &[bytes, size] = gpu.buffers[gpu.next_va];
      size = buffer->size;
      bytes.reset(new char[size]);
      // The rest is left untouched, so that a large buffer costs nothing.
      memset(bytes.get(), 0xcd, std::min<uint64_t>(size, 128 << 10));
      buffer->map = bytes.get();
      buffer->va = gpu.next_va | 0xffff000000000000;
      gpu.next_va += (size / 4096 + 2) * 4096;
      return true;
   };
   ws.release = [](void *data, const drvtrace_sqtt_buffer *buffer) {
      const std::lock_guard lock(gpu_of(data).mutex);
      gpu_of(data).buffers.erase(buffer->va & 0xffffffffffff);
   };
   ws.submit = [](void *data, void *target, const drvtrace_sqtt_stream *streams, size_t count,
                  uint64_t *fence) {
      fake_gpu &gpu = gpu_of(data);
      const std::lock_guard lock(gpu.mutex);
      const unsigned number = gpu.submits++;
      if (gpu.lost || (gpu.submit_fails && gpu.submit_fails(number)))
         return false;
      std::vector<uint32_t> words;
      for (const drvtrace_sqtt_stream &stream : std::span(streams, count)) {
         if (stream.count % 8 || stream.va % 256 ||
             gpu.memory(stream.va, stream.count * 4) != static_cast<const void *>(stream.dwords))
            gpu.faults.emplace_back("not an indirect buffer");
         words.insert(words.end(), stream.dwords, stream.dwords + stream.count);
      }
      *fence = gpu.enqueue(*static_cast<queue *>(target), std::move(words));
      return true;
   };
   ws.wait = [](void *data, void *opaque, uint64_t fence, uint64_t timeout_ns) {
      const queue &target = *static_cast<queue *>(opaque);
      for (uint64_t waited_ns = 0;; waited_ns += 1'000'000) {
         if (const std::lock_guard lock(gpu_of(data).mutex); gpu_of(data).lost)
            return DRVTRACE_SQTT_FENCE_LOST;
         else if (fence <= target.submitted - target.waiting.size())
            return DRVTRACE_SQTT_FENCE_DONE;
         if (waited_ns >= timeout_ns)
            return DRVTRACE_SQTT_FENCE_BUSY;
         std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
   };
   ws.read_clocks = [](void *data, drvtrace_sqtt_clocks *clocks) {
      const std::lock_guard lock(gpu_of(data).mutex);
      *clocks = {gpu_of(data).ticks, 2000, 900};
      return true;
   };
   ws.begin_profiling = [](void *data, drvtrace_sqtt_pstate pstate) {
      const std::lock_guard lock(gpu_of(data).mutex);
      gpu_of(data).profiling++;
      gpu_of(data).pstate = pstate;
      return data;
   };
   ws.end_profiling = [](void *, void *state) {
      const std::lock_guard lock(gpu_of(state).mutex);
      gpu_of(state).profiling--;
      gpu_of(state).pstate = DRVTRACE_SQTT_PSTATE_NONE;
   };
   return {.chip = chip, .winsys = ws};
}
