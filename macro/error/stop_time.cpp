#include "macro/error/stop_time.hpp"

namespace fluxwalk {

StopTimeShift::StopTimeShift(const Schedule& schedule, const std::vector<Series>& before,
                             const std::vector<Series>& after, double length)
    : schedule_(schedule) {
  for (std::size_t species = 0; species < after.size(); ++species) {
    std::vector<double>& rates = rates_.emplace_back(after[species].values());
    const std::vector<double> old = before[species].values();
    for (std::size_t i = 0; i < rates.size(); ++i) rates[i] = (rates[i] - old[i]) / length;
  }
}

double StopTimeShift::operator()(double time, std::span<const Series> series) const {
  constexpr double first_share_of_run = 1e-15;
  constexpr double widening = 1.25;
  constexpr int halvings = 40;
  const auto stops_after = [&](double delay) {
    std::vector<Series> later;
    for (std::size_t species = 0; species < series.size(); ++species)
      later.push_back(series[species].plus(rates_[species], delay));
    return schedule_.stop(time + delay, later);
  };
  const bool has_stopped = stops_after(0);
  const double end = schedule_.frames.back();
  double near = 0;
  double far = (has_stopped ? -1 : 1) * first_share_of_run * (time > 0 ? time : end);
  while (stops_after(far) == has_stopped) {
    if (std::abs(far) > end) return infinity;
    near = std::exchange(far, widening * far);
  }
  for (int halving = 0; halving < halvings; ++halving)
    (stops_after((near + far) / 2) == has_stopped ? near : far) = (near + far) / 2;
  return far;
}

}  // namespace fluxwalk
