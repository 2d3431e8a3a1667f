#pragma once
// The kernels that turn the colour walk's tallies into diffusivities. An item is a state.

#include "kernels/engine/data_parallel.hpp"

namespace fluxwalk {

struct AddTransmissions {
  const u32* tallies;  ///< by state, then by replica
  Rows<double> samples;
  u32 replicas;
  bool first_round;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 state) const {
    for (u32 replica = 0; replica < replicas; ++replica) {
      double& count = samples[replica + 1][state];
      count = (first_round ? 0 : count) + tallies[std::size_t{state} * replicas + replica];
    }
  }
};

/// Scales each replica's count, and writes their mean to row 0.
struct TransmissionsToDiffusivities {
  Rows<double> samples;
  u32 replicas;
  double scale;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 state) const {
    double mean = 0;
    for (u32 replica = 0; replica < replicas; ++replica) {
      mean += (samples[replica + 1][state] *= scale) / replicas;
    }
    samples[0][state] = mean;
  }
};

}  // namespace fluxwalk
