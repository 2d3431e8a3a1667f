#pragma once
// The tables of a box, as pointers. The host packs them into words, so that one copy takes them to
// a GPU, and they are found again here, once, outside the loops that read them.

#include "kernels/crystal/box.hpp"

namespace fluxwalk::crystal {

template <class T>
FLUXWALK_INLINE const T* table_at(const u32* words, u64 offset) {
  return reinterpret_cast<const T*>(words + offset);
}

/// What all the boxes of one size share. `BoxShape` describes the members.
struct GeometryTables {
  const BoxBond* bonds;
  const BoxSite* sites;
  const BoxNeighbour* neighbours;
  const u32* witness_starts;
  const BoxWitness* witnesses;
  const u32* affected_starts;
  const u32* affected;

  FLUXWALK_INLINE static GeometryTables in(const u32* words, const BoxShape& shape) {
    return {table_at<BoxBond>(words, shape.bonds),
            table_at<BoxSite>(words, shape.sites),
            table_at<BoxNeighbour>(words, shape.neighbours),
            words + shape.witness_starts,
            table_at<BoxWitness>(words, shape.witnesses),
            words + shape.affected_starts,
            words + shape.affected};
  }
};

/// What one task reads. `SampleLayout` describes the members.
struct SampleTables {
  const i32* site_energies;
  const i32* pair_energies;
  const BondRule* rules;
  const i32* barriers;
  const BondStep* steps;
  const TrueStep* true_steps;
  const u32* pattern;  ///< of an ordered start, or null

  FLUXWALK_INLINE static SampleTables in(const u32* words, const BoxTask& task) {
    const u32* own = words + task.sample;
    return {table_at<i32>(own, task.layout.site_energies),
            table_at<i32>(own, task.layout.pair_energies),
            table_at<BondRule>(own, task.layout.rules),
            table_at<i32>(own, task.layout.barriers),
            table_at<BondStep>(own, task.layout.steps),
            table_at<TrueStep>(own, task.layout.true_steps),
            task.pattern == BoxTask::no_pattern ? nullptr : words + task.pattern};
  }
};

/// Where a box keeps what changes.
struct BoxMemory {
  u32* state;
  float* tree;
  i32* tallies;
};

}  // namespace fluxwalk::crystal
