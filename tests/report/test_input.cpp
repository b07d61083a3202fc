// The byte stream and the RDF container, beneath any format.
#include "tools/report/rdf_reader.hpp"
#include "util/rdf.hpp"

#include <algorithm>
#include <random>
#include <zstd.h>

#include "harness.h"
#undef skip // cmocka's

using namespace drvtrace;
using namespace drvtrace::tools;

namespace {

std::string
random_text(std::mt19937 &random, size_t size)
{
   std::string text(size, 0);
   for (char &letter : text)
      letter = char('a' + random() % 8);
   return text;
}

struct rdf_image {
   std::string body;
   std::vector<rdf::index_entry> index;

   void add(std::string_view data, bool packed)
   {
      std::string stored(data);
      if (packed) {
         stored.resize(ZSTD_compressBound(data.size()));
         stored.resize(ZSTD_compress(stored.data(), stored.size(), data.data(), data.size(), 1));
      }
      index.push_back({.id = "Chunk",
                       .compression = rdf::compression_type(packed),
                       .data_offset = int64_t(sizeof(rdf::file_header) + body.size()),
                       .data_size = int64_t(stored.size()),
                       .uncompressed_size = packed ? int64_t(data.size()) : 0});
      body += stored;
   }
   std::string bytes() const
   {
      const rdf::file_header header = {.index_offset = int64_t(sizeof(header) + body.size()),
                                       .index_size = int64_t(index.size() * sizeof(index[0]))};
      std::string all = std::string(bytes_of(header)) + body;
      for (const rdf::index_entry &entry : index)
         all += bytes_of(entry);
      return all;
   }
};

void
assert_refused(const std::string &bytes, const char *words)
{
   std::string message;
   try {
      input_file file(bytes.data(), bytes.size());
      const std::vector<rdf_chunk> chunks = read_rdf_index(file).value();
      for (const rdf_chunk &chunk : chunks)
         read_rdf_data(file, chunk);
   } catch (const input_error &error) {
      message = error.what();
   }
   assert_non_null(strstr(message.c_str(), words));
   assert_non_null(strstr(message.c_str(), "offset"));
}

void
chunks_read_as_one_stream(void **)
{
   std::mt19937 random(1);
   rdf_image image;
   std::string expected;
   for (int i = 0; i < 40; i++) {
      const std::string part = random_text(random, random() % (i % 4 ? 20 : 300'000));
      image.add(part, random() % 2);
      expected += part;
   }
   const std::string bytes = image.bytes();
   input_file file(bytes.data(), bytes.size());
   const std::vector<rdf_chunk> chunks = read_rdf_index(file).value();
   std::vector<extent> extents(chunks.size());
   std::ranges::transform(chunks, extents.begin(), &rdf_chunk::data);

   std::string actual;
   for (byte_stream stream(file, extents); !stream.at_end();) {
      const size_t size = std::min<size_t>(random() % 100'000, expected.size() - actual.size());
      assert_true(stream.peek(size).size() >= size);
      actual += stream.peek(size).substr(0, size);
      stream.skip(size);
   }
   assert_true(actual == expected);
   assert_false(file.cut());
}

void
a_stream_knows_its_offset_and_a_cut(void **)
{
   input_file file("0123456789", 10);
   byte_stream stream(file, {{1, 2}, {6, 9}, {0, 1}});
   assert_true(stream.peek(100) == "126789");
   stream.skip(3);
   assert_int_equal(stream.offset(), 7);
   assert_true(file.cut());
}

void
a_cut_index_gives_its_whole_entries(void **)
{
   rdf_image image;
   image.add("one", false);
   image.add("two", true);
   const std::string bytes = image.bytes();
   input_file file(bytes.data(), bytes.size() - 1);
   assert_int_equal(read_rdf_index(file).value().size(), 1);
   assert_true(file.cut());
   assert_refused(bytes.substr(0, 40), "cut short");
   assert_refused(bytes.substr(0, 9), "cut short");
}

void
false_sizes_are_refused(void **)
{
   rdf_image good;
   good.add(std::string(5000, 'x'), true);
   const auto refused_with = [&](auto field, auto value, const char *words) {
      rdf_image bad = good;
      bad.index[0].*field = value;
      assert_refused(bad.bytes(), words);
   };
   refused_with(&rdf::index_entry::uncompressed_size, 4999, "stated size");
   refused_with(&rdf::index_entry::uncompressed_size, 5001, "stated size");
   refused_with(&rdf::index_entry::uncompressed_size, 1ll << 40, "compression ratio");
   refused_with(&rdf::index_entry::data_offset, 0, "zstd");
   refused_with(&rdf::index_entry::data_size, -1, "negative");
   refused_with(&rdf::index_entry::compression, rdf::compression_type(9), "compression");

   rdf_image repeated;
   repeated.add(std::string(5000, 'x'), false);
   repeated.index.resize(3, repeated.index[0]);
   assert_refused(repeated.bytes(), "overlap");
}

} // namespace

int
main()
{
   const CMUnitTest tests[] = {
      cmocka_unit_test(chunks_read_as_one_stream),
      cmocka_unit_test(a_stream_knows_its_offset_and_a_cut),
      cmocka_unit_test(a_cut_index_gives_its_whole_entries),
      cmocka_unit_test(false_sizes_are_refused),
   };
   return cmocka_run_group_tests(tests, nullptr, nullptr);
}
