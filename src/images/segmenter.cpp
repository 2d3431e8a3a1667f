#include "src/images/segmenter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace fluxwalk {

Segmenter::Segmenter(const ImageOptions& options, const SampleType& type)
    : options_(options), type_(type) {
  for (const auto& [label, diffusivity] : options.phases) {
    if (diffusivity > 0 &&
        std::count(diffusivities_.begin(), diffusivities_.end(), diffusivity) == 0)
      diffusivities_.push_back(diffusivity);
  }
  for (std::size_t byte = 0; byte < byte_phases_.size(); ++byte)
    byte_phases_[byte] = phase_of(label_of(static_cast<double>(byte)));
}

double Segmenter::label_of(double sample) const {
  if (std::isnan(sample)) throw InputError("some voxels are NaN; give them a label");
  if (!options_.threshold) return sample;
  return sample > *options_.threshold ? 1 : 0;
}

std::uint8_t Segmenter::phase_of(double label) const {
  const auto phase = options_.phases.find(label);
  if (phase == options_.phases.end() || phase->second == 0) return 0;
  return static_cast<std::uint8_t>(
      std::find(diffusivities_.begin(), diffusivities_.end(), phase->second) -
      diffusivities_.begin() + 1);
}

Segmenter::Label& Segmenter::entry_of(double label) {
  for (Label& entry : labels_) {
    if (entry.value == label) return entry;
  }
  if (labels_.size() == most_labels) {
    throw InputError(
        fmt::format("it has more than {} different values, so it is a grey scan and not segmented; "
                    "give a threshold",
                    most_labels));
  }
  return labels_.emplace_back(Label{label, phase_of(label), 0});
}

template <class Number>
void Segmenter::segment_as(const std::byte* samples, std::span<std::uint8_t> phases) {
  for (std::uint8_t& phase : phases) {
    std::array<std::byte, sizeof(Number)> bytes{};
    std::memcpy(bytes.data(), samples, bytes.size());
    samples += bytes.size();
    if (type_.big_endian) std::reverse(bytes.begin(), bytes.end());
    Label& label = entry_of(label_of(static_cast<double>(std::bit_cast<Number>(bytes))));
    ++label.count;
    phase = label.phase;
  }
}

void Segmenter::segment(const std::byte* samples, std::span<std::uint8_t> phases) {
  const bool is_signed = type_.kind == 'i';
  if (type_.kind == 'f')
    return type_.bytes == 4 ? segment_as<float>(samples, phases)
                            : segment_as<double>(samples, phases);
  if (type_.bytes == 8)
    return is_signed ? segment_as<std::int64_t>(samples, phases)
                     : segment_as<std::uint64_t>(samples, phases);
  if (type_.bytes == 4)
    return is_signed ? segment_as<std::int32_t>(samples, phases)
                     : segment_as<std::uint32_t>(samples, phases);
  if (type_.bytes == 2)
    return is_signed ? segment_as<std::int16_t>(samples, phases)
                     : segment_as<std::uint16_t>(samples, phases);
  if (is_signed) return segment_as<std::int8_t>(samples, phases);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const auto byte = std::to_integer<std::size_t>(samples[i]);
    ++byte_counts_[i % byte_counts_.size()][byte];
    phases[i] = byte_phases_[byte];
  }
}

std::map<double, double> Segmenter::shares() {
  for (auto& counts : byte_counts_) {
    for (std::size_t byte = 0; byte < counts.size(); ++byte) {
      if (counts[byte] > 0)
        entry_of(label_of(static_cast<double>(byte))).count += std::exchange(counts[byte], 0);
    }
  }
  double total = 0;
  for (const Label& label : labels_) total += static_cast<double>(label.count);
  std::map<double, double> shares;
  for (const Label& label : labels_) shares[label.value] = static_cast<double>(label.count) / total;
  std::string fault = options_.phases.empty() ? "say which labels conduct, as in --phase 0" : "";
  for (const auto& phase : options_.phases) {
    if (!shares.contains(phase.first))
      fault = fmt::format("label {} is not in the image", phase.first);
  }
  if (!fault.empty()) {
    throw InputError(fmt::format("{}; {}its labels are {}", fault,
                                 options_.threshold ? "after the threshold " : "",
                                 describe(shares)));
  }
  return shares;
}

}  // namespace fluxwalk
