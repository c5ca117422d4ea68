#include "core/base/mapped.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <new>

#include "core/base/bytes.hpp"

namespace tenon {
namespace {

constexpr size_t kPageBytes = 4 * kKiB;
constexpr size_t kHugePageBytes = 2 * kMiB;

size_t mapped_bytes(size_t size) { return (size + kPadding + kPageBytes - 1) / kPageBytes * kPageBytes; }

}  // namespace

Mapped::Mapped(size_t size) {
  const size_t length = mapped_bytes(size);
  const size_t slack = length >= kHugePageBytes ? kHugePageBytes : 0;  // room to start on a huge page
  void* const area = mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) throw std::bad_alloc();
  char* start = static_cast<char*>(area);
  if (slack > 0) {
    const size_t lead = -std::bit_cast<uintptr_t>(area) % kHugePageBytes;
    if (lead > 0) munmap(start, lead);
    start += lead;
    munmap(start + length, slack - lead);
    madvise(start, length, MADV_HUGEPAGE);
  }
  data_ = {start, Unmap{size}};
}

void Mapped::ensure(size_t size) {
  if (data_ && size <= this->size()) return;
  data_.reset();
  *this = Mapped(size);
}

void Mapped::Unmap::operator()(char* data) const { munmap(data, mapped_bytes(size)); }

}  // namespace tenon
