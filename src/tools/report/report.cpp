#include "tools/report/report.hpp"

#include "tools/report/diff.hpp"
#include "tools/report/render.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sstream>

namespace drvtrace::tools {
namespace {

constexpr size_t head_bytes = 4096;

std::vector<const format *> &
formats()
{
   static std::vector<const format *> registered;
   return registered;
}

[[noreturn]] void
refuse_foreign(std::string_view head)
{
   if (head.empty())
      throw input_error("it is empty, ending at offset 0; copy or capture it again");
   constexpr std::pair<std::string_view, std::string_view> packers[] = {
      {"\x1f\x8b", "gzip"},
      {"\x28\xb5\x2f\xfd", "zstd"},
      {"PK\x03\x04", "zip"},
      {"\xfd\x37zXZ", "xz"}};
   for (const auto &[magic, name] : packers) {
      if (head.starts_with(magic))
         throw input_error(
            fmt::format("offset 0 shows that it is a {} file; unpack it first", name));
   }
   throw input_error(
      "the bytes at offset 0 begin no .pftrace, .rmv or .rgp file; name one of those");
}

} // namespace

bool
source::has_chunk(std::string_view id) const
{
   return chunks && std::ranges::find(*chunks, id, &rdf_chunk::id) != chunks->end();
}

format::format(std::string_view name, bool (*recognise)(const source &),
               void (*read)(source &, report &))
   : name(name), recognise(recognise), read(read)
{
   formats().push_back(this);
}

report
read_report(input_file &file)
{
   source input = {file, file.read(0, head_bytes), read_rdf_index(file)};
   const auto found = std::ranges::find_if(
      formats(), [&](const format *candidate) { return candidate->recognise(input); });
   if (found == formats().end())
      refuse_foreign(input.head);

   report result = {.format = (*found)->name};
   (*found)->read(input, result);
   result.cut = file.cut();
   if (result.cut) {
      result.warnings.insert(
         result.warnings.begin(),
         fmt::format("the file is cut short at offset {}; this is what it holds", file.size()));
   }
   return result;
}

report
read_report(const std::string &path)
{
   try {
      input_file file(path);
      report result = read_report(file);
      result.path = path;
      return result;
   } catch (const input_error &error) {
      throw input_error(fmt::format("cannot read '{}': {}", path, error.what()));
   } catch (const std::bad_alloc &) {
      throw input_error(
         fmt::format("cannot read '{}': out of memory; take a shorter capture", path));
   }
}

std::vector<std::string>
summarise(const std::string &path)
{
   std::vector<std::string> lines;
   try {
      const report result = read_report(path);
      lines = result.summary;
      lines.insert(lines.end(), result.warnings.begin(), result.warnings.end());
   } catch (const std::exception &error) {
      lines = {error.what()};
   }
   std::ranges::transform(lines, lines.begin(), printable);
   return lines;
}

void
exercise_readers(const void *data, size_t size)
{
   try {
      input_file file(data, size);
      const report result = read_report(file);
      std::ostringstream out;
      render_json(out, result);
      render_csv(out, result);
      render_text(out, result, {});
      render_text(out, compare(result, result, 0).changes, {});
   } catch (const input_error &) {
      return;
   }
}

} // namespace drvtrace::tools
