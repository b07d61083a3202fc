// What `drvtrace report` and `drvtrace diff` know about a file, whatever its format.
//
// To add a format, write a function that fills a report, and register it in the same source file:
//
//    const format rmv_format("rmv", recognise_rmv, read_rmv);
//
// Add that file to `tool_sources`. A reader only states figures and names, as they are in the file:
// layout, units, escaping, JSON, CSV, comparison, progress and the word that the file is cut all
// follow from them. It throws input_error (input.hpp) for what it cannot read. A fuzzer links
// `dep_report` and the reader's sources, and calls exercise_readers.
#pragma once

#include "tools/report/rdf_reader.hpp"

#include <deque>
#include <variant>

namespace drvtrace::tools {

// How a number is shown to people. JSON and CSV get the number itself.
enum class unit : uint8_t {
   none,
   bytes,
   ns,     // end the key in _ns
   share,  // 1 is the whole; shown as a percentage
   change, // the same, with a sign
   hex,    // a string such as "0x1f" everywhere, since JSON's readers round large numbers
};

// Nothing (null in JSON), a flag, a number or text.
struct cell : std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string> {
   cell() = default;
   cell(bool flag) : variant(flag) {}
   cell(std::signed_integral auto number) : variant(int64_t(number)) {}
   cell(std::unsigned_integral auto number) : variant(uint64_t(number)) {}
   cell(double number) : variant(number) {}
   cell(std::string text) : variant(std::move(text)) {}
   cell(std::string_view text) : variant(std::string(text)) {}
   cell(const char *text) : variant(std::string(text)) {}
};

// Keys are snake_case. The text report shows a key with spaces, and without its _ns.
struct fact {
   std::string key;
   cell value;
   tools::unit unit = unit::none;
};

enum class style : uint8_t {
   plain,
   bar,    // with a bar, in proportion to the column's largest (or to 1, for a share)
   hidden, // in JSON and CSV only
   indent, // the same, and in text it indents the row's first cell by so many steps
};

struct column {
   std::string key;
   tools::unit unit = unit::none;
   tools::style style = style::plain;
};

// In JSON, an array of objects under `key`. Text leaves out a table with no rows.
struct table {
   std::string key;
   std::string title;
   std::vector<column> columns;
   size_t text_rows = 10; // text shows the first so many, so put the weightiest first
   std::vector<std::vector<cell>> rows;
   std::vector<bool> in_text; // if not empty, it chooses those rows instead
};

// One figure that `drvtrace diff` follows, where more is worse. Files are matched by `kind` and
// `path`, and figures that share both are added up.
struct measure {
   std::string kind; // such as "span", "resource" or "heap"
   std::string name;
   std::string path; // empty means the name
   double value = 0;
   double noise = 0;   // how far the value would move by chance, in its own unit
   std::string parent; // the name of what encloses it, if anything does
};

struct report {
   std::string path; // these three are filled in for the reader
   std::string_view format;
   bool cut = false;

   std::vector<fact> facts;  // top-level keys in JSON, and the heading in text
   std::deque<table> tables; // a deque, so that references to earlier ones last
   std::vector<std::string> warnings;
   std::vector<std::string> summary; // one to three lines, for the end of `drvtrace run`

   std::vector<measure> measures;
   unit measure_unit = unit::none; // none: the format cannot be compared
};

// What a format gets to look at.
struct source {
   input_file &file;
   std::string head;                             // the first 4 KiB
   std::optional<std::vector<rdf_chunk>> chunks; // if the file is RDF

   bool has_chunk(std::string_view id) const;
};

// An RDF file is "rmv" if it has an RmtData or GpuMemSegment chunk, and "rgp" if not.
struct format {
   format(std::string_view name, bool (*recognise)(const source &),
          void (*read)(source &, report &));

   std::string_view name;
   bool (*recognise)(const source &);
   void (*read)(source &, report &);
};

report read_report(input_file &file);
// Errors name the file.
report read_report(const std::string &path);

// As the text report would show it, such as "1.50 MiB": for summaries and warnings.
std::string show(const cell &value, unit unit = unit::none);

// The lines that `drvtrace run` prints for a saved file, safe for a terminal. Never throws: a file
// that cannot be read gets a line that says why.
std::vector<std::string> summarise(const std::string &path);

// Reads the bytes, and renders the result in every way, for a fuzzer.
void exercise_readers(const void *data, size_t size);

} // namespace drvtrace::tools
