#pragma once
// Writes a rule's instructions as CUDA source. It holds only the names of opcodes and the numbers
// of registers, so no text and no number of the user's reaches the compiler.

#include "kernels/rule/instructions.hpp"
#include "rng/runtime_compiler.hpp"

namespace fluxwalk {

/// Its kernel takes the arguments of `run_bursts_on_gpu`.
/// A kernel whose tasks can pause needs more registers, and is a few per cent slower.
KernelSource cuda_source(const RuleProgramView& program, bool can_pause = false);

/// What one task of that kernel keeps while it is paused.
std::size_t saved_words(const RuleProgramView& program);

}  // namespace fluxwalk
