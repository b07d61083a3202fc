#include "fake_driver.hpp"
#include "rgp_file.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

using nlohmann::json;
using words = std::vector<uint32_t>;

static uint64_t
hex(const json &text)
{
   return std::stoull(text.get<std::string>(), nullptr, 16);
}

static uint32_t
flush_bits(const json &names)
{
   const std::map<std::string, uint32_t> bits = {
      {"cs_partial_flush", DRVTRACE_SQTT_FLUSH_CS_PARTIAL},
      {"pfp_sync_me", DRVTRACE_SQTT_FLUSH_PFP_SYNC_ME},
      {"inval_tcp", DRVTRACE_SQTT_FLUSH_INVAL_VMEM_L0},
      {"inval_sqI", DRVTRACE_SQTT_FLUSH_INVAL_ICACHE},
      {"inval_sqK", DRVTRACE_SQTT_FLUSH_INVAL_SMEM_L0},
      {"flush_tcc", DRVTRACE_SQTT_FLUSH_L2},
      {"inval_tcc", DRVTRACE_SQTT_FLUSH_INVAL_L2},
      {"inval_gl1", DRVTRACE_SQTT_FLUSH_INVAL_L1},
   };
   uint32_t result = 0;
   for (const json &name : names)
      result |= bits.at(name);
   return result;
}

// Makes the call that RADV's marker stands for.
static uint32_t *
replay(drvtrace_sqtt_markers *markers, uint32_t *cs, const json &step)
{
   const std::string kind = step.value("marker", "");
   const uint32_t type = step.value("api_type", 0);
   if (kind == "cb_start")
      return drvtrace_sqtt_mark_begin(markers, cs, step["queue"], step["queue_flags"]);
   if (kind == "cb_end")
      return drvtrace_sqtt_mark_end(markers, cs);
   if (kind == "api_begin")
      return drvtrace_sqtt_mark_api_begin(markers, cs, drvtrace_sqtt_api(type));
   if (kind == "api_end")
      return drvtrace_sqtt_mark_api_end(markers, cs, drvtrace_sqtt_api(type));
   if (kind == "pipeline_bind")
      return drvtrace_sqtt_mark_bind(markers, cs, step["bind_point"], hex(step["api_pso_hash"]));
   if (kind == "barrier_start")
      return drvtrace_sqtt_mark_barrier_start(markers, cs, hex(step["reason"]));
   if (kind == "barrier_end")
      return drvtrace_sqtt_mark_barrier_end(markers, cs, flush_bits(step["flags"]));
   if (step.contains("dims")) {
      const words dims = step["dims"];
      return drvtrace_sqtt_mark_dispatch(markers, cs, drvtrace_sqtt_event(type), dims[0], dims[1],
                                         dims[2]);
   }
   if (kind == "event")
      return drvtrace_sqtt_mark_event(markers, cs, drvtrace_sqtt_event(type));
   if (kind == "user_event") {
      const auto label = step["type"] == "push"  ? DRVTRACE_SQTT_LABEL_PUSH
                         : step["type"] == "pop" ? DRVTRACE_SQTT_LABEL_POP
                                                 : DRVTRACE_SQTT_LABEL_INSERT;
      return drvtrace_sqtt_mark_label(markers, cs, label, step.value("text", "").c_str());
   }
   return step.contains("event") ? drvtrace_sqtt_mark_event_end(markers, cs, false) : cs;
}

static void
markers_equal_radvs(void **)
{
   const std::map<std::string, uint32_t> levels = {
      {"GFX8", 80},   {"GFX9", 90},     {"GFX10", 100}, {"GFX10_3", 103},
      {"GFX11", 110}, {"GFX11_5", 115}, {"GFX12", 120}};
   unsigned buffers = 0;
   for (const auto &entry : std::filesystem::directory_iterator(getenv("TEST_SOURCE_DIR") +
                                                                std::string("/tests/data/amd"))) {
      if (entry.path().extension() != ".json")
         continue;
      const json data = json::parse(read_bytes(entry.path()));
      for (const auto &[queue, steps] : data["markers"].items()) {
         fake_driver driver(fake_chip(levels.at(data["device"]["gfx_level"]), 1));
         driver.params.device_id = hex(steps[0]["device_id"]);
         driver.open();
         drvtrace_sqtt_markers on, off;
         drvtrace_sqtt_markers_init(&on, driver.sqtt, drvtrace_sqtt_queue_type(queue == "compute"));
         drvtrace_sqtt_markers_init(&off, nullptr, DRVTRACE_SQTT_QUEUE_GRAPHICS);

         for (const json &step : steps) {
            std::istringstream text(step.value("dwords", ""));
            text >> std::hex;
            const words expected(std::istream_iterator<uint32_t>(text), {});
            uint32_t cs[DRVTRACE_SQTT_MARKER_DWORDS];
            assert_int_equal(replay(&on, cs, step) - cs, expected.size());
            assert_true(std::equal(expected.begin(), expected.end(), cs));
            assert_null(replay(&off, nullptr, step));
         }
         buffers++;
      }
   }
   assert_int_equal(buffers, 14);
}

// Without the packets around them.
static words
payload(const uint32_t *cs, const uint32_t *end)
{
   words result;
   while (cs < end) {
      const uint32_t count = cs[0] >> 16 & 0x3fff;
      assert_in_range(count, 1, 2);
      result.insert(result.end(), cs + 2, cs + 2 + count);
      cs += 2 + count;
   }
   return result;
}

static void
a_barrier_ends_once_and_counts_its_transitions(void **)
{
   drvtrace_sqtt_markers markers = {.packet_header = 0xc0007900, .cb_id = 2};
   uint32_t start[64], *cs = start;
   cs = drvtrace_sqtt_mark_transition(&markers, cs, DRVTRACE_SQTT_TRANSITION_INIT_MASK_RAM);
   cs = drvtrace_sqtt_mark_barrier_start(&markers, cs, DRVTRACE_SQTT_BARRIER_WAIT_EVENTS);
   cs = drvtrace_sqtt_mark_transition(&markers, cs, DRVTRACE_SQTT_TRANSITION_DCC_DECOMPRESS);
   cs = drvtrace_sqtt_mark_transition(&markers, cs, DRVTRACE_SQTT_TRANSITION_INIT_MASK_RAM);
   cs = drvtrace_sqtt_mark_barrier_start(&markers, cs, DRVTRACE_SQTT_BARRIER_UNKNOWN);
   cs = drvtrace_sqtt_mark_barrier_end(&markers, cs, 0xffff);
   cs = drvtrace_sqtt_mark_barrier_end(&markers, cs, 0xffff);
   cs = drvtrace_sqtt_mark_barrier_start(&markers, cs, 1);
   cs = drvtrace_sqtt_mark_end(&markers, cs);
   const words expected = {0x103,   3,     0x409,      0,          0x4009,     0,     0x104,
                           2 << 10, 0x103, 0xffffffff, 0xf8000104, 0x040003ff, 0x103, 1,
                           0x104,   0,     0x102,      0,          0};
   assert_true(payload(start, cs) == expected);
}

static void
labels_of_any_length_fit_and_stay_whole(void **)
{
   drvtrace_sqtt_markers markers = {.packet_header = 0xc0007900};
   words cs(DRVTRACE_SQTT_LABEL_DWORDS);
   for (const size_t length :
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 4092, 4093, 4094, 4095, 4096, 100'000}) {
      const std::string text = std::string(length, 'a') + "\u20ac";
      const uint32_t *end = drvtrace_sqtt_mark_kernel(
         &markers, cs.data(), DRVTRACE_SQTT_KERNEL_ND_RANGE, 1, text.c_str(), 1, 2, 3);
      assert_true(end <= cs.data() + cs.size());

      std::string expected =
         text.size() <= 4096 ? text : text.substr(0, std::min<size_t>(length, 4096));
      expected.resize((expected.size() + 3) / 4 * 4);
      const words found = payload(cs.data(), end);
      assert_int_equal(found.size(), 3 + 2 + expected.size() / 4 + 6);
      assert_int_equal(found[3], 0x3005);
      assert_int_equal(found[4], expected.size());
      assert_memory_equal(&found[5], expected.data(), expected.size());
   }
   const uint32_t *end =
      drvtrace_sqtt_mark_label(&markers, cs.data(), DRVTRACE_SQTT_LABEL_PUSH, nullptr);
   assert_true(payload(cs.data(), end) == words({0x2005, 0}));
}

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(markers_equal_radvs),
      harness_test(a_barrier_ends_once_and_counts_its_transitions),
      harness_test(labels_of_any_length_fit_and_stay_whole),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
