#include "kernels/lattice_gas/lone_hole.hpp"

#include "rng/stream.hpp"

namespace fluxwalk {
namespace {

constexpr std::size_t fewest_sites = 1 << 12;
constexpr std::size_t most_sites = 1 << 16;
constexpr double most_networks = 1 << 14;

/// A sample's bias is about its relative variance. Samples grow until that is this share of the
/// tolerance, and are then repeated until their mean is good to this one.
constexpr double bias_per_tolerance = 0.2;
constexpr double error_per_tolerance = 0.5;

/// The conductance is the least dissipation of any potential, so its error is of the second order
/// in the residual. This share, times a trap's rate, leaves room for clusters that only traps
/// connect.
constexpr double residual_per_dissipation = 1e-7;

/// A periodic lattice with a unit field along x.
class Network {
 public:
  Network(const Gas& gas, std::size_t side, const Stream<u32>& stream)
      : trap_rate_(std::exp(-gas.trap_depth)) {
    std::size_t sites = 1;
    for (u32 axis = 0; axis < gas.dimensions; ++axis) sites *= side;
    const u32 trap_below = threshold_of(gas.trap_fraction);
    std::vector<double> rates;
    for (u32 block = 0; rates.size() < sites; ++block) {
      for (const u32 word : stream.block(block))
        rates.push_back(word < trap_below ? trap_rate_ : 1);
    }
    diagonal_.resize(sites);
    for (std::size_t stride = 1; stride < sites; stride *= side) {
      for (std::size_t site = 0; site < sites; ++site) {
        const bool wraps = site / stride % side == side - 1;
        const std::size_t next = wraps ? site - (side - 1) * stride : site + stride;
        links_.push_back(
            {static_cast<u32>(site), static_cast<u32>(next), rates[site] * rates[next]});
        diagonal_[site] += links_.back().conductance;
        diagonal_[next] += links_.back().conductance;
      }
    }
  }

  /// The conductance over the mean of the links along x, by conjugate gradients.
  [[nodiscard]] double kept_share(StopToken stop) const {
    const std::size_t sites = diagonal_.size();
    std::vector<double> residual(sites);
    double bare = 0;
    for (const Link& link : std::span(links_).first(sites)) {
      residual[link.from] -= link.conductance;
      residual[link.to] += link.conductance;
      bare += link.conductance;
    }
    std::vector<double> direction(sites);
    std::vector<double> image(sites);
    double dissipation = bare;
    for (double last_size = 1;;) {
      stop.check();
      double size = 0;
      for (std::size_t i = 0; i < sites; ++i) size += residual[i] * residual[i] / diagonal_[i];
      if (!(size > residual_per_dissipation * trap_rate_ * dissipation && dissipation > 0))
        return dissipation / bare;
      for (std::size_t i = 0; i < sites; ++i)
        direction[i] = residual[i] / diagonal_[i] + size / last_size * direction[i];
      std::fill(image.begin(), image.end(), 0);
      double curvature = 0;
      for (const auto& [from, to, conductance] : links_) {
        const double drop = direction[from] - direction[to];
        image[from] += conductance * drop;
        image[to] -= conductance * drop;
        curvature += conductance * drop * drop;
      }
      const double length = size / curvature;
      for (std::size_t i = 0; i < sites; ++i) residual[i] -= length * image[i];
      dissipation -= length * size;
      last_size = size;
    }
  }

 private:
  struct Link {
    u32 from;
    u32 to;
    double conductance;
  };

  double trap_rate_;
  std::vector<Link> links_;  ///< those along x first
  std::vector<double> diagonal_;
};

}  // namespace

Measurement share_kept_by_lone_hole(Engine& engine, const Gas& gas, const Sampling& sampling) {
  const auto sites_of = [&](std::size_t side) {
    return gas.dimensions == 2 ? side * side : side * side * side;
  };
  std::size_t side = 4;
  while (sites_of(side) < fewest_sites) side *= 2;
  const std::size_t batch = (31 / sampling.replicas + 1) * std::size_t{sampling.replicas};
  Spread all;
  std::vector<Spread> replicas(sampling.replicas);
  for (std::vector<double> shares(batch);;) {
    std::atomic<double> solved = 0;
    engine.pool().run(batch, [&](std::size_t i, std::size_t /*thread*/) {
      const Stream<u32> stream(engine.ledger().generator, Purpose::lattice_gas,
                               static_cast<u32>(i % sampling.replicas), static_cast<u32>(i), 0);
      shares[i] = Network(gas, side, stream).kept_share(engine.stop());
      engine.measured_fraction = (solved += 1) / static_cast<double>(batch);
    });
    engine.advance();
    for (std::size_t i = 0; i < batch; ++i) {
      all.add(shares[i]);
      replicas[i % replicas.size()].add(shares[i]);
    }
    const double relative_error = all.error() / all.mean();
    const double bias = all.count() * relative_error * relative_error;
    if (bias > bias_per_tolerance * sampling.tolerance && sites_of(2 * side) <= most_sites) {
      side *= 2;
      all = {};
      replicas.assign(replicas.size(), {});
    } else if (relative_error <= std::max(error_per_tolerance * sampling.tolerance, bias) ||
               all.count() >= most_networks) {
      const double error = all.mean() * std::hypot(relative_error, bias);
      Measurement kept{
          {all.mean(), all.mean()}, {error, error}, error <= sampling.tolerance * all.mean()};
      kept.bias = bias;
      for (const Spread& replica : replicas)
        kept.replicas.push_back({replica.mean(), replica.mean()});
      return kept;
    }
  }
}

}  // namespace fluxwalk
