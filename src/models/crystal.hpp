#pragma once
// Particles that hop in a crystal of the user's own. crystal_keys.cpp reads it, crystal.cpp is the
// model, crystal_report.cpp what `check` prints, crystal_flux.cpp what `flux` gives, and
// crystal_sampler.cpp what a run's table is made of.

#include "kernels/crystal/measurement.hpp"
#include "src/models/model.hpp"

namespace fluxwalk {

struct CrystalSetup {
  std::string home;                                 ///< the dotted name of its table
  std::shared_ptr<const crystal::Medium> medium{};  ///< null after a mistake in the file
  crystal::Options options{};
  std::vector<std::string> species{};  ///< empty if the file names none
  double scale = 1;                    ///< the cell's unit of length, in the grid's
  double sites = 1;                    ///< the concentration when every site is taken
  Field kT = Field::constant(1);
  u32 grid_axes = 0;
  std::vector<std::string> remarks{};  ///< about where its sites came from

  /// It also warns of the answers that have not converged, unless they have no law at all.
  [[nodiscard]] std::vector<crystal::Answer> measure(
      Engine& engine, const Sampling& sampling, std::span<const crystal::Question> questions) const;

  /// Such as "at c = 0.5".
  [[nodiscard]] std::string describe(const crystal::Question& question) const;
};

/// Mistakes go to the section.
CrystalSetup read_crystal_keys(const Section& section);

std::vector<std::string> report_crystal(const CrystalSetup& setup, const Sampling& sampling,
                                        Engine& engine);

std::vector<Row> measure_crystal_flux(Engine& engine, const CrystalSetup& setup,
                                      const FluxQuestion& question);

std::shared_ptr<Sampler> make_crystal_sampler(const CrystalSetup& setup);

/// What is allowed, but is more often a slip.
std::vector<std::string> doubts_about(const crystal::Lattice& lattice,
                                      const crystal::Landscape& landscape);

}  // namespace fluxwalk
