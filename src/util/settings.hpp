// Settings as people type them. A malformed one gets one message, and counts as unset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drvtrace {

// ASCII only: the application's locale must not matter.
std::string lower_case(std::string_view text);

// Removes surrounding white space and a byte-order mark.
std::string_view trim(std::string_view text);

// Splits at commas, semicolons, colons and white space, into lower-case words.
std::vector<std::string> split_words(std::string_view text);

// Decimal, or hexadecimal after 0x.
std::optional<uint64_t> parse_count(std::string_view text);

// A count of bytes, or any number with K, M or G (powers of 1024), which B or iB may follow.
std::optional<uint64_t> parse_size(std::string_view text);

// Trimmed; empty if unset.
std::string env_text(const char *name);

// Absolute, so that it survives chdir, with ~ for the home folder. Empty if unset, and always in a
// privileged process.
std::string env_path(const char *name);

std::optional<bool> env_flag(const char *name);
std::optional<uint64_t> env_count(const char *name, uint64_t least, uint64_t most);
std::optional<uint64_t> env_size(const char *name, uint64_t least, uint64_t most);
// Takes a fraction, and a unit from us to h in place of the usual one.
std::optional<uint64_t> env_duration_ns(const char *name, uint64_t usual_unit_ns, uint64_t most_ns);

} // namespace drvtrace
