// What a log function leaves for the model, and how that is packed. Each number is stored as the
// bytes in which it differs from the last record of its kind, so a buffer's life takes about 20.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

namespace drvtrace::memory {

// With the words of each.
enum record_kind : uint8_t {
   record_destroy, // handle
   record_free,    // handle
   record_mark,    // mark
   record_failure, // size

   record_buffer,    // handle, size, buffer_traits
   record_bind,      // resource, allocation, offset
   record_cpu_map,   // handle, mapped
   record_residency, // handle, resident
   record_pages,     // address, size, heap
   record_trigger,   // the capture's address, reason

   // The first word counts the bytes that follow.
   record_allocate,   // a drvtrace_allocation_info
   record_create,     // a drvtrace_resource_info
   record_other_bind, // a drvtrace_bind_info
   record_name,       // text, whose resource is the second word
   record_snapshot,   // text
};

using record_words = std::array<uint64_t, 3>;

struct record {
   uint64_t ticks;
   record_kind kind;
   record_words words;
   const char *bytes;

   std::string_view text() const { return {bytes, size_t(words[0])}; }
   template <typename Info>
   Info info() const
   {
      Info result;
      memcpy(&result, bytes, sizeof(result));
      return result;
   }
};

// One for each end of a stream of records. A record is a 16-bit header, with its kind and the size
// of each number, then its ticks, its words and its bytes.
class record_codec {
   static constexpr size_t header_size = sizeof(uint16_t);

public:
   // The room that `pack` needs, beside that for the bytes.
   static constexpr size_t max_size = header_size + sizeof(uint64_t) + sizeof(record_words);

   // Returns the size.
   [[gnu::always_inline]] size_t pack(char *out, uint64_t ticks, record_kind kind,
                                      const record_words &words, const void *bytes)
   {
      unsigned header = kind;
      size_t size = header_size;
      const auto put = [&](unsigned field, uint64_t number) {
         // Counting from the other end is much slower on AMD's processors.
         const unsigned zero_bytes = unsigned(__builtin_ctzll(__builtin_bswap64(number | 1))) / 8;
         header |= zero_bytes << field_shift(field);
         memcpy(out + size, &number, sizeof(number));
         size += sizeof(number) - zero_bytes;
      };
#pragma GCC unroll 3
      for (unsigned i = 0; i < word_count(kind); i++)
         put(1 + i, words[i] ^ std::exchange(last_words[kind][i], words[i]));
      put(0, ticks - std::exchange(last_ticks, ticks));
      memcpy(out, &header, header_size);
      if (!has_bytes(kind))
         return size;
      memcpy(out + size, bytes, words[0]);
      return size + words[0];
   }

   // Returns the end. Reads nothing past it, since that may be being written, but up to 8 bytes
   // before `in`.
   [[gnu::always_inline]] const char *unpack(const char *in, record &result)
   {
      uint16_t header;
      memcpy(&header, in, sizeof(header));
      in += sizeof(header);
      const auto get = [&](unsigned field) {
         const unsigned zero_bytes = header >> field_shift(field) & 7;
         in += sizeof(uint64_t) - zero_bytes;
         uint64_t number;
         memcpy(&number, in - sizeof(number), sizeof(number));
         return number >> 8 * zero_bytes;
      };
      const auto kind = record_kind(header % (1 << kind_bits));
      record_words &last = last_words[kind];
      result.kind = kind;
      result.words[0] = last[0] ^= get(1);
      if (word_count(kind) > 1) {
         result.words[1] = last[1] ^= get(2);
         result.words[2] = last[2] ^= get(3);
      }
      result.ticks = last_ticks += get(0);
      result.bytes = in;
      return has_bytes(kind) ? in + last[0] : in;
   }

private:
   static constexpr unsigned kind_bits = 4;
   static constexpr unsigned field_shift(unsigned field)
   {
      return kind_bits + 3 * field;
   }
   static constexpr unsigned word_count(record_kind kind)
   {
      return kind < record_buffer ? 1 : 3;
   }
   static constexpr bool has_bytes(record_kind kind)
   {
      return kind >= record_allocate;
   }

   uint64_t last_ticks = 0;
   record_words last_words[1 << kind_bits] = {};
};

} // namespace drvtrace::memory
