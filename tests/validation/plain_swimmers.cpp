// Follows every swimmer across a ring, and prints how many end in each bin. It shares no code with
// fluxwalk. The swimmers start evenly, with the speed 2 + sin(2 pi x / length) and a tick of 0.1.
//
//   plain_swimmers LENGTH TICKS SWIMMERS BINS SEED

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

int main(int count, char** words) {
  if (count != 6) return 2;
  constexpr float tick = 0.1F;
  const double length = std::stod(words[1]);
  const long ticks = std::stol(words[2]);
  const long swimmers = std::stol(words[3]);
  std::vector<long> bins(std::stoul(words[4]));
  std::mt19937_64 random(std::stoul(words[5]));
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<float> turn(0, std::sqrt(2 * tick));
  const double wavenumber = 2 * std::numbers::pi / length;
  for (long swimmer = 0; swimmer < swimmers; ++swimmer) {
    double x = length * uniform(random);
    auto angle = static_cast<float>(2 * std::numbers::pi * uniform(random));
    for (long i = 0; i < ticks; ++i) {
      angle += turn(random);
      x += (2 + std::sin(static_cast<float>(wavenumber * x))) * tick * std::cos(angle);
    }
    const double share = x / length - std::floor(x / length);
    ++bins[static_cast<std::size_t>(share * static_cast<double>(bins.size())) % bins.size()];
  }
  fmt::print("{}\n", fmt::join(bins, " "));
}
