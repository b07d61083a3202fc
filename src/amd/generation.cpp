#include "amd/generation.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

namespace drvtrace::amd {
namespace {

using pm4::high;
using pm4::low;

namespace spi_config_cntl {
constexpr field gpr_write_priority{0, 21}, exp_priority_order{21, 3}, sqg_events{24, 2},
   ps_pkr_priority_cntl{30, 2};
// The register's other fields must keep their defaults.
constexpr uint32_t gfx9_default = gpr_write_priority(0x2c688) | exp_priority_order(3);
constexpr uint32_t gfx10_default = gfx9_default | ps_pkr_priority_cntl(3);
constexpr uint32_t top_and_bottom_events = sqg_events(3);
} // namespace spi_config_cntl

// GFX8 and GFX9.
namespace gcn {

constexpr reg write_pointer = {"SQ_THREAD_TRACE_WPTR", 0x30ce4};
constexpr reg status = {"SQ_THREAD_TRACE_STATUS", 0x30ce8};
constexpr reg clock_gating = {"RLC_PERFMON_CLK_CNTL", 0x372fc};

std::vector<reg_write>
start_engine(const chip &chip, const engine_setup &engine)
{
   constexpr field addr_hi{0, 4}, reset_buffer{31};
   constexpr field cu_sel{0, 5}, reg_stall_en{7}, simd_en{8, 4}, spi_stall_en{14}, sq_stall_en{15},
      random_seed{16, 16};
   constexpr field token_mask{0, 16}, reg_mask{16, 8}, hiwater{0, 3};
   constexpr field stage_masks{0, 21}, mode{21, 2}, autoflush_en{25}, tc_perf_en{26};
   constexpr uint32_t all_but_perf_tokens = 0xbfff;
   constexpr uint32_t every_stage = 01111111; // seven fields of three bits

   const bool gfx9 = chip.gfx_level == DRVTRACE_GFX9;
   std::vector<reg_write> writes = {
      {{"SQ_THREAD_TRACE_BASE2", 0x30cdc}, addr_hi(high(engine.base_page))},
      {{"SQ_THREAD_TRACE_BASE", 0x30cc0}, low(engine.base_page)},
      {{"SQ_THREAD_TRACE_SIZE", 0x30cc4}, engine.pages},
      {{"SQ_THREAD_TRACE_CTRL", 0x30cd4}, reset_buffer(1)},
      {{"SQ_THREAD_TRACE_MASK", 0x30cc8},
       cu_sel(engine.unit) | simd_en.mask() | reg_stall_en(1) | spi_stall_en(1) | sq_stall_en(1) |
          (gfx9 ? 0 : random_seed.mask())},
      {{"SQ_THREAD_TRACE_TOKEN_MASK", 0x30ccc}, token_mask(all_but_perf_tokens) | reg_mask.mask()},
      {{"SQ_THREAD_TRACE_PERF_MASK", 0x30cd0}, UINT32_MAX},
      {{"SQ_THREAD_TRACE_TOKEN_MASK2", 0x30ce0}, UINT32_MAX},
      {{"SQ_THREAD_TRACE_HIWATER", 0x30cec}, hiwater(4)},
   };
   if (gfx9)
      writes.push_back({status, 0}); // forgets earlier errors
   writes.push_back({{"SQ_THREAD_TRACE_MODE", 0x30cd8},
                     stage_masks(every_stage) | mode(1) | autoflush_en(1) | tc_perf_en(gfx9)});
   return writes;
}

template <drvtrace_gfx_level level>
void
flush_caches(pm4::builder &out, bool compute)
{
   constexpr field tc_writeback{18}, tcl1{22}, tc{23}, scalar{27}, instruction{29};
   constexpr uint32_t caches = tc_writeback(1) | tcl1(1) | tc(1) | scalar(1) | instruction(1);
   if (!compute)
      out.packet(pm4::pfp_sync_me, {0});
   if (!compute && level == DRVTRACE_GFX8)
      out.packet(pm4::surface_sync, {caches, UINT32_MAX, 0, 10});
   else
      out.packet(pm4::acquire_mem, {caches, UINT32_MAX, 0xff, 0, 0, 10},
                 pm4::header::compute(compute));
}

} // namespace gcn

// GFX10 onwards.
namespace rdna {

constexpr field mode{0, 2}, hiwater{6, 3}, rt_freq{16, 2}, lowater_offset{20, 3}, draw_event_en{31};
constexpr uint32_t common_ctrl = mode(1) | hiwater(5) | draw_event_en(1);
constexpr uint32_t every_4096_clocks = rt_freq(2);

constexpr field busy{25}, finish_done{12, 12}, write_pointer_lines{0, 29};

uint32_t
size_and_high_base(const engine_setup &engine)
{
   constexpr field base_hi{0, 4}, size{8, 22};
   return size(engine.pages) | base_hi(high(engine.base_page));
}

uint32_t
wave_mask(const chip &chip, const engine_setup &engine)
{
   constexpr field wgp_sel{4, 4}, wtype_include{10, 7};
   constexpr uint32_t ps = 1, vs = 2, gs = 4, es = 8, hs = 16, ls = 32, cs = 64;
   const uint32_t old_stages = chip.gfx_level < DRVTRACE_GFX11 ? vs | es | ls : 0;
   return wgp_sel(engine.unit) | wtype_include(ps | gs | hs | cs | old_stages);
}

uint32_t
common_tokens(const engine_setup &engine)
{
   constexpr field token_exclude{0, 11}, reg_include{16, 8};
   constexpr uint32_t vmemexec = 1, aluexec = 2, valuinst = 4, immediate = 32, inst = 256;
   constexpr uint32_t sqdec = 1, shdec = 2, gfxudec = 4, comp = 8, context = 16, config = 32;
   const uint32_t excluded =
      engine.instruction_timing ? 0 : vmemexec | aluexec | valuinst | immediate | inst;
   return token_exclude(excluded) | reg_include(sqdec | shdec | gfxudec | comp | context | config);
}

template <drvtrace_gfx_level level>
void
flush_caches(pm4::builder &out, bool compute)
{
   constexpr field gli_inv{0, 2}, glm_wb{4}, glm_inv{5}, glk_inv{7}, glv_inv{8}, gl1_inv{9},
      gl2_inv{14}, gl2_wb{15};
   const uint32_t caches = gli_inv(1) | glk_inv(1) | glv_inv(1) | gl2_inv(1) | gl2_wb(1) |
                           (level < DRVTRACE_GFX12 ? glm_wb(1) | glm_inv(1) | gl1_inv(1) : 0);
   const uint32_t size_high = level >= DRVTRACE_GFX11 && !compute ? 0xffffff : 0xff;
   out.packet(pm4::acquire_mem, {0, UINT32_MAX, size_high, 0, 0, 10, caches});
}

} // namespace rdna

std::vector<reg_write>
start_gfx10_engine(const chip &chip, const engine_setup &engine)
{
   using namespace rdna;
   constexpr field exclude_perf{11}, bop_events{12};
   constexpr field reg_stall_en{9}, spi_stall_en{10}, sq_stall_en{11}, util_timer{13},
      auto_flush_mode{29};
   const bool gfx10_3 = chip.gfx_level == DRVTRACE_GFX10_3;
   return {
      {{"SQ_THREAD_TRACE_BUF0_SIZE", 0x8d04}, size_and_high_base(engine)},
      {{"SQ_THREAD_TRACE_BUF0_BASE", 0x8d00}, low(engine.base_page)},
      {{"SQ_THREAD_TRACE_MASK", 0x8d14}, wave_mask(chip, engine)},
      {{"SQ_THREAD_TRACE_TOKEN_MASK", 0x8d18},
       common_tokens(engine) | exclude_perf(1) | bop_events(gfx10_3)},
      {{"SQ_THREAD_TRACE_CTRL", 0x8d1c},
       common_ctrl | every_4096_clocks | reg_stall_en(1) | spi_stall_en(1) | sq_stall_en(1) |
          util_timer(1) | lowater_offset(gfx10_3 ? 4 : 0) |
          auto_flush_mode(chip.has_sqtt_auto_flush_mode_bug)},
   };
}

// GFX11 moved the registers, and GFX12 kept most of them.
namespace gfx11 {

constexpr reg mask = {"SQ_THREAD_TRACE_MASK", 0x367b4};
constexpr reg token_mask = {"SQ_THREAD_TRACE_TOKEN_MASK", 0x367b8};
constexpr reg ctrl = {"SQ_THREAD_TRACE_CTRL", 0x367b0};
constexpr reg write_pointer = {"SQ_THREAD_TRACE_WPTR", 0x367bc};
constexpr field reg_at_hwm{9, 2}, spi_stall_en{11}, sq_stall_en{12};
constexpr uint32_t common_ctrl =
   rdna::common_ctrl | reg_at_hwm(2) | spi_stall_en(1) | sq_stall_en(1);

} // namespace gfx11

std::vector<reg_write>
start_gfx11_engine(const chip &chip, const engine_setup &engine)
{
   constexpr field ttrace_exec{11}, bop_events{12}, util_timer{13};
   return {
      {{"SQ_THREAD_TRACE_BUF0_SIZE", 0x367a4}, rdna::size_and_high_base(engine)},
      {{"SQ_THREAD_TRACE_BUF0_BASE", 0x367a0}, low(engine.base_page)},
      {gfx11::mask, rdna::wave_mask(chip, engine)},
      {gfx11::token_mask,
       rdna::common_tokens(engine) | ttrace_exec(engine.exec_tokens) | bop_events(1)},
      {gfx11::ctrl, gfx11::common_ctrl | rdna::every_4096_clocks | util_timer(1)},
   };
}

std::vector<reg_write>
start_gfx12_engine(const chip &chip, const engine_setup &engine)
{
   constexpr field base_hi{0, 13}, util_timer{14};
   constexpr field ttrace_exec{12}, bop_events{13}, exclude_barrier_wait{14}, reg_exclude{26, 3};
   constexpr uint32_t cp_me_mc_raddr = 2;
   return {
      {{"SQ_THREAD_TRACE_BUF0_SIZE", 0x36798}, engine.pages},
      {{"SQ_THREAD_TRACE_BUF0_BASE_LO", 0x3679c}, low(engine.base_page)},
      {{"SQ_THREAD_TRACE_BUF0_BASE_HI", 0x367a0}, base_hi(high(engine.base_page))},
      {gfx11::write_pointer, 0},
      {gfx11::mask, rdna::wave_mask(chip, engine)},
      {gfx11::token_mask, rdna::common_tokens(engine) | ttrace_exec(engine.exec_tokens) |
                             bop_events(1) | exclude_barrier_wait(1) | reg_exclude(cp_me_mc_raddr)},
      {gfx11::ctrl, gfx11::common_ctrl | rdna::lowater_offset(4) | util_timer(1)},
   };
}

template <drvtrace_gfx_level level>
void
write_time_at_end(pm4::builder &out, bool compute, uint64_t va, uint64_t scratch)
{
   using namespace pm4;
   constexpr field int_sel{24, 3}, data_sel{29, 3};
   constexpr uint32_t confirmed_timestamp = int_sel(3) | data_sel(3);
   constexpr uint32_t at_end = event_type(bottom_of_pipe_ts) | event_index(5);

   if (level == DRVTRACE_GFX8 && compute) {
      out.packet(release_mem, {at_end, confirmed_timestamp, low(va), high(va), 0, 0});
   } else if (level == DRVTRACE_GFX8) {
      // It takes two events for every engine to be idle.
      for (int i = 0; i < 2; i++)
         out.packet(event_write_eop,
                    {at_end, low(va), (high(va) & 0xffff) | confirmed_timestamp, 0, 0});
   } else {
      // Without this dump of the occlusion counters, the next packet can hang GFX9.
      if (level == DRVTRACE_GFX9 && !compute)
         out.packet(event_write,
                    {event_type(zpass_done) | event_index(1), low(scratch), high(scratch)});
      out.packet(release_mem, {at_end, confirmed_timestamp, low(va), high(va), 0, 0, 0});
   }
}

// One past the lowest active unit, as RADV chooses.
uint32_t
first_cu(uint32_t cu_mask)
{
   return std::countr_zero(cu_mask) + 1;
}

// Each generation is the one before it, with changes.

constexpr generation gfx8_generation = {
   .level = DRVTRACE_GFX8,
   .name = "GFX8",
   .start_engine = gcn::start_engine,
   .enable_bits = UINT32_MAX,
   .traced_unit = first_cu,
   .write_pointer = gcn::write_pointer,
   .status = gcn::status,
   .counter = {"SQ_THREAD_TRACE_CNTR", 0x8e40},
   .write_pointer_lines = {0, 30},
   .busy = {30},
   .counts_lines = true,
   .sqg_events = {"SPI_CONFIG_CNTL", 0x9100},
   .sqg_events_on = spi_config_cntl::top_and_bottom_events,
   .sqg_events_off = 0,
   .clock_gating_inhibit = gcn::clock_gating,
   .flush_caches = gcn::flush_caches<DRVTRACE_GFX8>,
   .write_time_at_end = write_time_at_end<DRVTRACE_GFX8>,
   .gfxip_level = 3,
   .sqtt_version = 5,
   .elf_flags = 0x28,
   .waves_per_simd = 10,
};

constexpr generation
successor(generation next, drvtrace_gfx_level level, std::string_view name, uint32_t gfxip_level,
          uint32_t sqtt_version, uint32_t elf_flags)
{
   next.level = level;
   next.name = name;
   next.gfxip_level = gfxip_level;
   next.sqtt_version = sqtt_version;
   next.elf_flags = elf_flags;
   return next;
}

constexpr generation gfx9_generation = [] {
   generation next = successor(gfx8_generation, DRVTRACE_GFX9, "GFX9", 5, 6, 0x2c);
   next.counter.offset = 0x30cf0;
   next.sqg_events.offset = 0x31100;
   next.sqg_events_off = spi_config_cntl::gfx9_default;
   next.sqg_events_on |= next.sqg_events_off;
   next.flush_caches = gcn::flush_caches<DRVTRACE_GFX9>;
   next.write_time_at_end = write_time_at_end<DRVTRACE_GFX9>;
   return next;
}();

constexpr generation gfx10_generation = [] {
   generation next = successor(gfx9_generation, DRVTRACE_GFX10, "GFX10", 7, 7, 0x33);
   next.start_engine = start_gfx10_engine;
   next.enable_bits = rdna::mode.mask();
   next.traced_unit = [](uint32_t cu_mask) { return first_cu(cu_mask) / 2; };
   next.write_pointer.offset = 0x8d10;
   next.status.offset = 0x8d20;
   next.counter = {"SQ_THREAD_TRACE_DROPPED_CNTR", 0x8d24};
   next.write_pointer_lines = rdna::write_pointer_lines;
   next.busy = rdna::busy;
   next.finish_done = rdna::finish_done;
   next.counts_lines = false;
   next.sqg_events_off = spi_config_cntl::gfx10_default;
   next.sqg_events_on |= next.sqg_events_off;
   next.clock_gating_inhibit.offset = 0x37390;
   next.filters_markers = true;
   next.flush_caches = rdna::flush_caches<DRVTRACE_GFX10>;
   next.write_time_at_end = write_time_at_end<DRVTRACE_GFX10>;
   next.waves_per_simd = 20;
   return next;
}();

constexpr generation gfx10_3_generation = [] {
   generation next = successor(gfx10_generation, DRVTRACE_GFX10_3, "GFX10_3", 9, 7, 0x36);
   next.waves_per_simd = 16;
   return next;
}();

constexpr generation gfx11_generation = [] {
   generation next = successor(gfx10_3_generation, DRVTRACE_GFX11, "GFX11", 12, 11, 0x41);
   next.start_engine = start_gfx11_engine;
   next.traced_unit = [](uint32_t cu_mask) { return uint32_t(std::bit_width(cu_mask) - 1) / 2; };
   next.write_pointer = gfx11::write_pointer;
   next.status.offset = 0x367d0;
   next.counter.offset = 0x367e8;
   next.pointer_is_address = true;
   next.clock_gating_inhibit = {};
   next.filters_trace_registers = true;
   next.flush_caches = rdna::flush_caches<DRVTRACE_GFX11>;
   return next;
}();

constexpr generation gfx11_5_generation = [] {
   generation next = successor(gfx11_generation, DRVTRACE_GFX11_5, "GFX11_5", 13, 11, 0x43);
   next.pointer_is_address = false;
   return next;
}();

constexpr generation gfx12_generation = [] {
   generation next = successor(gfx11_5_generation, DRVTRACE_GFX12, "GFX12", 16, 12, 0x4e);
   next.start_engine = start_gfx12_engine;
   next.traced_unit = [](uint32_t) { return 0u; };
   next.address_bits = 57;
   next.sqg_events = {"SPI_SQG_EVENT_CTL", 0x31120};
   next.sqg_events_on = 3;
   next.sqg_events_off = 0;
   next.has_register_pairs = true;
   next.flush_caches = rdna::flush_caches<DRVTRACE_GFX12>;
   return next;
}();

constexpr generation all_generations[] = {
   gfx8_generation,  gfx9_generation,    gfx10_generation, gfx10_3_generation,
   gfx11_generation, gfx11_5_generation, gfx12_generation,
};

} // namespace

std::span<const generation>
generations()
{
   return all_generations;
}

const generation &
generation_of(const chip &chip)
{
   const auto *found = std::ranges::find(all_generations, chip.gfx_level, &generation::level);
   if (found == std::end(all_generations)) {
      throw std::invalid_argument("GFX" + std::to_string(chip.gfx_level / 10) + '.' +
                                  std::to_string(chip.gfx_level % 10) +
                                  " cannot be thread traced; use a GPU from GFX8 to GFX12");
   }
   if (chip.max_se < 1 || chip.max_se > DRVTRACE_AMD_MAX_SE) {
      throw std::invalid_argument("the chip has " + std::to_string(chip.max_se) +
                                  " shader engines; set max_se from 1 to 32");
   }
   for (uint32_t se = 0; se < chip.max_se; se++) {
      if (is_active(chip, se))
         return *found;
   }
   throw std::invalid_argument("every shader engine is fused off; set cu_mask for at least one");
}

} // namespace drvtrace::amd
