#pragma once
// Writes a rule's instructions as CUDA source. It holds only the names of opcodes and the numbers
// of registers, so no text and no number of the user's reaches the compiler.

#include "kernels/rule/instructions.hpp"
#include "rng/runtime_compiler.hpp"

namespace fluxwalk {

/// Its kernel takes the arguments of `run_bursts_on_gpu`.
KernelSource cuda_source(const RuleProgramView& program);

/// What one task of that kernel keeps while it is paused.
std::size_t saved_words(const RuleProgramView& program);

}  // namespace fluxwalk
