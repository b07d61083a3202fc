// Values and orders that the format, or the viewer, cannot take as they come.
#include "traced.hpp"

using namespace drvtrace;

namespace {

constexpr uint64_t gib = 1ull << 30;

void
names_of_any_length(void **)
{
   const traced device;
   const std::string huge(100'000, 'n'), split = std::string(1022, 'a') + "\u20ac";
   const char *names[] = {nullptr, "x", huge.c_str(), split.c_str(), "gone"};
   for (uint64_t i = 0; i < std::size(names); i++) {
      device.create(i + 1, 16);
      device.name(i + 1, names[i]);
   }
   device.name(5, nullptr);
   device.name(99, "of nothing");

   const saved_trace trace = device.capture();
   assert_int_equal(trace.resources.size(), 5);
   assert_int_equal(std::ranges::count(trace.resources, "", &saved_resource::name), 2);
   trace.named("x");
   trace.named(huge.substr(0, 1023));
   trace.named(split.substr(0, 1022));
}

void
the_last_name_within_a_tick_wins(void **)
{
   const uint64_t begin_ns = drvtrace_now_ns();
   const traced device;
   device.create(1, 16);
   for (int i = 0; i <= 20'000; i++)
      device.name(1, std::to_string(i).c_str());
   const saved_trace trace = device.capture();
   trace.named("20000");
   // A tick for each would have come to 0.64 s.
   assert_true(trace.seconds < double(drvtrace_now_ns() - begin_ns) / 1e9 + 0.1);
}

void
an_image_of_5_gib_keeps_its_size(void **)
{
   const traced device;
   device.allocate(1, 5 * gib, DRVTRACE_HEAP_INVISIBLE);
   device.create(1, 5 * gib, DRVTRACE_RESOURCE_IMAGE);
   device.bind(1, 1);
   const saved_trace trace = device.capture();
   assert_int_equal(trace.resources.at(0).size, 5 * gib);
   assert_int_equal(trace.heaps[DRVTRACE_HEAP_INVISIBLE].bytes, 5 * gib);
   assert_int_equal(rmv::get(trace.all<rmv::resource_create>().at(0), rmv::image::size),
                    UINT32_MAX);
}

void
wide_values_are_clamped_and_counted(void **)
{
   harness_divert_stderr();
   traced device;
   drvtrace_resource_info info = {1, 4096, DRVTRACE_RESOURCE_IMAGE};
   info.image = {
      .width = 65536, .height = 3, .depth = 1, .levels = 17, .layers = 4096, .dimensions = 2};
   drvtrace_memory_log_create(device.memory, &info);
   device.allocate(1, 4096);
   device.create(2, 8192);
   device.bind(2, 1, 1024);
   device.allocate(2, UINT64_MAX);

   const saved_trace trace = device.capture();
   const char *image = trace.all<rmv::resource_create>().at(0);
   assert_int_equal(rmv::get(image, rmv::image::last_x), 16383);
   assert_int_equal(rmv::get(image, rmv::image::last_y), 2);
   assert_int_equal(rmv::get(image, rmv::image::levels), 15);
   assert_int_equal(rmv::get(image, rmv::image::last_layer), 2047);
   assert_int_equal(trace.resources.at(1).size, 3072);
   device.finish();
   assert_non_null(strstr(harness_stderr(), "(2 clamped to fit the format; 1 dropped at a limit)"));
}

void
an_allocation_past_64_gib_keeps_its_total(void **)
{
   const traced device;
   device.allocate(1, 130 * gib);
   device.allocate(2, 70 * gib);
   drvtrace_memory_log_free(device.memory, 2);
   device.create(1, gib);
   device.bind(1, 1, 129 * gib);
   const saved_trace trace = device.capture();
   assert_int_equal(trace.heaps[DRVTRACE_HEAP_LOCAL].bytes, 130 * gib);
   assert_true(trace.resources.at(0).bound && trace.resources[0].size == gib);
}

void
a_pool_of_11_types_keeps_the_largest_8(void **)
{
   const traced device;
   drvtrace_resource_info info = {1, 0, DRVTRACE_RESOURCE_DESCRIPTOR_POOL};
   info.descriptor_pool = {100'000, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
   drvtrace_memory_log_create(device.memory, &info);
   device.create(2, 16);

   const saved_trace trace = device.capture();
   const char *pool = trace.all<rmv::resource_create>().at(0);
   assert_int_equal(trace.resources.size(), 2);
   assert_int_equal(rmv::get(pool, rmv::descriptor_pool::max_sets), 65535);
   assert_int_equal(rmv::get(pool, rmv::descriptor_pool::entries), 8);
   assert_int_equal(rmv::get(pool, rmv::descriptor_pool::type(7)), 3);
   assert_int_equal(rmv::get(pool, rmv::descriptor_pool::count(7)), 4);
}

void
many_allocations_come_in_no_order(void **)
{
   constexpr uint64_t count = 200'000;
   const traced device;
   for (uint64_t i = 1; i <= count; i++)
      device.allocate(i << 12, 4096 * (1 + i % 2));
   const saved_trace trace = device.capture();
   assert_int_equal(trace.allocations.size(), count);
   assert_int_equal(trace.heaps[DRVTRACE_HEAP_LOCAL].bytes, count * 6144);

   uint64_t previous = 0, rises = 0;
   for (const char *token : trace.all<rmv::virtual_allocate>()) {
      const uint64_t address = rmv::get(token, rmv::virtual_allocate::address);
      rises += address > std::exchange(previous, address);
   }
   assert_in_range(rises, count * 4 / 10, count * 6 / 10);
}

void
addresses_are_kept_unless_they_overlap(void **)
{
   const traced device;
   device.allocate(1, 8192, DRVTRACE_HEAP_LOCAL, 0xffff800000001000);
   device.allocate(2, 8192, DRVTRACE_HEAP_SYSTEM, 0x800000002000);
   const saved_trace trace = device.capture();
   assert_int_equal(trace.allocations.size(), 2);
   assert_true(trace.allocations.contains(0x800000001000));
   assert_false(trace.allocations.contains(0x800000002000));
}

void
a_second_bind_moves_an_image_with_its_name(void **)
{
   const traced device;
   device.allocate(1, 4096);
   device.allocate(2, 4096);
   device.create(1, 4096, DRVTRACE_RESOURCE_IMAGE);
   device.name(1, "moved");
   device.bind(1, 1);
   device.bind(1, 2);
   drvtrace_memory_log_free(device.memory, 1);
   assert_true(device.capture().named("moved").bound);
}

void
a_repeated_handle_lives_until_its_last_destruction(void **)
{
   const traced device;
   device.create(1, 16);
   device.create(1, 16);
   device.destroy(1);
   assert_int_equal(device.capture().resources.size(), 1);
   device.destroy(1);
   assert_int_equal(device.capture().resources.size(), 0);
}

void
page_tables_stay_within_the_viewers_room(void **)
{
   harness_divert_stderr();
   traced device;
   device.allocate(1, 4096);
   for (uint64_t window = 0; window < 70'000; window++)
      drvtrace_memory_log_pages(device.memory, window << 20, 4096, DRVTRACE_HEAP_SYSTEM);
   assert_int_equal(device.capture().all<rmv::page_table_update>().size(), 32768);
   device.finish();
   assert_non_null(strstr(harness_stderr(), "(37232 dropped at a limit)"));
}

void
snapshots_stay_within_the_viewers_room(void **)
{
   const traced device;
   for (int i = 0; i < 1500; i++)
      drvtrace_memory_log_snapshot(device.memory, std::to_string(i).c_str());
   const auto snapshots = device.capture().container.snapshots;
   assert_int_equal(snapshots.size(), 1001);
   assert_string_equal(snapshots[999].name.c_str(), "1499");
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(names_of_any_length),
      harness_test(the_last_name_within_a_tick_wins),
      harness_test(an_image_of_5_gib_keeps_its_size),
      harness_test(wide_values_are_clamped_and_counted),
      harness_test(an_allocation_past_64_gib_keeps_its_total),
      harness_test(a_pool_of_11_types_keeps_the_largest_8),
      harness_test(many_allocations_come_in_no_order),
      harness_test(addresses_are_kept_unless_they_overlap),
      harness_test(a_second_bind_moves_an_image_with_its_name),
      harness_test(a_repeated_handle_lives_until_its_last_destruction),
      harness_test(page_tables_stay_within_the_viewers_room),
      harness_test(snapshots_stay_within_the_viewers_room),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
