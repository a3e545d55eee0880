#include "base/buffer.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace widemargin {

// The block is aligned by hand. An aligned `new` splits the heap's free chunks, which it can then
// never use again, and thousands of small fits grow the process by hundreds of megabytes.
Memory::Memory(Size bytes) {
  EXPECTS(bytes >= 0);
  constexpr Size kCacheLine = 64, kHugePage = 2 << 20;
  const Size alignment = bytes >= 2 * kHugePage ? kHugePage : kCacheLine;
  std::size_t room = bytes + alignment;
  block_ = std::make_unique_for_overwrite<std::byte[]>(room);
  start_ = block_.get();
  std::align(alignment, bytes, start_, room);
#ifdef __linux__
  // Faulting a block in by 4 kB pages can take longer than computing its contents.
  if (alignment == kHugePage) madvise(start_, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace widemargin
