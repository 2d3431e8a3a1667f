#pragma once
// A small spot takes thousands of points to integrate, and kernels would read them all at every
// iteration. But most formulas are a + b P, where only the shape P depends on place. Any points
// that give a cell the same mean of P then give the same average in every state, and two suffice.

#include "macro/resolution/quadrature.hpp"

namespace fluxwalk {

/// Keeps each cell's points with the least and the greatest `shape`, and gives them all its weight.
/// A cell in which the shape is not always a number stays as it is.
void reduce_to_two_points(Quadrature& quadrature, const Formula& shape);

}  // namespace fluxwalk
