// Particles on a simple cubic lattice, each followed in continuous time. It shares no code with
// fluxwalk. Site energies are spread evenly over +-SPREAD, and nearest neighbours have the energy
// PAIR. A hop's barrier is 0.3, and NEAR more for each particle beside either of its ends.
//
//   plain_crystal box SIDE LAW SPREAD PAIR NEAR POTENTIAL SEED WINDOW WINDOWS
// keeps a periodic cube at kT = 1. For each window it prints the occupancy, the mobility and the
// tracer's share of it, from the second half of the window.
//
//   plain_crystal film SIDE LAW SPREAD PAIR NEAR POTENTIAL SEED LENGTH TIME
// heats a film from kT = 1 to 2, while particles leave through one face. It prints the occupancy at
// the start and at eight later times.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr double base_barrier = 0.3;

struct Physics {
  std::string law;
  double spread;
  double pair;
  double near;
  double potential;
};

class Lattice {
 public:
  using Move = std::array<int, 3>;

  /// A film has a sink beyond its last layer, and a wall before its first.
  Lattice(const Move& shape, bool is_film, Physics physics, unsigned seed)
      : physics_(std::move(physics)),
        generator_(seed),
        sink_(static_cast<std::size_t>(shape[0] * shape[1] * shape[2])) {
    for (int site = 0; site < static_cast<int>(sink_); ++site) {
      energies_.push_back(physics_.spread * (2 * uniform() - 1));
      std::array<std::size_t, 6>& own = neighbours_.emplace_back();
      for (std::size_t way = 0; way < 6; ++way) {
        Move place{site / (shape[1] * shape[2]), site / shape[2] % shape[1], site % shape[2]};
        int& moved = place[way / 2] += way % 2 == 0 ? 1 : -1;
        const bool is_outside = is_film && way < 2 && (moved < 0 || moved == shape[0]);
        moved = (moved + shape[way / 2]) % shape[way / 2];
        own[way] =
            is_outside
                ? sink_ + way
                : static_cast<std::size_t>((place[0] * shape[1] + place[1]) * shape[2] + place[2]);
      }
    }
    taken_.resize(sink_ + 2);
    for (std::size_t site = 0; site < sink_; ++site) {
      // A strong repulsion orders the lattice, so it starts as a chequerboard.
      const auto side = static_cast<std::size_t>(shape[2]);
      taken_[site] = static_cast<char>((site + site / side + site / side / side) % 2);
    }
  }

  /// Exchanges particles with a reservoir, and sets their displacements to zero.
  void settle(int sweeps) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(sweeps) * sink_; ++i) {
      const std::size_t site = generator_() % sink_;
      const double energy = energies_[site] + physics_.pair * crowd(site);
      taken_[site] = uniform() * (1 + std::exp(energy - physics_.potential)) < 1 ? 1 : 0;
    }
    places_.clear();
    for (std::size_t site = 0; site < sink_; ++site) {
      if (taken_[site] != 0) places_.push_back(site);
    }
    moves.assign(places_.size(), {});
  }

  void run(double from, double to, double heating) {
    const double ceiling =
        physics_.law == "saddle"
            ? std::exp(physics_.spread + 5 * std::max(physics_.pair, 0.0) - base_barrier)
            : 1;
    for (double time = from; !places_.empty();) {
      time -= std::log(1 - uniform()) / (6 * ceiling * static_cast<double>(places_.size()));
      if (time > to) return;
      try_hop(generator_() % places_.size(), generator_() % 6, 1 + heating * time, ceiling);
    }
  }

  [[nodiscard]] double sites() const { return static_cast<double>(sink_); }
  [[nodiscard]] double occupancy() const { return static_cast<double>(places_.size()) / sites(); }

  std::vector<Move> moves;

 private:
  double uniform() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }

  [[nodiscard]] int crowd(std::size_t site) const {
    int count = 0;
    for (std::size_t way = 0; site < sink_ && way < 6; ++way)
      count += taken_[neighbours_[site][way]];
    return count;
  }

  void try_hop(std::size_t particle, std::size_t way, double kT, double ceiling) {
    const std::size_t from = places_[particle];
    const std::size_t to = neighbours_[from][way];
    if (to > sink_ || taken_[to] != 0) return;
    taken_[from] = 0;
    const double before = energies_[from] + physics_.pair * crowd(from);
    const double change = (to == sink_ ? 0 : energies_[to]) + physics_.pair * crowd(to) - before;
    // The four sites beside each end are the only ones within 1.2 of the midpoint.
    const auto beyond = [&](std::size_t site, std::size_t onwards) {
      return site < sink_ ? taken_[neighbours_[site][onwards]] : 0;
    };
    const int beside = crowd(from) + crowd(to) - beyond(from, way ^ 1) - beyond(to, way);
    const double barrier = base_barrier + physics_.near * beside;
    const double activation = physics_.law == "saddle" ? barrier - before
                              : physics_.law == "metropolis"
                                  ? barrier + std::max(change, 0.0)
                                  : std::max({barrier + change / 2, change, 0.0});
    if (uniform() * ceiling >= std::exp(-activation / kT)) {
      taken_[from] = 1;
    } else if (to == sink_) {
      places_[particle] = places_.back();
      places_.pop_back();
    } else {
      taken_[places_[particle] = to] = 1;
      moves[particle][way / 2] += way % 2 == 0 ? 1 : -1;
    }
  }

  Physics physics_;
  std::mt19937_64 generator_;
  std::size_t sink_;  ///< the number after the last site's; the wall has the next
  std::vector<double> energies_;
  std::vector<std::array<std::size_t, 6>> neighbours_;
  std::vector<char> taken_;
  std::vector<std::size_t> places_;
};

/// The square of the summed displacement, and the sum of the squares.
std::array<double, 2> squares_of(const std::vector<Lattice::Move>& moves) {
  std::array<double, 2> squares{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double sum = 0;
    for (const Lattice::Move& move : moves) {
      sum += move[axis];
      squares[1] += move[axis] * move[axis];
    }
    squares[0] += sum * sum;
  }
  return squares;
}

}  // namespace

int main(int count, char** words) {
  if (count != 11) return 2;
  const auto number = [&](int i) { return std::stod(words[i]); };
  const int side = std::stoi(words[2]);
  const Physics physics{words[3], number(4), number(5), number(6), number(7)};
  const auto seed = static_cast<unsigned>(std::stoi(words[8]));
  if (std::string(words[1]) == "film") {
    Lattice film({std::stoi(words[9]), side, side}, true, physics, seed);
    film.settle(100);
    for (int frame = 0; frame <= 8; ++frame) {
      fmt::print("{}\n", film.occupancy());
      if (frame < 8) film.run(frame * number(10) / 8, (frame + 1) * number(10) / 8, 1 / number(10));
    }
    return 0;
  }
  Lattice box({side, side, side}, false, physics, seed);
  box.settle(200);
  const double half = number(9) / 2;
  for (int window = 0; window < std::stoi(words[10]); ++window) {
    box.settle(3);
    box.run(0, half, 0);
    const std::array<double, 2> early = squares_of(box.moves);
    box.run(0, half, 0);
    const std::array<double, 2> late = squares_of(box.moves);
    const double unit = 6 * half * box.sites();
    fmt::print("{} {} {}\n", box.occupancy(), (late[0] - early[0]) / unit,
               (late[1] - early[1]) / unit);
  }
}
