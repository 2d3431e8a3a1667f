#pragma once

#include "kernels/rule/rule_box.hpp"

namespace fluxwalk {

/// Its slow variables are x and y, and it knows the constant k and the table `ramp`.
inline Rule rule_from(const RuleText& text, double k = 2) {
  const auto ramp = std::make_shared<DataTable>("ramp", std::vector{-1.0, 0.0, 0.5, 2.0, 3.0},
                                                std::vector{4.0, 1.0, 1.0, -2.0, 7.0});
  return parse_rule(text, {{{"k", k}}, {{"bump", "exp(-x^2 - k*y^2)"}}, {{"ramp", ramp}}},
                    {{{"x", 0}, {"y", 1}}});
}

/// Every function, every draw, a cell, a table and a gradient, along three axes.
inline const RuleText rule_with_everything{.rule = R"(u = uniform()
a = sin(9*u) + cos(angle) + tan(u) + asin(u) + acos(u) + atan(3*normal()) + atan2(u - 0.5, coin())
b = exp(-u) + log(u) + log2(u) + log10(u) + sqrt(u) + u^k + u^1.5 + sinh(u) + cosh(u) + tanh(a)
d = asinh(a) + acosh(1 + u) + atanh(u/2) + erf(a) + erfc(b) + abs(a) + sign(b) + floor(a) + ceil(b)
angle = angle + min(a, b)/max(d, 1) + ramp(5*u - 1.5) + (a < b || b <= d && floor(d) == 2)
dx = bump*cos(angle) + sin(2*pi*px)
dy = x*normal() + py
dz = u < 0.5 ? dx : -dy)",
                                           .start = "angle = 2*pi*uniform() + px + bump",
                                           .period = {1, 0.3}};

/// For `rule_with_everything`, in a box with a gradient along y.
inline std::vector<float> parameters_in_a_gradient(const CompiledRule& compiled) {
  BoxView view{{}, {}, 1, 0.15};
  for (const SlowInputs::Term& term : compiled.inputs.terms()) {
    view.values.push_back(term.value(std::array{0.7, 0.4}));
    view.slopes.push_back(1e-3);
  }
  std::vector<float> parameters;
  compiled.program.append_parameters(view, parameters);
  return parameters;
}

}  // namespace fluxwalk
