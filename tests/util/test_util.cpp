#include "util/clock.hpp"
#include "util/file.hpp"
#include "util/log.hpp"
#include "util/settings.hpp"
#include "util/structure_chain.hpp"

#include <csignal>
#include <random>
#include <stdexcept>
#include <sys/resource.h>

#include "harness.h"

using namespace drvtrace;

namespace {

void
sizes_as_people_type_them(void **)
{
   for (const char *text : {"65536", "64K", " 64 kb\r\n", "64KiB", "0x10000", "65536B", "0.0625M"})
      assert_int_equal(parse_size(text).value_or(0), 65536);
   for (const char *text :
        {"", "K", "-1", "1.5", "1,5M", "1e3K", "64KK", "64bb", "99999999999999G", "1,000"})
      assert_false(parse_size(text).has_value());
   assert_int_equal(parse_count("010").value_or(0), 10);
}

void
times_as_people_type_them(void **)
{
   const auto read = [](const char *text) {
      setenv("TIME", text, true);
      return env_duration_ns("TIME", ns_per_ms, 7200 * ns_per_s).value_or(0);
   };
   for (const char *text : {"1500", "1500ms", " 1.5 S\r\n", "1.5sec", "0.025min", "1500000us"})
      assert_int_equal(read(text), 1500 * ns_per_ms);
   harness_divert_stderr();
   for (const char *text : {"1,5", "-1", "5m", "s", "nan", "2.1h"})
      assert_int_equal(read(text), 0);
   assert_int_equal(harness_occurrences(harness_stderr(), "from 0 to 2h\n"), 6);
}

void
a_tilde_is_the_home_folder(void **)
{
   setenv("HOME", "/home/me", true);
   for (const auto &[typed, meant] :
        {std::pair("~", "/home/me"), {" ~/traces", "/home/me/traces"}, {"/~/a", "/~/a"}}) {
      setenv("FOLDER", typed, true);
      assert_string_equal(env_path("FOLDER").c_str(), meant);
   }
}

void
printable_text_has_no_controls_and_is_stable(void **)
{
   assert_string_equal(printable("caf\xc3\xa9 \xf0\x9f\x8e\xae").c_str(),
                       "caf\xc3\xa9 \xf0\x9f\x8e\xae");
   assert_string_equal(printable("\x1b\xc2\x9b\xed\xa0\x80").c_str(),
                       "\\x1b\\xc2\\x9b\\xed\\xa0\\x80");
   std::mt19937 random(1);
   for (int round = 0; round < 2000; round++) {
      std::string text(random() % 12, '\0');
      for (char &byte : text)
         byte = char(random());
      const std::string shown = printable(text);
      for (const unsigned char byte : shown)
         assert_true(byte >= 0x20 && byte != 0x7f);
      assert_true(printable(shown) == shown);
   }
}

void
a_closed_pipe_raises_no_signal(void **)
{
   int ends[2];
   assert_int_equal(pipe(ends), 0);
   close(ends[0]);
   const unique_fd broken(ends[1]);
   const auto previous = signal(SIGPIPE, SIG_DFL);
   errno = EAGAIN;
   write_quietly(broken.get(), "text");
   assert_int_equal(errno, EAGAIN);
   signal(SIGPIPE, previous);
}

void
a_file_is_absent_until_published(void **)
{
   output_file("abandoned").append("text");
   assert_int_equal(rmdir("abandoned"), 0);
   for (const char *expected : {"new/folder/stem.x", "new/folder/stem-2.x"}) {
      output_file file("new/folder");
      file.append("text");
      file.publish("stem", ".x");
      assert_string_equal(file.path().c_str(), expected);
      assert_string_equal(read_small_file(expected, 4).c_str(), "text");
   }
}

void
a_failed_append_leaves_the_whole_records(void **)
{
   output_file file(".");
   file.publish("stem", ".x");
   file.append("whole");

   rlimit before;
   getrlimit(RLIMIT_FSIZE, &before);
   const rlimit small = {8, before.rlim_max};
   setrlimit(RLIMIT_FSIZE, &small);
   std::string message;
   try {
      file.append("does not fit");
   } catch (const std::runtime_error &error) {
      message = error.what();
   }
   setrlimit(RLIMIT_FSIZE, &before);
   assert_int_equal(harness_occurrences(message.c_str(), "free some space"), 1);
   assert_string_equal(read_small_file("stem.x", 100).c_str(), "whole");
}

void
a_chain_is_edited_in_a_copy(void **)
{
   struct node {
      int type;
      const void *next;
      int value;
   };
   const auto size_of = [](int type) { return type < 3 ? sizeof(node) : 0; };
   const node last = {0, nullptr, 0}, unknown = {3, &last, 30}, second = {2, &unknown, 20},
              first = {1, &second, 10};
   const void *chain = &first;
   chain_copy copy;
   assert_null(copy.edit<node>(chain, 0, size_of));
   assert_ptr_equal(chain, &first);
   copy.edit<node>(chain, 2, size_of)->value = 21;
   assert_int_equal(second.value, 20);
   assert_int_equal(find_structure<node>(chain, 1)->value, 10);
   assert_int_equal(find_structure<node>(chain, 2)->value, 21);
   assert_ptr_equal(find_structure<node>(chain, 0), &last);
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      harness_test(sizes_as_people_type_them),
      harness_test(times_as_people_type_them),
      harness_test(a_tilde_is_the_home_folder),
      harness_test(printable_text_has_no_controls_and_is_stable),
      harness_test(a_closed_pipe_raises_no_signal),
      harness_test(a_file_is_absent_until_published),
      harness_test(a_failed_append_leaves_the_whole_records),
      harness_test(a_chain_is_edited_in_a_copy),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
