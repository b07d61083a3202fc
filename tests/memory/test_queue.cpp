// The queue of records by itself, with this thread as its reader.
#include "common/memory/record_queue.hpp"

#include "harness.h"

#include <random>
#include <string>
#include <sys/mman.h>

using namespace drvtrace::memory;

static bool maps_fail;

extern "C" void *__real_mmap64(void *at, size_t size, int access, int flags, int fd,
                               off64_t offset);

extern "C" void *
__wrap_mmap64(void *at, size_t size, int access, int flags, int fd, off64_t offset)
{
   return maps_fail ? MAP_FAILED : __real_mmap64(at, size, access, flags, fd, offset);
}

namespace {

constexpr size_t mib = 1 << 20;

// Logs 1000 bytes a record, and reads only when the queue makes it.
struct flood {
   explicit flood(size_t storage)
      : queue(
           storage, [] {}, [this] { read(); })
   {
   }

   void log(size_t bytes)
   {
      static const char text[1000] = {};
      for (const size_t end = logged + bytes; logged < end; logged += sizeof(text))
         queue.append(record_name, {sizeof(text), logged}, text);
   }
   void read()
   {
      for (const record &each : queue.read().records)
         assert_int_equal(each.words[1], std::exchange(taken, taken + each.text().size()));
   }

   record_queue queue;
   size_t logged = 0, taken = 0;
};

void
numbers_of_every_width_come_back(void **)
{
   record_queue queue(
      mib, [] {}, [] { fail(); });
   std::mt19937_64 random;
   const auto number = [&] { return random() % 9 ? random() >> random() % 64 : 0; };
   std::vector<std::pair<record_words, std::string>> logged(20'000);
   for (auto &[words, text] : logged) {
      text.assign(random() % 4 ? 0 : random() % 40, char(random()));
      words = {text.empty() ? number() : text.size(), number(), number()};
      if (text.empty())
         queue.append(record_pages, words);
      else
         queue.append(record_name, words, text.data());
   }

   for (auto expected = logged.begin(); expected != logged.end();) {
      const auto batch = queue.read().records;
      assert_false(batch.empty());
      for (const record &each : batch) {
         const auto &[words, text] = *expected++;
         assert_true(each.words == words);
         assert_true(text.empty() ? each.kind == record_pages : each.text() == text);
      }
   }
   assert_true(queue.read().records.empty());
}

void
records_are_kept_until_they_outgrow_the_storage(void **)
{
   flood source(8 * mib);
   source.log(7 * mib);
   assert_true(source.queue.keep());
   source.log(mib);
   assert_false(source.queue.keep());
   assert_int_equal(source.taken, 0);
}

void
the_storage_shrinks_as_it_is_read(void **)
{
   flood source(8 * mib);
   source.log(10 * mib);
   assert_int_equal(source.taken, 0);
   while (!source.taken)
      source.log(1);
   assert_in_range(source.taken, 1, mib);
   source.log(10 * mib);
   assert_in_range(source.logged - source.taken, 2 * mib, 3 * mib + 65536);

   while (source.taken < source.logged)
      source.read();
   assert_false(source.queue.keep());
}

void
records_that_find_no_memory_are_counted(void **)
{
   record_queue queue(
      mib, [] {}, [] { fail(); });
   // It fails for the thread's first chunk, and later for its second.
   uint64_t logged = 0;
   for (const uint64_t lost : {1, 2}) {
      for (maps_fail = true; queue.lost() < lost;)
         queue.append(record_free, {++logged});
      maps_fail = false;
      queue.append(record_free, {++logged});
   }

   std::vector<uint64_t> handles;
   for (auto batch = queue.read(); !batch.records.empty(); batch = queue.read()) {
      for (const record &each : batch.records)
         handles.push_back(each.words[0]);
   }
   assert_int_equal(handles.size(), logged - 2);
   assert_int_equal(handles.front(), 2);
   assert_int_equal(handles.back(), logged);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      cmocka_unit_test(numbers_of_every_width_come_back),
      cmocka_unit_test(records_are_kept_until_they_outgrow_the_storage),
      cmocka_unit_test(the_storage_shrinks_as_it_is_read),
      cmocka_unit_test(records_that_find_no_memory_are_counted),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
