// What the tests of whole captures share.
#pragma once

#include "fake_driver.hpp"
#include "rgp_file.hpp"

// Bytes that differ for each engine, and along it.
inline std::string
pattern(uint32_t se, size_t size)
{
   std::string bytes(size, 0);
   for (size_t i = 0; i < size; i++)
      bytes[i] = char(i * 7 + i / 251 + se * 31);
   return bytes;
}

inline bool
contains(std::string_view text, std::string_view part)
{
   return text.find(part) != std::string::npos;
}

// Submits until the capture is complete, since a retry needs more work.
inline void
capture(fake_driver &driver, fake_gpu::queue &queue, const char *config = nullptr)
{
   assert_true(driver.request(config));
   const auto step = [&] {
      if (driver.state() == DRVTRACE_STATE_REQUESTED)
         driver.submit(queue, "captured");
      return drvtrace_session_collect(driver.session, nullptr, nullptr);
   };
   harness_wait_for(step());
}

inline void
close_and_expect_clean_gpu(fake_driver &driver)
{
   driver.close();
   assert_string_equal(driver.gpu.faults.empty() ? "" : driver.gpu.faults[0].c_str(), "");
   assert_false(driver.gpu.is_tracing());
   assert_int_equal(driver.gpu.buffers.size(), 0);
   assert_int_equal(driver.gpu.profiling, 0);
}
