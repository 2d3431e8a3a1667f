#pragma once
// The boxes of one size that serve one question. They first find the chemical potentials and the
// pace of the hops, and then measure. Whenever that shows their set-up to be wrong, they start
// again.

#include "kernels/crystal/bottlenecks.hpp"
#include "kernels/crystal/boxes.hpp"
#include "kernels/crystal/measurement.hpp"
#include "kernels/crystal/sums.hpp"

namespace fluxwalk::crystal {

/// A difference within this many of its standard errors may be noise.
inline constexpr double errors_of_noise = 2.5;

/// Makes a task hop by tries, in slots of this time.
void plan_tries(BoxTask& task, const Sample& sample, const Supercell& box, double slot_time);

/// What the ensembles of one question share.
struct Brief {
  Brief(const Medium& given_medium, const Options& given_options, const Sampling& given_sampling,
        const Question& given_question, const IdealIsotherm& given_isotherm, Generator generator);

  const Medium& medium;
  const Options& options;
  const Sampling& sampling;
  Question question;
  const IdealIsotherm& isotherm;
  IdealIsotherm::State ideal;  ///< at the question's filling
  bool is_slowed = false;
  /// How many times faster than in the ideal gas a hop can be, when neighbours lower its barrier.
  double help_of_neighbours = 1;
  Bottlenecks bottlenecks;

  /// For the jackknife. Group g belongs to replica g % replicas.
  [[nodiscard]] std::size_t groups() const;
};

class Ensemble {
 public:
  /// One sample of the crystal, and what the ideal gas does on it.
  struct Specimen {
    std::optional<Sample> sample;
    IdealValues at_target;
    IdealValues in_boxes;
    Products slowed_mobility;
    double hop_rate;
    double useful_hop_rate;
  };

  Ensemble(const Brief& given_brief, u32 given_rung, Generator generator);

  /// Without disorder it is always the same one.
  [[nodiscard]] std::shared_ptr<Specimen> specimen(const SampleName& name) const;

  /// Finds the pattern of the ordered start, if the potentials have changed.
  void prepare(Engine& engine);

  /// The task of the twin that is cooled, but for its sample's place. The other twin starts from
  /// the `pattern`, if there is one.
  [[nodiscard]] BoxTask task(const Sample& sample) const;

  /// Whether the twin that is cooled starts from the pattern too.
  [[nodiscard]] bool melts_pattern() const;

  /// The relative departure from the ideal gas that there could be at the question's filling.
  [[nodiscard]] double most_departure() const { return nearness * brief.help_of_neighbours; }

  /// Roughly.
  [[nodiscard]] double steps_per_twins() const;
  [[nodiscard]] u32 blocks_per_box() const;

  void add(std::size_t group, const Specimen& specimen, std::span<const BlockRecord> records);

  /// Looks at the sums when no twins are pending, and orders more if it must start again.
  void review();

  /// Starts again with the mobility's and the tracer's windows so many times longer. Returns false
  /// if they are at their limit.
  bool lengthen_windows(double for_mobility, double for_tracer);

  /// Makes its windows at least as long as another's, and starts again if it must.
  void match_windows(const Ensemble& other);

  /// The change of the potentials that would give the boxes their filling, to first order.
  [[nodiscard]] BySpecies potential_shift(const Sums& sums) const;

  [[nodiscard]] Sums total() const;
  [[nodiscard]] double window() const {
    return has_boxes ? slots_in_window * blocks_in_spell_ * slot_time_ : 0;
  }

  const Brief& brief;
  const u32 rung;
  const Supercell& box;

  /// A box needs some particles and some holes, so its filling may differ from the question's.
  const Filling filling;
  const IdealIsotherm::State ideal;  ///< at that filling
  /// The share of the boxes' departure from the ideal gas that holds at the question's filling.
  double nearness = 1;
  bool has_boxes = true;

  BySpecies potentials;
  std::vector<u32> pattern;
  std::size_t pending = 0;  ///< twins
  std::vector<Sums> groups;
  std::string why_no_law;

 private:
  enum class Phase { searching, timing, measuring };

  static constexpr int most_passes = 100;
  static constexpr u32 most_settling_sweeps = 8192;

  void begin(Phase phase);
  [[nodiscard]] std::shared_ptr<Specimen> make_specimen(const SampleName& name) const;
  [[nodiscard]] bool interacts() const { return brief.medium.lattice.has_pairs(); }
  [[nodiscard]] u32 sweeps_per_spell() const;
  [[nodiscard]] u32 sweeps_per_box() const {
    return blocks_per_box() / blocks_in_spell_ * sweeps_per_spell();
  }
  [[nodiscard]] double wanted_hops_per_slot() const;
  [[nodiscard]] double hops_in_spell() const;
  [[nodiscard]] double flicker_cap() const;
  [[nodiscard]] double first_heat() const;
  void cool(BoxTask& task, u32 sweeps, u32 cooling_sweeps) const;

  bool set_windows(double hops_per_carrier, double span);

  void review_search(const Sums& sums);
  void review_timing(const Sums& sums);
  void review_measurement(const Sums& sums);
  /// Returns false, and starts again or gives up, unless the twins have forgotten their starts.
  bool check_settling(const Sums& sums);
  bool check_carriers();

  Phase phase_ = Phase::measuring;
  std::shared_ptr<Specimen> first_specimen_;
  PotentialSearch search_;
  int passes_ = 0;  ///< of the search and the timing
  std::optional<BySpecies> pattern_potentials_;
  u32 settling_sweeps_ = 0;
  double carriers_;              ///< the variance of the number of particles in a box
  double hops_per_carrier_ = 1;  ///< useful ones, in a slot
  u32 blocks_in_spell_ = 1;
  double slot_time_ = 0;
  double room_for_hops_ = 64;  ///< how many times its mean number of hops a block may make
};

}  // namespace fluxwalk::crystal
