// Splits a legacy .rgp file by byte offsets, without the library's description of it.
#pragma once

#include "harness.h"

#include <cstring>
#include <string>
#include <vector>

template <typename Value>
Value
value_at(std::string_view bytes, size_t offset)
{
   Value value;
   assert_true(offset + sizeof(value) <= bytes.size());
   memcpy(&value, bytes.data() + offset, sizeof(value));
   return value;
}

inline std::string
read_bytes(const std::string &path)
{
   size_t size;
   char *bytes = harness_read(path.c_str(), &size);
   std::string result(bytes, size);
   free(bytes);
   return result;
}

struct rgp_file {
   enum type {
      asic_info = 0,
      sqtt_desc = 1,
      sqtt_data = 2,
      api_info = 3,
      queue_timings = 5,
      calibration = 6,
      cpu_info = 7,
      code_objects = 9,
      loader_events = 10,
      psos = 11,
      derived_counters = 128,
   };

   explicit rgp_file(const char *path) : bytes(path ? read_bytes(path) : "")
   {
      assert_int_equal(value_at<uint32_t>(bytes, 0), 0x50303042);
   }

   // What follows the header of each chunk of a type.
   std::vector<std::string_view> chunks(type wanted) const
   {
      std::vector<std::string_view> found;
      size_t offset = 56;
      for (uint32_t size; offset < bytes.size(); offset += size) {
         size = value_at<uint32_t>(bytes, offset + 8);
         if (uint8_t(bytes[offset]) == wanted)
            found.push_back(std::string_view(bytes).substr(offset + 16, size - 16));
      }
      assert_int_equal(offset, bytes.size());
      return found;
   }

   std::string_view chunk(type wanted) const
   {
      assert_int_equal(chunks(wanted).size(), 1);
      return chunks(wanted)[0];
   }

   std::string_view tokens(size_t index) const { return chunks(sqtt_data).at(index).substr(8); }

   std::string bytes;
};
