#include "util/rdf.hpp"

#include <stdexcept>

namespace drvtrace::rdf {

writer::writer(output_file output) : file(std::move(output))
{
   file.append(bytes_of(file_header()));
}

void
writer::add(std::string_view id, uint32_t version, std::string_view header, std::string_view data)
{
   index_entry entry = {.version = version};
   if (id.empty() || id.size() > sizeof(entry.id))
      throw std::invalid_argument("chunk '" + std::string(id) + "' needs a name of 1 to 16 bytes");
   id.copy(entry.id, sizeof(entry.id));

   entry.header_offset = file.size();
   entry.header_size = header.size();
   file.append(header);
   entry.data_offset = file.size();
   entry.data_size = data.size();
   file.append(data);
   index.push_back(entry);
}

output_file &
writer::finish()
{
   file_header header;
   header.index_offset = file.size();
   header.index_size = index.size() * sizeof(index_entry);
   file.append({reinterpret_cast<const char *>(index.data()), index.size() * sizeof(index_entry)});
   file.write_at(0, bytes_of(header));
   return file;
}

} // namespace drvtrace::rdf
