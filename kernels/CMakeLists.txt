find_package(Eigen3 REQUIRED NO_MODULE)

add_library(fluxwalk_kernels STATIC)
fluxwalk_sources(fluxwalk_kernels GROUP walkers
  baseline/baselines.cpp
  baseline/benchmarks.cpp
  engine/engine.cpp
  engine/executor.cpp
  free/analog.cpp
  free/colour.cpp
  lattice_gas/boxes.cpp
  lattice_gas/isotherm.cpp
  lattice_gas/lattice_gas.cpp
  lattice_gas/lone_hole.cpp)
fluxwalk_sources(fluxwalk_kernels GROUP porous
  porous/apparent.cpp
  porous/bricks.cpp
  porous/chords.cpp
  porous/clusters.cpp
  porous/connectivity.cpp
  porous/grading.cpp
  porous/hopping_tracers.cpp
  porous/layer_walkers.cpp
  porous/layers.cpp
  porous/long_time.cpp
  porous/molecules.cpp
  porous/pore_gas.cpp
  porous/pore_space.cpp
  porous/porous.cpp
  porous/smooth_walls.cpp
  porous/sphere_pack.cpp
  porous/steady_tensor.cpp
  porous/voxels.cpp
  porous/wall_levels.cpp)
fluxwalk_sources(fluxwalk_kernels GROUP formula
  formula/bounds.cpp
  formula/data_table.cpp
  formula/derivative.cpp
  formula/domain_edges.cpp
  formula/formula.cpp
  formula/parser.cpp
  formula/program.cpp
  formula/structure.cpp)
fluxwalk_sources(fluxwalk_kernels GROUP rule
  baseline/rule_benchmark.cpp
  rule/assembler.cpp
  rule/box_measurement.cpp
  rule/compiled_rule.cpp
  rule/cuda_source.cpp
  rule/dependence.cpp
  rule/diffusive_limit.cpp
  rule/ensemble.cpp
  rule/magnification.cpp
  rule/readings.cpp
  rule/response.cpp
  rule/rule.cpp
  rule/rule_box.cpp
  rule/rule_program.cpp
  rule/slow_inputs.cpp)
fluxwalk_sources(fluxwalk_kernels GROUP crystal
  baseline/crystal_benchmark.cpp
  crystal/bottlenecks.cpp
  crystal/boxes.cpp
  crystal/energy_distribution.cpp
  crystal/ensemble.cpp
  crystal/ensemble_review.cpp
  crystal/filling.cpp
  crystal/ideal_gas.cpp
  crystal/ideal_isotherm.cpp
  crystal/inquiry.cpp
  crystal/landscape.cpp
  crystal/lattice.cpp
  crystal/measurement.cpp
  crystal/network.cpp
  crystal/point_group.cpp
  crystal/readings.cpp
  crystal/sample.cpp
  crystal/sums.cpp
  crystal/supercell.cpp)
fluxwalk_per_width(fluxwalk_kernels crystal -O2 "#include \"kernels/crystal/boxes_on_cpu.hpp\"\n")
fluxwalk_per_width(fluxwalk_kernels bursts -O2 "#include \"kernels/rule/bursts_on_cpu.hpp\"\n")
fluxwalk_embed_headers(fluxwalk_kernels rule_headers.inc
  base/portable.hpp
  kernels/rule/burst.hpp
  kernels/rule/burst_walk.hpp
  kernels/rule/bursts_on_gpu.cuh
  kernels/formula/single_precision.hpp
  rng/generator.hpp
  rng/launch_timer.hpp
  rng/philox.hpp
  rng/real.hpp
  rng/stream.hpp
  rng/word.hpp)

fluxwalk_walks(fluxwalk_kernels
  kernels/baseline/generator_walk.hpp GeneratorWalk
  kernels/free/analog_walk.hpp AnalogWalk
  kernels/free/colour_walk.hpp ColourWalk
  kernels/lattice_gas/lattice_gas_walk.hpp LatticeGasWalk
  kernels/porous/flight_walk.hpp FlightWalk
  kernels/porous/hopping_walk.hpp HoppingWalk
  kernels/porous/porous_walk.hpp PorousWalk)
fluxwalk_per_width(fluxwalk_kernels baselines -O3
  "#include \"kernels/baseline/baselines_on_cpu.hpp\"\n")
fluxwalk_gpu_sources(fluxwalk_kernels
  ${CMAKE_CURRENT_BINARY_DIR}/walks.cu
  baseline/baselines.cu
  crystal/boxes.cu
  free/colour_samples.cu
  porous/profile_walk.cu)
target_link_libraries(fluxwalk_kernels PUBLIC fluxwalk_rng PRIVATE Eigen3::Eigen)
