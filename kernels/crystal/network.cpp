#include "kernels/crystal/network.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace fluxwalk::crystal {

Network::Network(u32 nodes, std::vector<Link> given) : links(std::move(given)), nodes_(nodes) {
  // This is Kruskal's algorithm.
  std::vector<u32> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](u32 link) { return links[link].conductance; });
  std::vector<u32> group(nodes);
  std::iota(group.begin(), group.end(), 0);
  const auto group_of = [&](u32 node) {
    while (group[node] != node) node = group[node] = group[group[node]];
    return node;
  };
  std::vector<std::vector<u32>> tree_links(nodes);
  for (const u32 link : order) {
    const u32 from = group_of(links[link].from);
    const u32 to = group_of(links[link].to);
    if (from == to) continue;
    group[from] = to;
    tree_links[links[link].from].push_back(link);
    tree_links[links[link].to].push_back(link);
  }

  std::vector<Vector3> positions(nodes);
  for (u32 root = 0; root < nodes; ++root) {
    if (group[root] != root) continue;
    tree_.push_back({root, root, no_link});
    for (std::size_t next = tree_.size() - 1; next < tree_.size(); ++next) {
      const Branch branch = tree_[next];
      for (const u32 link : tree_links[branch.node]) {
        if (link == branch.link) continue;
        const Link& one = links[link];
        const u32 child = one.from + one.to - branch.node;
        positions[child] = positions[branch.node] + (child == one.to ? 1 : -1) * one.vector;
        tree_.push_back({child, branch.node, link});
      }
    }
  }
  constexpr double rounding = 1e-7;  // of a link's length, summed along a path
  for (const Link& link : links) {
    for (double& part :
         windings_.emplace_back(positions[link.from] + link.vector - positions[link.to]))
      part = std::abs(part) > rounding * length_of(link.vector) ? part : 0;
  }
}

double Network::critical_conductance(u32 axes) const {
  Vector3 along{};
  for (std::size_t link = 0; link < links.size(); ++link) {
    for (u32 axis = 0; axis < 3; ++axis) {
      if (windings_[link][axis] != 0) along[axis] = std::max(along[axis], links[link].conductance);
    }
  }
  double critical = std::ranges::max(along);
  for (u32 axis = 0; axis < 3; ++axis) {
    if ((axes >> axis & 1) != 0 && along[axis] > 0) critical = std::min(critical, along[axis]);
  }
  return critical;
}

std::vector<Vector3> Network::windings() const {
  std::vector<Vector3> all = windings_;
  std::erase(all, Vector3{});
  return all;
}

/// Conjugate gradients on the links' lengths along one axis.
class Network::Descent {
 public:
  Descent(const Network& network, u32 axis)
      : network_(network),
        pull_(network.nodes_),
        traffic_(network.nodes_),
        degree_(network.nodes_) {
    std::vector<double> unshifted;
    for (std::size_t link = 0; link < network.links.size(); ++link) {
      const Link& one = network.links[link];
      lengths.push_back(network.windings_[link][axis]);
      unshifted.push_back(one.vector[axis]);
      degree_[one.from] += one.conductance;
      degree_[one.to] += one.conductance;
    }
    if (sum_of(unshifted) < sum_of(lengths)) lengths = unshifted;
  }

  /// Returns whether the sum has come within `accuracy` of its least.
  bool run(bool uses_tree, std::size_t iterations, double accuracy) {
    constexpr std::size_t iterations_per_check = 4;
    std::vector<double> shift(pull_.size());
    std::vector<double> direction(pull_.size());
    std::vector<double> stretch(lengths.size());
    double last_gain = 0;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
      find_pull();
      double gain = 0;
      if (uses_tree || iteration % iterations_per_check == 0) {
        // The tree is a part of the network, so it overestimates what the pull can gain.
        gain = solve_tree(shift);
        if (gain <= accuracy * sum_of(lengths)) return true;
      }
      if (!uses_tree) gain = solve_nodes_alone(shift);
      const double kept = iteration == 0 ? 0 : gain / last_gain;
      last_gain = gain;
      for (std::size_t node = 0; node < shift.size(); ++node)
        direction[node] = shift[node] + kept * direction[node];
      double slope = 0;
      double curvature = 0;
      for (std::size_t link = 0; link < stretch.size(); ++link) {
        const Link& one = network_.links[link];
        stretch[link] = direction[one.to] - direction[one.from];
        slope += one.conductance * stretch[link] * lengths[link];
        curvature += one.conductance * stretch[link] * stretch[link];
      }
      if (!(curvature > 0)) return false;
      for (std::size_t link = 0; link < stretch.size(); ++link)
        lengths[link] -= slope / curvature * stretch[link];
    }
    return false;
  }

  std::vector<double> lengths;

 private:
  [[nodiscard]] double sum_of(const std::vector<double>& values) const {
    double sum = 0;
    for (std::size_t link = 0; link < values.size(); ++link)
      sum += network_.links[link].conductance * values[link] * values[link];
    return sum;
  }

  void find_pull() {
    std::ranges::fill(pull_, 0);
    std::ranges::fill(traffic_, 0);
    for (std::size_t link = 0; link < lengths.size(); ++link) {
      const Link& one = network_.links[link];
      if (one.from == one.to) continue;
      const double flow = one.conductance * lengths[link];
      pull_[one.from] += flow;
      pull_[one.to] -= flow;
      traffic_[one.from] += std::abs(flow);
      traffic_[one.to] += std::abs(flow);
    }
  }

  // Each gives the shifts that would relieve the pull, and returns their product with it.
  double solve_nodes_alone(std::vector<double>& shift) const {
    double gain = 0;
    for (std::size_t node = 0; node < shift.size(); ++node) {
      shift[node] = degree_[node] > 0 ? pull_[node] / degree_[node] : 0;
      gain += shift[node] * pull_[node];
    }
    return gain;
  }

  double solve_tree(std::vector<double>& shift) {
    constexpr double rounding = 1e-15;  // A weak link would magnify a flow that is only this.
    const std::vector<Branch>& tree = network_.tree_;
    shift = pull_;
    for (auto branch = tree.rbegin(); branch != tree.rend(); ++branch) {
      if (branch->link == no_link) continue;
      shift[branch->parent] += shift[branch->node];
      traffic_[branch->parent] += traffic_[branch->node];
    }
    double gain = 0;
    for (const auto& [node, parent, link] : tree) {
      const bool flows = link != no_link && std::abs(shift[node]) > rounding * traffic_[node];
      const double rise = flows ? shift[node] / network_.links[link].conductance : 0;
      gain += rise * shift[node];
      shift[node] = link == no_link ? 0 : shift[parent] + rise;
    }
    return gain;
  }

  const Network& network_;
  std::vector<double> pull_;     ///< the net flow out of each node
  std::vector<double> traffic_;  ///< the sizes of the flows that made that
  std::vector<double> degree_;
};

std::vector<Vector3> Network::corrected(double accuracy) const {
  constexpr int most_restarts = 20;
  std::vector<Vector3> vectors(links.size());
  for (u32 axis = 0; axis < 3; ++axis) {
    Descent descent(*this, axis);
    // Where the conductances are alike, each node's own makes the quicker preconditioner.
    bool is_done = descent.run(false, static_cast<std::size_t>(4 * std::sqrt(nodes_)), accuracy);
    for (int restart = 0; restart < most_restarts && !is_done; ++restart)
      is_done = descent.run(true, nodes_ + 10, accuracy);
    if (!is_done) throw RunError("the crystal's rates span too wide a range for double precision");
    for (std::size_t link = 0; link < links.size(); ++link)
      vectors[link][axis] = descent.lengths[link];
  }
  return vectors;
}

}  // namespace fluxwalk::crystal
