#include "sync/element_queue.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>
#include <weft/scheduler/object_pool.hpp>

namespace weft::detail {
namespace {

// For cells that have left a full queue, and whose elements are being destroyed. Beyond these, the pool serves.
constexpr std::size_t kExtraCells = 4;

}  // namespace

ElementQueue::ElementQueue(const ElementType& type, Capacity capacity)
    : type_(type),
      alignment_(std::max(type.alignment, sizeof(Cell))),
      cell_size_(alignment_ + ((type.size + alignment_ - 1) / alignment_ * alignment_)) {
  if (capacity.elements() == 0 || capacity.is_unlimited()) return;
  if (capacity.elements() > (PTRDIFF_MAX / cell_size_) - kExtraCells) {
    throw std::length_error("weft: a buffer of " + std::to_string(capacity.elements()) +
                            " elements cannot be allocated; for no limit, use weft::unlimited");
  }
  block_size_ = (capacity.elements() + kExtraCells) * cell_size_;
  block_ = static_cast<std::byte*>(allocate(block_size_));
}

ElementQueue::~ElementQueue() {
  static_cast<void>(destroy(pop_all()));
  if (block_ != nullptr) deallocate(block_, block_size_);
}

ElementQueue::Cell* ElementQueue::destroy(Cell* chain) const noexcept {
  Cell* in_block = nullptr;
  while (chain != nullptr) {
    Cell& cell = *std::exchange(chain, chain->next);
    if (type_.destroy != nullptr) type_.destroy(element_of(cell));
    if (is_in_block(cell)) {
      cell.next = std::exchange(in_block, &cell);
    } else {
      deallocate(&cell, cell_size_);
    }
  }
  return in_block;
}

ElementQueue::Cell& ElementQueue::new_cell() {
  if (block_used_ == block_size_) return *::new (allocate(cell_size_)) Cell;
  return *::new (block_ + std::exchange(block_used_, block_used_ + cell_size_)) Cell;
}

void* ElementQueue::allocate(std::size_t size) const {
  if (alignment_ <= __STDCPP_DEFAULT_NEW_ALIGNMENT__) return pool_allocate(size);
  return ::operator new(size, std::align_val_t{alignment_});
}

void ElementQueue::deallocate(void* memory, std::size_t size) const noexcept {
  if (alignment_ <= __STDCPP_DEFAULT_NEW_ALIGNMENT__) return pool_free(memory, size);
  ::operator delete(memory, std::align_val_t{alignment_});
}

}  // namespace weft::detail
