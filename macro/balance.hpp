#pragma once

#include <span>
#include <vector>

#include "macro/linear_system.hpp"
#include "macro/sides.hpp"

namespace fluxwalk {

/// What every part of the solver works on.
struct System {
  const Problem& problem;
  const Mesh& mesh;
  Closure& closure;
};

/// How fast each cell gains matter in one solution, and how that responds to the concentrations.
/// Each worker has one.
class Balance {
 public:
  /// What to find besides the members.
  struct Extras {
    const Pattern* pattern = nullptr;
    double* entries = nullptr;  ///< gets -d(gain)/dc off the diagonal
    double* fluxes = nullptr;   ///< by link; also asks for the true value on every surface
    double scale = 0;  ///< a concentration that counts as large, even if no cell has it now
  };

  Balance(const System& system, std::size_t worker);

  void evaluate(std::size_t solution, double time, const std::vector<double>& concentration,
                const Extras& extras);

  /// The two concentrations of every link.
  [[nodiscard]] std::vector<FaceState> states(std::size_t solution, double time,
                                              const std::vector<double>& concentration) const;

  std::vector<double> gain;         ///< amount per time, by cell
  std::vector<double> drain;        ///< -d(gain)/dc of the cell itself, through its faces
  std::vector<double> growth;       ///< d(gain)/dc of the cell itself, from the source
  std::vector<Crossing> crossings;  ///< by link of a side
  Exchange rates;
  double turnover = 0;  ///< the sum of the sizes of all that `rates` adds up

 private:
  void add_inner_links(const Query& query, const std::vector<double>& concentration,
                       const Extras& extras);
  void add_sides(const Query& query, const std::vector<double>& concentration,
                 const Extras& extras);
  void add_source(double time, const std::vector<double>& concentration, double scale);

  /// The source's rate, and its derivative by the concentration.
  [[nodiscard]] std::pair<double, double> react(Circumstance here, double scale) const;

  System system_;
  std::size_t worker_;
  Sides sides_;
  Field source_;
  double ceiling_;
};

}  // namespace fluxwalk
