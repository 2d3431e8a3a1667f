#pragma once

#include "macro/problem.hpp"
#include "src/parameters/walkers.hpp"

namespace fluxwalk {

struct Units {
  std::string length;
  std::string time;
  std::string concentration;
};

/// A parameter file that has passed every check, with its images and initial field loaded.
struct Case {
  Problem problem;
  std::vector<Walkers> walkers;            ///< `[walkers]`, and then those of each region
  std::vector<Field> regions;              ///< their `where`
  std::vector<std::uint8_t> cell_walkers;  ///< for each cell, an index into `walkers`
  Sampling sampling;
  u64 seed = 1;
  bool tabulated = false;
  Units units;

  std::string caveat;                         ///< about the result that it starts from
  std::string parameters;                     ///< resolved, as TOML
  std::string checksums;                      ///< of the files that it names, as TOML
  std::vector<std::filesystem::path> inputs;  ///< those files, and the parameter file
};

/// Throws an `InputError` with all the mistakes.
Case read_case(const Document& document, ImageCache& images);

/// Reads `[constants]`, `[walkers]` and `[sampling]` alone.
Case read_micro_case(const Document& document, ImageCache& images);

/// The bytes that a run takes, images aside.
double memory_needed(const Case& setup, std::size_t threads);

}  // namespace fluxwalk
