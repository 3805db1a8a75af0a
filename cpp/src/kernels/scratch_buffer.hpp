#pragma once

#include <memory>

#include "kernels/field_array.hpp"

namespace sparsetomo {

/// Per-thread working memory that outlives a call, because fresh pages cost more than a small
/// solve. `Tag` is any type that names the use, so that nested uses do not collide.
template <class Tag>
class ScratchBuffer {
 public:
  explicit ScratchBuffer(Index batch_count) {
    if (capacity_ >= batch_count) return;
    memory_.reset(new ComplexBatch[batch_count]);
    capacity_ = batch_count;
  }
  ~ScratchBuffer() {
    if (capacity_ * sizeof(ComplexBatch) <= kMaxRetainedBytes) return;
    memory_.reset();
    capacity_ = 0;
  }
  ComplexBatch* data() const { return memory_.get(); }

 private:
  static constexpr std::size_t kMaxRetainedBytes = 16 << 20;
  static inline thread_local std::unique_ptr<ComplexBatch[]> memory_;
  static inline thread_local Index capacity_ = 0;
};

}  // namespace sparsetomo
