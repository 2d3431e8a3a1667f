add_library(fluxwalk_kernels STATIC
  baseline/baselines.cpp
  baseline/benchmarks.cpp
  engine/engine.cpp
  free/analog.cpp
  free/colour.cpp
  lattice_gas/boxes.cpp
  lattice_gas/isotherm.cpp
  lattice_gas/lattice_gas.cpp
  porous/clusters.cpp
  porous/pore_space.cpp
  porous/porous.cpp
  porous/sphere_pack.cpp
  self_test.cpp)
target_link_libraries(fluxwalk_kernels PUBLIC fluxwalk_rng)
if(fluxwalk_has_cuda)
  target_sources(fluxwalk_kernels PRIVATE baseline/baselines.cu)
endif()

fluxwalk_add_walk(fluxwalk_kernels kernels/free/colour_walk.hpp ColourWalk)
fluxwalk_add_walk(fluxwalk_kernels kernels/free/analog_walk.hpp AnalogWalk)
fluxwalk_add_walk(fluxwalk_kernels kernels/porous/porous_walk.hpp PorousWalk)
fluxwalk_add_walk(fluxwalk_kernels kernels/lattice_gas/lattice_gas_walk.hpp LatticeGasWalk)
