#pragma once

#include "sparse/greedy.hpp"

namespace sparsetomo::sparse {

/// Batch OMP (Rubinstein, Zibulevsky and Elad 2008), for codes of either sign. A signal whose
/// atoms prove too nearly dependent for the Gram matrix is handed to `fallback`, if that is given.
template <class T>
std::unique_ptr<Coder<T>> make_batch_omp(const GramTable<T>& table, const GreedyOptions& options,
                                         std::unique_ptr<Coder<T>> fallback = {});

}  // namespace sparsetomo::sparse
