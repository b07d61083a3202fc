// Lists of structures that each begin with a type and a pointer to the next, as Vulkan's pNext
// does.
#pragma once

#include <cstddef>
#include <cstring>
#include <forward_list>
#include <vector>

namespace drvtrace {

struct chain_link {
   int type;
   const void *next;

   // By value, since the structure is not a chain_link to the compiler.
   static chain_link at(const void *structure)
   {
      chain_link link;
      memcpy(&link, structure, sizeof(link));
      return link;
   }
};

template <typename Structure>
const Structure *
find_structure(const void *chain, int type)
{
   while (chain && chain_link::at(chain).type != type)
      chain = chain_link::at(chain).next;
   return static_cast<const Structure *>(chain);
}

// Changes a structure in a chain that is not ours, by copying it and those before it.
class chain_copy {
public:
   // The size of a type of structure, or 0 if unknown.
   using size_function = size_t (*)(int type);

   // False if the chain has `type` behind a structure that cannot be copied.
   static bool can_reach(const void *chain, int type, size_function size_of)
   {
      const void *target = find_structure<void>(chain, type);
      while (target && chain != target && size_of(chain_link::at(chain).type))
         chain = chain_link::at(chain).next;
      return !target || chain == target;
   }

   // Points `chain` at the copy. Returns null, and leaves it, if `type` is absent or out of reach.
   template <typename Structure>
   Structure *edit(const void *&chain, int type, size_function size_of)
   {
      if (!find_structure<void>(chain, type) || !can_reach(chain, type, size_of))
         return nullptr;
      void *pointer = &chain;
      for (const void *original = chain;; original = chain_link::at(original).next) {
         const size_t size = size_of(chain_link::at(original).type);
         const auto *bytes = static_cast<const char *>(original);
         char *copy = copies.emplace_front(bytes, bytes + size).data();
         memcpy(pointer, &copy, sizeof(copy));
         if (chain_link::at(original).type == type)
            return reinterpret_cast<Structure *>(copy);
         pointer = copy + offsetof(chain_link, next);
      }
   }

private:
   std::forward_list<std::vector<char>> copies;
};

} // namespace drvtrace
