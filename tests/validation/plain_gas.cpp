// A lattice gas without any multiscale idea: every particle of a 2D lattice, in continuous time.
// Both axes are periodic, because walls would draw a layer of repelling particles.
// It starts as a step, and prints the occupancy of each column at the end, then its hop attempts.
//   plain_gas WIDTH HEIGHT INTERACTION LEFT RIGHT TIME SEED

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

namespace {

class Lattice {
 public:
  Lattice(int width, int height, double interaction, unsigned seed)
      : width_(width),
        height_(height),
        interaction_(interaction),
        generator_(seed),
        sites_(static_cast<std::size_t>(width * height)) {}

  /// Fills columns `first` to `end` - 1, and shuffles them to equilibrium by Metropolis swaps.
  void fill(int first, int end, double occupancy) {
    first_ = first;
    end_ = end;
    const int count = (end - first) * height_;
    const auto anywhere = [&] { return Site{first + below(end - first), below(height_)}; };
    const std::size_t own = particles_.size();
    while (static_cast<double>(particles_.size() - own) < std::round(occupancy * count)) {
      if (const Site site = anywhere(); at(site) == 0) at(particles_.emplace_back(site)) = 1;
    }
    for (int swap = 0; swap < 50 * count; ++swap) {
      Site& particle = particles_[own + generator_() % (particles_.size() - own)];
      const Site target = anywhere();
      if (at(target) != 0) continue;
      at(particle) = 0;
      if (uniform() < std::exp(interaction_ * (neighbours(particle) - neighbours(target))))
        particle = target;
      at(particle) = 1;
    }
  }

  /// Each particle tries each direction at the highest rate, and succeeds in proportion to its own.
  long run(double time) {
    first_ = 0;
    end_ = width_;
    std::array<double, 5> share{};
    for (std::size_t n = 0; n < share.size(); ++n)
      share[n] = std::exp(interaction_ * (static_cast<double>(n) - 3));
    const long attempts = std::poisson_distribution<long>(
        4 * static_cast<double>(particles_.size()) * time / share[0])(generator_);
    for (long attempt = 0; attempt < attempts; ++attempt) {
      const int choice = below(4 * static_cast<int>(particles_.size()));
      Site& particle = particles_[static_cast<std::size_t>(choice / 4)];
      const Site target = beside(particle, choice % 4);
      if (at(target) != 0) continue;
      if (uniform() >= share[static_cast<std::size_t>(neighbours(particle))]) continue;
      at(particle) = 0;
      at(particle = target) = 1;
    }
    return attempts;
  }

  void print() {
    for (int x = 0; x < width_; ++x) {
      double sum = 0;
      for (int y = 0; y < height_; ++y) sum += at({x, y});
      fmt::print("{} ", sum / height_);
    }
  }

 private:
  struct Site {
    int x;
    int y;
  };

  double uniform() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }
  int below(int limit) { return static_cast<int>(uniform() * limit); }
  unsigned char& at(const Site& site) {
    return sites_[static_cast<unsigned>(site.x * height_ + site.y)];
  }

  [[nodiscard]] Site beside(const Site& site, int direction) const {
    if (direction == 0) return {site.x == first_ ? end_ - 1 : site.x - 1, site.y};
    if (direction == 1) return {site.x + 1 == end_ ? first_ : site.x + 1, site.y};
    if (direction == 2) return {site.x, site.y == 0 ? height_ - 1 : site.y - 1};
    return {site.x, site.y + 1 == height_ ? 0 : site.y + 1};
  }

  int neighbours(const Site& site) {
    return at(beside(site, 0)) + at(beside(site, 1)) + at(beside(site, 2)) + at(beside(site, 3));
  }

  int width_;
  int height_;
  int first_ = 0;  ///< x wraps round within these columns
  int end_ = 0;
  double interaction_;
  std::mt19937_64 generator_;
  std::vector<unsigned char> sites_;
  std::vector<Site> particles_;
};

}  // namespace

int main(int count, char** words) {
  if (count != 8) return 2;
  const int width = std::stoi(words[1]);
  Lattice lattice(width, std::stoi(words[2]), std::stod(words[3]),
                  static_cast<unsigned>(std::stoul(words[7])));
  lattice.fill(0, width / 2, std::stod(words[4]));
  lattice.fill(width / 2, width, std::stod(words[5]));
  const long attempts = lattice.run(std::stod(words[6]));
  lattice.print();
  fmt::print("{}\n", attempts);
}
