#include "base/buffer.hpp"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace widemargin {

Memory::Memory(Size bytes) {
  constexpr Size kCacheLine = 64, kHugePage = 2 << 20;
  const std::size_t alignment = bytes >= 2 * kHugePage ? kHugePage : kCacheLine;
  block_ = {::operator new(bytes, std::align_val_t{alignment}), Release{alignment}};
#ifdef __linux__
  // Faulting a block in by 4 kB pages can take longer than computing its contents.
  if (alignment == kHugePage) madvise(get(), bytes, MADV_HUGEPAGE);
#endif
}

void Memory::Release::operator()(void* block) const {
  ::operator delete(block, std::align_val_t{alignment});
}

}  // namespace widemargin
