#pragma once
// The operations of a rule in single precision, for both back ends. They have no branches, and use
// only what real.hpp offers, so they give the same bits everywhere. Most are within a few units in
// the last place. A sine's error is that of its argument's own rounding.

#include "rng/real.hpp"

namespace fluxwalk::single {

inline constexpr float pi = 3.14159265F;
inline constexpr u32 sign_bit = 0x80000000U;

FLUXWALK_INLINE Real not_a_number() { return from_bits(broadcast<RealBits>(0x7fc00000U)); }
FLUXWALK_INLINE Real infinite() { return from_bits(broadcast<RealBits>(0x7f800000U)); }

/// `value`, negated where `other` is negative.
FLUXWALK_INLINE Real with_sign_of(Real value, Real other) {
  return from_bits(bits_of(value) ^ (bits_of(other) & sign_bit));
}

/// first + x (second + x (...)).
template <class... Rest>
FLUXWALK_INLINE Real polynomial(Real x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return real(first);
  } else {
    return fused(x, polynomial(x, rest...), real(first));
  }
}

// Arithmetic and tests, as in `apply`.

FLUXWALK_INLINE Real copy(Real a) { return a; }
FLUXWALK_INLINE Real negate(Real a) { return -a; }
FLUXWALK_INLINE Real abs(Real a) { return size_of(a); }
FLUXWALK_INLINE Real sign(Real a) { return a < 0 ? real(-1) : a > 0 ? real(1) : real(0); }
FLUXWALK_INLINE Real floor(Real a) { return round_down(a); }
FLUXWALK_INLINE Real ceil(Real a) { return -round_down(-a); }
FLUXWALK_INLINE Real sqrt(Real a) { return square_root(a); }
FLUXWALK_INLINE Real add(Real a, Real b) { return a + b; }
FLUXWALK_INLINE Real subtract(Real a, Real b) { return a - b; }
FLUXWALK_INLINE Real multiply(Real a, Real b) { return a * b; }
FLUXWALK_INLINE Real divide(Real a, Real b) { return a / b; }
FLUXWALK_INLINE Real multiply_add(Real a, Real b, Real c) { return fused(a, b, c); }
FLUXWALK_INLINE Real min(Real a, Real b) { return b < a ? b : a; }
FLUXWALK_INLINE Real max(Real a, Real b) { return a < b ? b : a; }
FLUXWALK_INLINE Real less(Real a, Real b) { return a < b ? real(1) : real(0); }
FLUXWALK_INLINE Real less_or_equal(Real a, Real b) { return a <= b ? real(1) : real(0); }
FLUXWALK_INLINE Real equal(Real a, Real b) { return a == b ? real(1) : real(0); }
FLUXWALK_INLINE Real unequal(Real a, Real b) { return a != b ? real(1) : real(0); }
FLUXWALK_INLINE Real both(Real a, Real b) { return a != 0 && b != 0 ? real(1) : real(0); }
FLUXWALK_INLINE Real either(Real a, Real b) { return a != 0 || b != 0 ? real(1) : real(0); }
FLUXWALK_INLINE Real select(Real a, Real b, Real c) { return a != 0 ? b : c; }

/// A test would hide an operand that is not a number, so this passes it on.
FLUXWALK_INLINE Real keep_nan(Real result, Real operand) {
  return size_of(operand) >= 0 ? result : operand;
}

/// The number of the first line whose value was not finite; 0 while there is none.
FLUXWALK_INLINE Real first_fault(Real earlier, Real value, Real line) {
  return size_of(value) < infinite() || earlier != 0 ? earlier : line;
}

/// The place within [0, period) that repeats this one. `inverse` is 1 / period.
FLUXWALK_INLINE Real wrap(Real place, Real period, Real inverse) {
  const Real inside = fused(-period, round_down(place * inverse), place);
  // Rounding can leave it just beyond either end, which is the same as being at 0. The bits of a
  // negative number are above those of any period.
  return bits_of(inside) < bits_of(period) ? inside : real(0);
}

// Circular functions. Angles are reduced in whole turns, which is exact.

/// sin(2 pi turns), for up to a quarter turn. The polynomial is Chebyshev's interpolant, with last
/// digits that make the peak exactly 1. It is within 1.4e-7.
FLUXWALK_INLINE Real sine_of_quarter(Real turns) {
  return turns * polynomial(turns * turns, 6.28318548F, -41.3416824F, 81.6024551F, -76.5811691F,
                            39.7598267F);
}

/// These two take up to half a turn either way.
FLUXWALK_INLINE Real sine_of_turns(Real turns) {
  return sine_of_quarter(size_of(turns) <= 0.25F ? turns : with_sign_of(real(0.5F), turns) - turns);
}
FLUXWALK_INLINE Real cosine_of_turns(Real turns) { return sine_of_quarter(0.25F - size_of(turns)); }

FLUXWALK_INLINE Real turns_of(Real angle) {
  const Real turns = angle * 0.159154943F;
  return turns - round_to_even(turns);
}

FLUXWALK_INLINE Real sin(Real a) { return sine_of_turns(turns_of(a)); }
FLUXWALK_INLINE Real cos(Real a) { return cosine_of_turns(turns_of(a)); }

/// No float is an odd multiple of pi / 2, so the tangent is finite where the cosine rounds to 0.
FLUXWALK_INLINE Real tan(Real a) {
  const Real cosine = cos(a);
  return sin(a) / (cosine == 0 ? real(0x1p-24F) : cosine);
}

/// Turns back by 0, pi/4 or pi/2, whichever leaves a tangent below tan(pi/8).
FLUXWALK_INLINE Real atan(Real a) {
  const Real size = size_of(a);
  const auto is_small = size < 0.414213562F;
  const auto is_large = size > 2.41421356F;
  const Real t = (is_small   ? size
                  : is_large ? real(-1)
                             : size - 1) /
                 (is_small   ? real(1)
                  : is_large ? size
                             : size + 1);
  const Real series = polynomial(-t * t, 1.0F, 1.0F / 3, 1.0F / 5, 1.0F / 7, 1.0F / 9, 1.0F / 11,
                                 1.0F / 13, 1.0F / 15, 1.0F / 17);
  return with_sign_of(fused(t, series,
                            is_small   ? real(0)
                            : is_large ? real(pi / 2)
                                       : real(pi / 4)),
                      a);
}

FLUXWALK_INLINE Real atan2(Real y, Real x) {
  const Real acute = atan(y == 0 && x == 0 ? real(0) : size_of(y / x));
  return with_sign_of((bits_of(x) & sign_bit) != 0 ? pi - acute : acute, y);
}

FLUXWALK_INLINE Real asin(Real a) { return atan2(a, square_root((1 - a) * (1 + a))); }
FLUXWALK_INLINE Real acos(Real a) { return atan2(square_root((1 - a) * (1 + a)), a); }

// Exponentials and logarithms. The first part of ln 2 has 9 bits, so its multiples are exact.

inline constexpr float ln2_leading = 0.693359375F;
inline constexpr float ln2_remainder = -2.12194440e-4F;

/// For whole exponents from -126 to 127, which the sum leaves in the last bits of a number.
FLUXWALK_INLINE Real power_of_two(Real exponent) {
  return from_bits(bits_of(exponent + (0x1p23F + 127)) << 23);
}

/// e^r - 1 for sizes up to a half, by its Taylor series.
FLUXWALK_INLINE Real small_expm1(Real r) {
  return fused(r * r,
               polynomial(r, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040,
                          1.0F / 40320),
               r);
}

FLUXWALK_INLINE Real exp(Real a) {
  constexpr float widest = 110;  // Beyond it the result is zero or infinite.
  const Real x = max(min(a, real(widest)), real(-widest));
  const Real exponent = round_to_even(x * 1.44269504F);
  const Real r = fused(exponent, real(-ln2_remainder), fused(exponent, real(-ln2_leading), x));
  // Two factors reach the subnormal numbers and infinity, which one could not.
  const Real half = round_down(exponent * 0.5F);
  return (1 + small_expm1(r)) * power_of_two(half) * power_of_two(exponent - half);
}

FLUXWALK_INLINE Real expm1(Real a) { return size_of(a) < 0.5F ? small_expm1(a) : exp(a) - 1; }

/// A positive number as 2^`exponent` (1 + f), with 1 + f within a factor of sqrt(2) of 1.
struct Logarithm {
  Real exponent;
  Real of_rest;  ///< ln(1 + f)

  /// Of a number that is finite and not subnormal. The polynomial is Chebyshev's interpolant of
  /// (ln(1 + f) - f) / f^2, and is within 4e-8 of it.
  FLUXWALK_INLINE static Logarithm of_normal(Real a) {
    constexpr u32 root_of_half = 0x3f3504f3;
    const RealBits scale = (bits_of(a) - root_of_half) & 0xff800000U;
    const Real f = from_bits(bits_of(a) - scale) - 1;
    return {
        from_integer(scale) * 0x1p-23F,
        fused(f * f,
              polynomial(f, -0.49999997F, 0.333333313F, -0.250007808F, 0.200012341F, -0.166266456F,
                         0.142048553F, -0.13127555F, 0.127226725F, -0.0767364129F),
              f)};
  }

  FLUXWALK_INLINE static Logarithm of(Real a) {
    const auto is_subnormal = a < 0x1p-126F;
    const Logarithm scaled = of_normal(is_subnormal ? a * 0x1p24F : a);
    const Real edge = a == 0 ? -infinite() : a > 0 ? a : not_a_number();
    return {is_subnormal ? scaled.exponent - 24 : scaled.exponent,
            a > 0 && a < infinite() ? scaled.of_rest : edge};
  }

  [[nodiscard]] FLUXWALK_INLINE Real natural() const {
    return fused(exponent, real(0.693147181F), of_rest);
  }
};

FLUXWALK_INLINE Real log(Real a) { return Logarithm::of(a).natural(); }
FLUXWALK_INLINE Real log10(Real a) { return log(a) * 0.434294482F; }
FLUXWALK_INLINE Real log2(Real a) {
  const Logarithm split = Logarithm::of(a);
  return fused(split.of_rest, real(1.44269504F), split.exponent);
}

/// ln(1 + a), corrected for what the sum loses.
FLUXWALK_INLINE Real log1p(Real a) {
  const Real sum = 1 + a;
  return log(sum) + (sum > 0 && sum < infinite() ? (a - (sum - 1)) / sum : real(0));
}

/// Whole exponents below 16 in size multiply, which is exact wherever the result can be.
FLUXWALK_INLINE Real power(Real base, Real exponent) {
  const RealBits bits = bits_of(size_of(exponent) + 0x1p23F);
  Real product = real(1);
  Real square = base;
  FLUXWALK_UNROLL
  for (u32 bit = 1; bit < 16; bit *= 2) {
    product = (bits & bit) != 0 ? product * square : product;
    square = square * square;
  }
  const Real size = exp(exponent * log(size_of(base)));
  const auto is_whole = exponent == round_down(exponent);
  const Real of_negative = is_whole ? ((bits & 1U) != 0 ? -size : size) : not_a_number();
  return is_whole && size_of(exponent) < 16 ? (exponent < 0 ? 1 / product : product)
         : base < 0                         ? of_negative
                                            : size;
}

FLUXWALK_INLINE Real cosh(Real a) {
  const Real grown = exp(size_of(a));
  return 0.5F * (grown + 1 / grown);
}

FLUXWALK_INLINE Real sinh(Real a) {
  const Real excess = expm1(size_of(a));
  return with_sign_of(0.5F * excess * (1 + 1 / (excess + 1)), a);
}

FLUXWALK_INLINE Real tanh(Real a) {
  const Real excess = expm1(2 * min(size_of(a), real(20)));
  return with_sign_of(excess / (excess + 2), a);
}

// Above 2^12, the sum of x and sqrt(x^2 + 1) or sqrt(x^2 - 1) is 2 x to rounding.

FLUXWALK_INLINE Real asinh(Real a) {
  const Real size = size_of(a);
  return with_sign_of(
      log1p(size + (size > 0x1p12F ? size - 1 : a * a / (1 + square_root(fused(a, a, real(1)))))),
      a);
}

FLUXWALK_INLINE Real acosh(Real a) {
  return a < 1 ? not_a_number()
               : log1p((a - 1) + (a > 0x1p12F ? a : square_root((a - 1) * (a + 1))));
}

FLUXWALK_INLINE Real atanh(Real a) {
  return with_sign_of(0.5F * log1p(2 * size_of(a) / (1 - size_of(a))), a);
}

/// With t = 2 / (2 + x), erfc(x) is t exp(P(t) - x^2) for x from 0 up. P is Chebyshev's interpolant
/// for t from 0.15 to 1, beyond which the result is zero, and is within 7e-8.
FLUXWALK_INLINE Real erfc(Real a) {
  const Real t = 2 / (2 + size_of(a));
  const Real tail =
      t * exp(fused(
              -a, a,
              polynomial(t, -1.26548064F, 0.999321282F, 0.380513072F, 0.0648206174F, -0.0900389254F,
                         0.0956789553F, -0.913351953F, 1.32271278F, -0.752422571F, 0.158247396F)));
  return a < 0 ? 2 - tail : tail;
}

FLUXWALK_INLINE Real erf(Real a) {
  const Real series =
      polynomial(-a * a, 1.0F, 1.0F / 3, 1.0F / 10, 1.0F / 42, 1.0F / 216, 1.0F / 1320);
  return size_of(a) < 0.5F ? 1.12837917F * a * series : with_sign_of(1 - erfc(size_of(a)), a);
}

/// `words` begins with each table's offset and number of rows. At that offset are its rising
/// arguments, and then its values. It is linear between them, and level beyond its ends.
FLUXWALK_INLINE Real look_up(Real a, const u32* words, std::size_t table) {
  const u32* arguments = words + words[2 * table];
  const u32 rows = words[2 * table + 1];
  RealBits row{};
  for (u32 pieces = rows - 1; pieces > 1; pieces -= pieces / 2) {
    const RealBits middle = row + pieces / 2;
    row = from_bits(gather(arguments, middle)) <= a ? middle : row;
  }
  const Real start = from_bits(gather(arguments, row));
  const Real end = from_bits(gather(arguments + 1, row));
  const Real low = from_bits(gather(arguments + rows, row));
  const Real high = from_bits(gather(arguments + rows + 1, row));
  return a <= start ? low : a >= end ? high : fused((a - start) / (end - start), high - low, low);
}

}  // namespace fluxwalk::single
