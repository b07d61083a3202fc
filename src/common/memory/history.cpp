#include "common/memory/history.hpp"

#include <bit>

namespace drvtrace::memory {
namespace {

// For a file's other chunks, and for the record that takes a generation past its half.
constexpr uint64_t margin = 16 << 10;
// The viewer holds 1024, and its user adds some.
constexpr size_t max_snapshots = 1000;

using delta_token = rmv::token<8>;

} // namespace

history::history(uint64_t limit, uint64_t start_ns)
   : limit(limit - margin), block_size(std::min<uint64_t>(limit / 16, 256 << 10)),
     now(start_ns / ns_per_unit), written(now)
{
   current.start_time = now;
   current.has_state = true;
}

void
history::close_piece()
{
   if (const size_t size = cursor - block.get()) {
      current.pieces.push_back({block, size});
      current.size += size;
      block = {block, cursor}; // the rest of the block stays in use
   }
}

// A generation is full at half the limit. But each costs a pass over the state, so there must be
// events in proportion to it.
void
history::watch_size()
{
   const uint64_t full_size = std::max(limit / 2 - margin / 4, current.state_size * 3 / 2);
   const uint64_t left = full_size - std::min(full_size, current.size);
   full_at = block.get() + std::min<uint64_t>(left, block_end - block.get());
}

// Time goes in delta tokens of its own: the viewer ignores the inline delta of some tokens, and may
// count that of a long one twice.
void
history::prepare(size_t size)
{
   if (size_t(block_end - cursor) < size + sizeof(delta_token)) {
      close_piece();
      block = std::shared_ptr<char[]>(new char[block_size]);
      cursor = block.get();
      block_end = cursor + block_size;
      watch_size();
   }
   if (const uint64_t units = now - std::exchange(written, now)) {
      const unsigned count_size = (std::bit_width(units) + 7) / 8;
      const auto token = delta_token()
                            .set(rmv::token_type, rmv::time_delta::type)
                            .set(rmv::time_delta::count_size, count_size)
                            .set(rmv::time_delta::units, units);
      memcpy(cursor, &token, sizeof(token));
      cursor += rmv::time_delta::bytes + count_size;
   }
}

char *
history::add_userdata(unsigned kind, std::string_view payload, std::string_view more)
{
   using rmv::userdata;
   const size_t size = payload.size() + more.size();
   const auto header =
      rmv::blank<userdata>().set(userdata::kind, kind).set(userdata::payload_size, size);
   prepare(sizeof(header) + size);
   char *token = cursor;
   add(header);
   cursor += payload.copy(cursor, payload.size());
   cursor += more.copy(cursor, more.size());
   return token;
}

void
history::withdraw(char *userdata)
{
   char &kind = userdata[rmv::userdata::kind.first / 8];
   kind = (kind & ~rmv::userdata::kind.max()) | rmv::userdata::binary;
}

void
history::add_snapshot(std::string name)
{
   prepare(0);
   if (current.snapshots.size() == max_snapshots)
      current.snapshots.erase(current.snapshots.begin());
   else
      current.size +=
         sizeof(rmv::chunk_header) + sizeof(rmv::snapshot_chunk) + rmv::max_snapshot_name_size;
   // A snapshot holds all of its unit, so later events go in the next.
   current.snapshots.push_back({now++, std::move(name)});
   watch_size();
}

bool
history::needs_generation() const
{
   const uint64_t size = current_size(), events = size - current.state_size;
   return !current.has_state ||
          (size > limit && (current.state_size <= limit ? events : events > limit / 2));
}

void
history::begin_state()
{
   now++; // tokens of the old generation can no longer be withdrawn
   prepare(0);
   close_piece();
   previous = std::exchange(current, {.number = current.number + 1, .start_time = now});
}

void
history::end_state()
{
   close_piece();
   current.state_pieces = current.pieces.size();
   current.state_size = current.size;
   current.has_state = true;
   if (previous.size + current.size > limit)
      previous = {};
   watch_size();
}

history_view
history::view()
{
   prepare(0);
   const bool both =
      previous.has_state && previous.size + current_size() - current.state_size <= limit;
   const generation &first = both ? previous : current;
   history_view result = {first.number, first.start_time, now, first.pieces, first.snapshots};
   if (both) {
      result.pieces.insert(result.pieces.end(), current.pieces.begin() + current.state_pieces,
                           current.pieces.end());
      auto &snapshots = result.snapshots;
      snapshots.insert(snapshots.end(), current.snapshots.begin(), current.snapshots.end());
      if (snapshots.size() > max_snapshots)
         snapshots.erase(snapshots.begin(), snapshots.end() - max_snapshots);
   }
   result.pieces.push_back({block, size_t(cursor - block.get())});
   if (first.number)
      result.snapshots.insert(result.snapshots.begin(),
                              {first.start_time, std::string(rmv::history_start_name)});
   now++; // what the view holds can no longer be withdrawn
   return result;
}

} // namespace drvtrace::memory
