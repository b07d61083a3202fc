// Protobuf fields written straight to memory. Spans take this path, since protozero's writer checks
// its capacity at every byte and moves each nested message.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <protozero/varint.hpp>
#include <string_view>
#include <utility>

namespace drvtrace {

// Bytes that grow without being zeroed first.
class byte_buffer {
public:
   byte_buffer() = default;
   byte_buffer(byte_buffer &&other) noexcept { *this = std::move(other); }
   byte_buffer &operator=(byte_buffer &&other) noexcept
   {
      std::swap(bytes, other.bytes);
      std::swap(used, other.used);
      std::swap(allocated, other.allocated);
      return *this;
   }

   // Returns room for `size` more bytes, which count once `commit` is told where they end.
   char *reserve(size_t size)
   {
      if (size > allocated - used) [[unlikely]]
         reallocate(std::max(used + size, 2 * allocated));
      return bytes.get() + used;
   }
   void commit(const char *end) { used = end - bytes.get(); }
   void append(std::string_view text) { commit(std::ranges::copy(text, reserve(text.size())).out); }

   void clear() { used = 0; }
   void shrink_to_fit() { reallocate(used); }
   size_t size() const { return used; }
   size_t capacity() const { return allocated; }
   std::string_view view() const { return {bytes.get(), used}; }

private:
   void reallocate(size_t size)
   {
      std::unique_ptr<char[]> other(new char[size]);
      std::ranges::copy(view(), other.get());
      bytes = std::move(other);
      allocated = size;
   }

   std::unique_ptr<char[]> bytes;
   size_t used = 0;
   size_t allocated = 0;
};

// Each function writes at `out`, and returns where it stopped.
namespace wire {

// A tag and a varint take no more.
constexpr size_t max_field_head = 12;

inline char *
put_varint(char *out, uint64_t value)
{
   if (value < 0x80) [[likely]] {
      *out = char(value);
      return out + 1;
   }
   return out + protozero::add_varint_to_buffer(out, value);
}

inline char *
put_uint(char *out, uint32_t field, uint64_t value)
{
   return put_varint(put_varint(out, field << 3), value);
}

// The head of a string or a message.
inline char *
put_length(char *out, uint32_t field, size_t size)
{
   return put_varint(put_varint(out, field << 3 | 2), size);
}

// Most texts are too short to repay a call to memcpy.
[[gnu::always_inline]] inline char *
put_raw(char *out, std::string_view text)
{
   const char *in = text.data();
   const size_t size = text.size();
   if (size > 16) {
      memcpy(out, in, size);
   } else if (size >= 8) {
      memcpy(out, in, 8);
      memcpy(out + size - 8, in + size - 8, 8);
   } else if (size >= 4) {
      memcpy(out, in, 4);
      memcpy(out + size - 4, in + size - 4, 4);
   } else if (size) {
      out[0] = in[0];
      out[size / 2] = in[size / 2];
      out[size - 1] = in[size - 1];
   }
   return out + size;
}

[[gnu::always_inline]] inline char *
put_string(char *out, uint32_t field, std::string_view text)
{
   return put_raw(put_length(out, field, text.size()), text);
}

// For a field numbered below 16.
inline size_t
string_size(std::string_view text)
{
   return (text.size() < 0x80 ? 2 : 1 + protozero::length_of_varint(text.size())) + text.size();
}

} // namespace wire
} // namespace drvtrace
