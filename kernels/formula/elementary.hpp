#pragma once
// The elementary functions, from the operations that IEEE 754 rounds exactly: + - * / and the
// square root. A library's differ in the last bit between processors and from CUDA's, and these do
// not. Each reduces its argument to a small one, and sums a Taylor series until the next term is
// below rounding. They are within a few units in the last place.

#include <cmath>
#include <cstring>
#include <numbers>

#include "base/range.hpp"

namespace fluxwalk::elementary {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double half_pi = std::numbers::pi / 2;
inline constexpr double half_pi_remainder = 0x1.1a62633145c07p-54;  ///< pi/2 - `half_pi`

/// ln 2 in two parts. The first has 32 bits, so its product with any exponent is exact.
inline constexpr double ln2_leading = 0x1.62e42feep-1;
inline constexpr double ln2_remainder = 0x1.a39ef35793c76p-33;

/// A number to twice the precision, as a rounded value and what the rounding left out.
struct Extended {
  double value;
  double remainder;
};

/// Knuth's sum without error.
FLUXWALK_INLINE Extended exact_sum(double a, double b) {
  const double sum = a + b;
  const double part_of_b = sum - a;
  return {sum, (a - (sum - part_of_b)) + (b - part_of_b)};
}

/// Dekker's product without error. Halves of 26 bits multiply exactly.
FLUXWALK_INLINE Extended exact_product(double a, double b) {
  const auto upper_half = [](double number) {
    const double spread = (0x1p27 + 1) * number;
    return spread - (spread - number);
  };
  const double a1 = upper_half(a);
  const double a2 = a - a1;
  const double b1 = upper_half(b);
  const double b2 = b - b1;
  const double product = a * b;
  return {product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
}

/// first + x (second + x (...)).
template <class... Rest>
FLUXWALK_INLINE double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

/// For sizes below 2^51, where adding this much leaves no bits after the point.
FLUXWALK_INLINE double nearest_integer(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

/// For exponents from -1022 to 1023.
FLUXWALK_INLINE double power_of_two(int exponent) {
  const u64 bits = static_cast<u64>(exponent + 1023) << 52;
  double power = 0;
  std::memcpy(&power, &bits, sizeof power);
  return power;
}

/// e^x as 2^`exponent` (1 + `excess`).
struct SplitExponential {
  int exponent;
  double excess;
};

FLUXWALK_INLINE SplitExponential split_exponential(Extended x) {
  const double exponent = nearest_integer(x.value * std::numbers::log2e);
  const double r = (x.value - exponent * ln2_leading) - (exponent * ln2_remainder - x.remainder);
  return {static_cast<int>(exponent),
          r + r * r *
                  polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                             1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800,
                             1.0 / 479001600, 1.0 / 6227020800)};
}

/// Beyond this size, e^x is zero or infinite in doubles.
inline constexpr double widest_exponent = 750;

FLUXWALK_OUTLINE double exp(Extended x) {
  if (!(std::abs(x.value) < widest_exponent)) return x.value < 0 ? 0 : x.value + infinity;
  const SplitExponential split = split_exponential(x);
  // Two factors reach the subnormal numbers and infinity, which one could not.
  const int half = split.exponent / 2;
  return (1 + split.excess) * power_of_two(half) * power_of_two(split.exponent - half);
}

FLUXWALK_INLINE double exp(double x) { return exp(Extended{x, 0}); }

/// e^x - 1.
FLUXWALK_OUTLINE double expm1(double x) {
  if (!(std::abs(x) < 36)) return exp(x) - 1;  // One of the two terms is lost in rounding.
  const SplitExponential split = split_exponential({x, 0});
  const double scale = power_of_two(split.exponent);
  return scale * split.excess + (scale - 1);
}

/// Of a positive and finite x. With x = 2^k m, ln m = 2 atanh s for s = (m - 1) / (m + 1).
FLUXWALK_OUTLINE Extended extended_log(double x) {
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  const Extended divisor = exact_sum(mantissa, 1);
  const double s = (mantissa - 1) / divisor.value;
  const Extended back = exact_product(s, divisor.value);
  const double s_remainder =
      (((mantissa - 1) - back.value) - back.remainder - s * divisor.remainder) / divisor.value;
  const double square = s * s;
  const double tail = s * square *
                      polynomial(square, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13,
                                 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23);
  const Extended leading = exact_sum(exponent * ln2_leading, 2 * s);
  return exact_sum(leading.value,
                   leading.remainder + (2 * s_remainder + tail + exponent * ln2_remainder));
}

/// `factor` times ln x.
FLUXWALK_OUTLINE double scaled_log(double x, Extended factor) {
  if (!(x > 0 && x < infinity)) return x == 0 ? -infinity : x > 0 ? x : not_a_number;
  const Extended natural = extended_log(x);
  const Extended product = exact_product(natural.value, factor.value);
  return product.value +
         (product.remainder + natural.value * factor.remainder + natural.remainder * factor.value);
}

FLUXWALK_INLINE double log(double x) { return scaled_log(x, {1, 0}); }
FLUXWALK_INLINE double log2(double x) {
  return scaled_log(x, {std::numbers::log2e, 0x1.777d0ffda0d24p-56});
}
FLUXWALK_INLINE double log10(double x) {
  return scaled_log(x, {std::numbers::log10e, 0x1.95355baaafad3p-57});
}

/// ln(1 + x), corrected for what the sum loses.
FLUXWALK_INLINE double log1p(double x) {
  const double sum = 1 + x;
  return sum > 0 && sum < infinity ? log(sum) + (x - (sum - 1)) / sum : log(sum);
}

/// With the special cases of C's `pow`.
FLUXWALK_OUTLINE double pow(double base, double exponent) {
  // Repeated multiplication is quicker, and exact wherever the result can be.
  constexpr double longest_product = 16;
  const bool whole = exponent == std::floor(exponent);
  if (whole && exponent >= 0 && exponent <= longest_product) {
    double power = 1;
    for (auto bits = static_cast<u32>(exponent); bits != 0; bits /= 2, base *= base) {
      if (bits % 2 == 1) power *= base;
    }
    return power;
  }
  const double size = std::abs(base);
  if (base == 1) return 1;
  if (std::isnan(base) || std::isnan(exponent) || (base < 0 && size < infinity && !whole)) {
    return not_a_number;
  }
  const bool odd = whole && exponent / 2 != std::floor(exponent / 2);
  const double sign = odd ? std::copysign(1.0, base) : 1;
  if (size == 1) return sign;
  if (size == 0 || size == infinity || std::abs(exponent) > 0x1p70) {
    return sign * ((size > 1) == (exponent > 0) ? infinity : 0);
  }
  const Extended logarithm = extended_log(size);
  const Extended product = exact_product(exponent, logarithm.value);
  return sign * exp(Extended{product.value, product.remainder + exponent * logarithm.remainder});
}

/// sin(x + `quarter_turns` pi/2).
FLUXWALK_OUTLINE double turned_sine(double x, int quarter_turns) {
  if (!std::isfinite(x)) return not_a_number;
  // Doubles above this are a sixteenth of a radian apart, so their phase means little.
  constexpr double largest_phase = 0x1p48;
  if (std::abs(x) > largest_phase) x = std::fmod(x, 4 * half_pi);
  const double quarters = nearest_integer(x * (1 / half_pi));
  const Extended turned = exact_product(quarters, half_pi);
  const double r = ((x - turned.value) - turned.remainder) - quarters * half_pi_remainder;
  const double square = r * r;
  const i64 quadrant = static_cast<i64>(quarters) + quarter_turns;
  const double value =
      (quadrant & 1) == 0
          ? r - r * square *
                    polynomial(-square, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880,
                               1.0 / 39916800, 1.0 / 6227020800, 1.0 / 1307674368000,
                               1.0 / 355687428096000)
          : polynomial(-square, 1.0, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800,
                       1.0 / 479001600, 1.0 / 87178291200, 1.0 / 20922789888000);
  return (quadrant & 2) == 0 ? value : -value;
}

FLUXWALK_INLINE double sin(double x) { return x == 0 ? x : turned_sine(x, 0); }
FLUXWALK_INLINE double cos(double x) { return turned_sine(x, 1); }
FLUXWALK_INLINE double tan(double x) { return sin(x) / cos(x); }

/// Turns back by 0, pi/4 or pi/2, whichever leaves a tangent below tan(pi/8).
FLUXWALK_OUTLINE double atan(double x) {
  const double size = std::abs(x);
  const double quarters = size < std::numbers::sqrt2 - 1   ? 0
                          : size < std::numbers::sqrt2 + 1 ? 0.5
                                                           : 1;
  const double t = quarters == 0 ? size : quarters == 1 ? -1 / size : (size - 1) / (size + 1);
  double series = 0;
  FLUXWALK_UNROLL
  for (int odd = 43; odd > 1; odd -= 2) series = t * t * (1.0 / odd - series);
  return std::copysign(quarters * half_pi + (t - (t * series - quarters * half_pi_remainder)), x);
}

FLUXWALK_INLINE double atan2(double y, double x) {
  const bool diagonal = std::abs(y) == infinity && std::abs(x) == infinity;
  const double acute = atan(diagonal ? 1 : y == 0 && x == 0 ? 0 : std::abs(y / x));
  return std::copysign(std::signbit(x) ? 2 * half_pi - (acute - 2 * half_pi_remainder) : acute, y);
}

FLUXWALK_INLINE double asin(double x) { return atan2(x, std::sqrt((1 - x) * (1 + x))); }
FLUXWALK_INLINE double acos(double x) { return atan2(std::sqrt((1 - x) * (1 + x)), x); }

/// Above this, e^-x is lost in rounding beside e^x.
inline constexpr double one_sided = 20;

FLUXWALK_INLINE double cosh(double x) {
  if (std::abs(x) < one_sided) return (exp(x) + exp(-x)) / 2;
  const double root = exp(std::abs(x) / 2);  // The result may be finite where e^x is not.
  return root / 2 * root;
}

FLUXWALK_INLINE double sinh(double x) {
  if (!(std::abs(x) < one_sided)) return std::copysign(cosh(x), x);
  const double excess = expm1(std::abs(x));
  return std::copysign((excess + excess / (excess + 1)) / 2, x);
}

FLUXWALK_INLINE double tanh(double x) {
  if (std::abs(x) > one_sided) return std::copysign(1.0, x);
  const double excess = expm1(2 * std::abs(x));
  return std::copysign(excess / (excess + 2), x);
}

// The textbook forms of the next three, such as ln(x + sqrt(x^2 + 1)), lose digits near the zero of
// the function. These give the logarithm its argument's excess over 1.

FLUXWALK_INLINE double asinh(double x) {
  const double size = std::abs(x);
  return std::copysign(size > 0x1p29 ? log(size) + std::numbers::ln2
                                     : log1p(size + x * x / (1 + std::sqrt(1 + x * x))),
                       x);
}

FLUXWALK_INLINE double acosh(double x) {
  if (x < 1) return not_a_number;
  return x > 0x1p29 ? log(x) + std::numbers::ln2 : log1p((x - 1) + std::sqrt((x - 1) * (x + 1)));
}

FLUXWALK_INLINE double atanh(double x) {
  const double size = std::abs(x);
  return std::copysign(log1p(2 * size / (1 - size)) / 2, x);
}

/// The Taylor series, for sizes up to 1.
FLUXWALK_OUTLINE double erf_near_zero(double x) {
  double series = 0;
  FLUXWALK_UNROLL
  for (int n = 18; n > 0; --n) series = x * x * (1.0 / n) * (1.0 / (2 * n + 1) - series);
  return 2 * std::numbers::inv_sqrtpi * (x - x * series);
}

/// Laplace's continued fraction in its even form, for x from 1 up. Its error after n terms is about
/// exp(-4 x sqrt(n)).
FLUXWALK_OUTLINE double erfc_far_from_zero(double x) {
  if (x * x > widest_exponent) return 0;
  const Extended square = exact_product(x, x);
  double rest = 0;
  for (int n = 8 + static_cast<int>(120 / square.value); n > 0; --n) {
    rest = (2 * n - 1) * (2 * n) / (2 * square.value + (4 * n + 1) - rest);
  }
  return 2 * std::numbers::inv_sqrtpi * x / (2 * square.value + 1 - rest) *
         exp(Extended{-square.value, -square.remainder});
}

FLUXWALK_INLINE double erf(double x) {
  return std::abs(x) > 1 ? std::copysign(1 - erfc_far_from_zero(std::abs(x)), x) : erf_near_zero(x);
}

FLUXWALK_INLINE double erfc(double x) { return x > 1 ? erfc_far_from_zero(x) : 1 - erf(x); }

}  // namespace fluxwalk::elementary
