#include "kernels/domain_operator.hpp"

#include <algorithm>

#include "kernels/dense.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {

FieldArray DomainOperator::apply(const FieldArray& currents) const {
  FieldArray fields(currents.get_row_count(), currents.get_field_count());
  parallel_for(fields.get_block_count(), [&](Index block) {
    apply_to_block(currents.get_block(block), fields.get_block(block));
  });
  return fields;
}

void DomainOperator::apply_to_block(const ComplexBatch* in, ComplexBatch* out) const {
  convolution_.apply(in, out);
  if (coupling_.size() == 0) return;
  const Index row_count = modes_.get_row_count();
  FieldArray block(row_count, kLaneCount);
  std::copy_n(in, row_count, block.get_block(0));
  const Eigen::MatrixXcf excitation = correlate_fields(modes_, coupling_.cols(), {}, block);
  block = combine_fields(modes_, multiply_matrices(coupling_, excitation));
  for (Index row = 0; row < row_count; ++row) out[row] += block.get_block(0)[row];
}

}  // namespace sparsetomo
