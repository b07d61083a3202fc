// The recent past as encoded tokens, in at most two generations. Each opens with the state at its
// start, so the older can be dropped whole.
#pragma once

#include "common/memory/rmv_format.hpp"

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace drvtrace::memory {

// The viewer's timeline takes memory in proportion to the number of ticks, so they are coarse.
constexpr uint32_t ticks_per_second = 1'000'000;
constexpr uint64_t ns_per_unit = rmv::ticks_per_unit * (1'000'000'000 / ticks_per_second);

// Whole tokens, which no longer change.
struct piece {
   std::shared_ptr<char[]> bytes;
   size_t size;
};

struct snapshot {
   uint64_t time; // in units
   std::string name;
};

// A stream as of one moment. It shares its bytes with the history, and any thread may read it.
struct history_view {
   uint64_t first_generation;
   uint64_t start_time, end_time;
   std::vector<piece> pieces;
   std::vector<snapshot> snapshots;
};

class history {
public:
   history(uint64_t limit, uint64_t start_ns);

   // Time never goes back.
   void set_time(uint64_t ns) { now = std::max(now, ns / ns_per_unit); }
   uint64_t time() const { return now; }

   template <size_t Bytes>
   [[gnu::always_inline]] void add(rmv::token<Bytes> token, size_t size = Bytes)
   {
      if (now != written || size_t(block_end - cursor) < sizeof(token)) [[unlikely]]
         prepare(sizeof(token));
      char *out = std::exchange(cursor, cursor + size);
      // Word by word: a wider copy would stall on the stores that have just built the token.
#pragma GCC unroll 3
      for (size_t i = 0; i < token.words.size(); i++)
         memcpy(out + i * sizeof(uint64_t), &token.words[i], sizeof(uint64_t));
   }

   // Returns the token, which may be withdrawn for as long as time() stays the same.
   char *add_userdata(unsigned kind, std::string_view payload, std::string_view more = {});
   static void withdraw(char *userdata);

   void add_snapshot(std::string name);

   // Whether it is time to start a generation.
   bool full() const
   {
      return cursor > full_at;
   }
   // Whether a view needs a new generation: it would be past the limit, or memory ran out in the
   // state.
   bool needs_generation() const;
   // Drops the older generation. The tokens between these two calls are the state.
   void begin_state();
   void end_state();

   history_view view();

private:
   struct generation {
      uint64_t number = 0;
      uint64_t start_time = 0;
      std::vector<piece> pieces;
      size_t state_pieces = 0;
      uint64_t state_size = 0;
      bool has_state = false; // all of it
      uint64_t size = 0;      // of the closed pieces and the snapshots
      std::vector<snapshot> snapshots;
   };

   void prepare(size_t size);
   void close_piece();
   void watch_size();
   uint64_t current_size() const
   {
      return current.size + (cursor - block.get());
   }

   const uint64_t limit;
   const size_t block_size;
   uint64_t now, written;
   std::shared_ptr<char[]> block;
   char *cursor = nullptr, *block_end = nullptr, *full_at = nullptr;
   generation previous, current;
};

} // namespace drvtrace::memory
