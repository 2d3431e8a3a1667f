find_package(Eigen3 REQUIRED NO_MODULE)

add_library(fluxwalk_macro STATIC)
fluxwalk_sources(fluxwalk_macro GROUP closure
  closure/analog_closure.cpp
  closure/coefficient_table.cpp
  closure/local_closure.cpp
  closure/local_material.cpp
  closure/local_sketch.cpp
  closure/local_table.cpp
  closure/local_validity.cpp
  closure/measured_closure.cpp
  closure/temperature_table.cpp
  mesh/grid.cpp
  mesh/mesh.cpp
  time/layout.cpp
  time/solver.cpp
  time/step_control.cpp
  time/workspace_pool.cpp
  time/approach.cpp
  time/timescales.cpp
  transport/series.cpp
  transport/step_failure.cpp)
fluxwalk_sources(fluxwalk_macro GROUP linear
  benchmarks.cpp
  linear/hierarchy.cpp
  linear/linear_solver.cpp
  linear/multigrid.cpp
  voxel/voxel_field.cpp
  voxel/voxel_solver.cpp)
fluxwalk_sources(fluxwalk_macro GROUP transport
  error/frame_maker.cpp
  time/conservation.cpp
  time/newton.cpp
  time/series_search.cpp
  time/settler.cpp
  time/solubility_weights.cpp
  time/steady.cpp
  time/stepper.cpp
  transport/feedback.cpp
  transport/field.cpp
  transport/mixing.cpp)
fluxwalk_sources(fluxwalk_macro GROUP faces
  transport/source_terms.cpp
  transport/sources.cpp
  transport/species_formulas.cpp
  transport/system.cpp
  transport/transport.cpp)
fluxwalk_sources(fluxwalk_macro GROUP errors
  error/companion.cpp
  error/error_review.cpp
  error/graded_grid.cpp
  error/grid_errors.cpp
  error/interpolation.cpp
  error/other_grids.cpp
  error/probes.cpp
  error/staircase.cpp
  error/stop_time.cpp
  resolution/averages.cpp
  resolution/choice.cpp
  resolution/error_floor.cpp
  resolution/extremes.cpp
  resolution/gates.cpp
  resolution/quadrature.cpp
  resolution/signal.cpp
  resolution/subdivision.cpp
  resolution/table_ends.cpp
  resolution/thin_features.cpp
  resolution/timeline.cpp
  resolution/two_point_rule.cpp)
target_sources(fluxwalk_macro PRIVATE linear/chain.cpp linear/elimination.cpp)
fluxwalk_gpu_sources(fluxwalk_macro
  error/kernels.cu
  linear/kernels.cu
  time/kernels.cu
  transport/kernels.cu
  voxel/kernels.cu)
target_link_libraries(fluxwalk_macro PUBLIC fluxwalk_kernels PRIVATE Eigen3::Eigen)
