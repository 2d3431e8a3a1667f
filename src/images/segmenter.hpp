#pragma once

#include <span>

#include "src/images/image.hpp"

namespace fluxwalk {

/// Turns an image's samples into labels, and those into phases, and counts the labels.
class Segmenter {
 public:
  Segmenter(const ImageOptions& options, const SampleType& type);

  /// Of phases 1 and up. Labels with the same diffusivity are one phase.
  [[nodiscard]] const std::vector<double>& diffusivities() const { return diffusivities_; }

  void segment(const std::byte* samples, std::span<std::uint8_t> phases);

  /// Of each label. Throws an `InputError` if the options name one that is not there.
  [[nodiscard]] std::map<double, double> shares();

 private:
  struct Label {
    double value;
    std::uint8_t phase;
    std::uint64_t count;
  };

  [[nodiscard]] double label_of(double sample) const;
  [[nodiscard]] std::uint8_t phase_of(double label) const;
  Label& entry_of(double label);
  template <class Number>
  void segment_as(const std::byte* samples, std::span<std::uint8_t> phases);

  const ImageOptions& options_;
  SampleType type_;
  std::vector<double> diffusivities_;
  std::vector<Label> labels_;
  std::array<std::uint8_t, 256> byte_phases_{};
  /// Four tallies take turns, so that a run of one value does not wait on one counter.
  std::array<std::array<std::uint64_t, 256>, 4> byte_counts_{};
};

}  // namespace fluxwalk
