// How fields become text: against printf, and in the Perfetto glue.
#include "fake_driver.h"
#include "harness.h"
#include "sample_tracepoints_perfetto.h"

#include <cstdio>
#include <cstdlib>
#include <random>

static_assert(SAMPLE_ADDITIONAL_CODE);

namespace {

template <typename Record>
std::string
printed(const char *traces, Record record)
{
   fake_driver driver;
   u_trace ut;
   fake_configure(traces, "out");
   fake_init(&driver, 8);
   u_trace_init(&ut, &driver.utctx);
   record(driver, &ut);
   fake_submit(&ut, 0, true);
   u_trace_context_fini(&driver.utctx);
   char *bytes = harness_read("out", nullptr);
   std::string text = bytes;
   free(bytes);
   return text;
}

[[gnu::format(printf, 2, 3)]] void
append(std::string &text, const char *format, ...)
{
   char line[1024];
   va_list args;
   va_start(args, format);
   vsnprintf(line, sizeof(line), format, args);
   va_end(args);
   text += line;
}

void
numbers_and_times_print_as_printf_does(void **)
{
   std::mt19937_64 random(1);
   const auto number = [&]() -> uint64_t {
      uint64_t power = 1;
      for (unsigned digits = random() % 20; digits; digits--)
         power *= 10;
      const uint64_t value = random() % 2 ? random() >> random() % 64 : power - random() % 2;
      return random() % 4 ? value : -value;
   };

   std::string lines, csv_starts;
   const auto record = [&](fake_driver &driver, u_trace *ut) {
      random.seed(1);
      lines = csv_starts = "";
      for (uint64_t i = 0, last_ns = 0; i < 20000; i++) {
         const uint64_t ns = driver.now_ns = (i % 2 ? last_ns + number() : number()) | (i % 3 == 0);
         const uint64_t now_ns = ns ? ns : last_ns;
         const uint64_t n = number();
         const int small = n;
         const double real = small / 7.0;
         const void *pointer = reinterpret_cast<void *>(n);
         trace_numbers(ut, nullptr, n, n, n, small, small, small, n, real, pointer, small, "%s%n");
         append(lines,
                "%016" PRIu64 " %+9" PRId64 ": numbers: u64=%" PRIu64 ", s64=%" PRId64
                ", x64=%#" PRIx64
                ", s32=%d, wrapped=%u, byte=%hhu, padded=%08X%%, real=%.3f, pointer=%p, width=%*c, "
                "format=%%s%%n, \n",
                now_ns, last_ns ? int64_t(now_ns - last_ns) : 0, n, int64_t(n), n, small,
                unsigned(n), uint8_t(n), unsigned(n), real, pointer, small & 7, 'x');
         append(csv_starts, "0,0,%" PRIu64 ",n", now_ns);
         last_ns = now_ns;
      }
   };
   const std::string text = printed("print", record);
   assert_true(text.substr(text.find('\n') + 1).starts_with(lines));

   const std::string csv = printed("print_csv", record);
   std::string starts;
   for (size_t at = csv.find('\n') + 1; csv[at] != '\n'; at = csv.find('\n', at) + 1)
      starts += csv.substr(at, csv.find('n', at) + 1 - at);
   assert_true(starts == csv_starts);
}

void
each_kind_of_argument_prints(void **)
{
   const auto record = [](fake_driver &, u_trace *ut) {
      sample_digest digest = "0123abcd";
      const sample_size size = {3, 4}, nothing = {};
      const uint32_t list[] = {2, 10, 20};
      trace_fixed(ut, nullptr, "fills it");
      trace_label(ut, nullptr, nullptr, 1);
      trace_custom(ut, nullptr, &size);
      trace_custom(ut, nullptr, &nothing);
      trace_blobs(ut, nullptr, digest, &size, "odd", reinterpret_cast<const sample_list *>(list));
      trace_silent(ut, nullptr, 1);
      trace_quiet(ut, nullptr);
   };
   const std::string text = printed("print", record);
   assert_string_equal(text.c_str() + text.find('\n') + 1,
                       "0000000000001000        +0: fixed: name=fill, \n"
                       "0000000000001010       +10: label: str=, id=1, \n"
                       "0000000000001020       +10: custom: area \"12\"\n"
                       "0000000000001030       +10: custom: area \"0\" (empty)\n"
                       "0000000000001040       +10: blobs: digest=0123abcd, size=4, str=odd, "
                       "list=backend0 10 20, \n"
                       "0000000000001050       +10: silent\n"
                       "ELAPSED: 50 ns\nEND OF FRAME 0\n");

   const std::string json = printed("print_json", record);
   assert_int_equal(harness_occurrences(json.c_str(), R"({"unstructured": "area \"12\""})"), 1);
   assert_int_equal(harness_occurrences(json.c_str(), R"("list": "backend1 10 20"})"), 1);
}

void
a_csv_field_is_quoted_if_it_has_to_be(void **)
{
   const std::string text = printed("print_csv_columns", [](fake_driver &, u_trace *ut) {
      sample_digest digest = "a,b";
      const sample_size size = {3, 4};
      const sample_list list = {0};
      trace_blobs(ut, nullptr, digest, &size, "say \"c\"", &list);
   });
   assert_string_equal(text.c_str() + text.find('\n') + 1,
                       R"(0,0,1000,blobs,"digest=a,b", size=4,"str=say ""c""", list=backend0, )"
                       "\n\n");
}

void
ranges_indent_and_add_up(void **)
{
   harness_divert_stderr();
   const std::string text = printed("print,ranges", [](fake_driver &driver, u_trace *ut) {
      driver.step_ns = 600;
      trace_end_pass(ut, nullptr);
      trace_begin_pass(ut, nullptr, 1, 100);
      for (const uint32_t size : {7, 8, 8}) {
         trace_begin_pass(ut, nullptr, 1, size);
         trace_end_pass(ut, nullptr);
      }
      trace_end_pass(ut, nullptr);
   });
   assert_string_equal(
      harness_stderr(),
      "TRACEPOINT RANGE STATS:\n"
      "begin_pass size=100 (avg/frame=4.20us avg=4.20us count=1 total=4.20us)\n"
      "   begin_pass size=8 (avg/frame=1.20us avg=600.00ns count=2 total=1.20us)\n"
      "   begin_pass size=7 (avg/frame=600.00ns avg=600.00ns count=1 total=600.00ns)\n");
   assert_int_equal(harness_occurrences(text.c_str(), ": end_pass\n"), 2);
   assert_int_equal(harness_occurrences(text.c_str(), ":    end_pass\n"), 3);
}

void
the_glue_fills_a_span(void **)
{
   assert_string_equal(sample_names[1], "number");

   u_trace_span_event event("pass");
   const struct trace_begin_pass pass = {0xc0ffee, 64};
   trace_payload_as_extra_begin_pass(&event, &pass, nullptr);
   const struct trace_custom custom = {12};
   trace_payload_as_extra_custom(&event, &custom, nullptr);
   const struct trace_indirect indirect = {1};
   const uint32_t captured[] = {2, 3, 0, 4, 5};
   trace_payload_as_extra_indirect(&event, &indirect, captured);

   std::string args;
   for (uint32_t i = 0; i < event.info.arg_count; i++)
      append(args, "%s=%s ", event.info.args[i].name, event.info.args[i].value);
   assert_string_equal(args.c_str(), "size=64 area=12 id=1 count=2 hash=0x3 size=4x5 ");
   assert_int_equal(event.info.command_buffer, 0xc0ffee);
}

void
long_values_reach_a_span_whole(void **)
{
   const std::string label(100'000, '"');
   struct trace_numbers payload = {};
   payload.format = label.c_str();
   payload.real = 1e300;
   u_trace_span_event event;
   trace_payload_as_extra_numbers(&event, &payload, nullptr);
   assert_int_equal(strlen(event.info.args[7].value), 305);
   assert_true(event.info.args[10].value == label);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(numbers_and_times_print_as_printf_does),
      harness_test(each_kind_of_argument_prints),
      harness_test(a_csv_field_is_quoted_if_it_has_to_be),
      harness_test(ranges_indent_and_add_up),
      harness_test(the_glue_fills_a_span),
      harness_test(long_values_reach_a_span_whole),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
