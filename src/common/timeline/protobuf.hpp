// Conveniences over protozero. Reading throws protozero::exception if the message is malformed.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string_view>

namespace drvtrace::protobuf {

inline void
add_bytes(protozero::pbf_writer &message, uint32_t field, std::string_view bytes)
{
   message.add_bytes(field, bytes.empty() ? "" : bytes.data(), bytes.size());
}

inline std::string_view
next_bytes(protozero::pbf_reader &fields)
{
   const protozero::data_view view = fields.get_view();
   return {view.data(), view.size()};
}

template <typename Function>
void
for_each_bytes(std::string_view message, uint32_t field, Function &&function)
{
   protozero::pbf_reader fields(message.data(), message.size());
   while (fields.next(field, protozero::pbf_wire_type::length_delimited))
      function(next_bytes(fields));
}

// The first such field, or nothing.
inline std::string_view
find_bytes(std::string_view message, uint32_t field)
{
   protozero::pbf_reader fields(message.data(), message.size());
   return fields.next(field, protozero::pbf_wire_type::length_delimited) ? next_bytes(fields) : "";
}

// The first such field, or 0.
inline uint64_t
find_number(std::string_view message, uint32_t field)
{
   protozero::pbf_reader fields(message.data(), message.size());
   return fields.next(field, protozero::pbf_wire_type::varint) ? fields.get_uint64() : 0;
}

} // namespace drvtrace::protobuf
