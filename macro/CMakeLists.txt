find_package(Eigen3 REQUIRED NO_MODULE)

add_library(fluxwalk_macro STATIC
  balance.cpp
  closures/analog.cpp
  closures/clock.cpp
  closures/crowded.cpp
  closures/gas_table.cpp
  closures/linear.cpp
  crew.cpp
  frame.cpp
  grid.cpp
  linear_system.cpp
  mesh.cpp
  newton.cpp
  series.cpp
  setback.cpp
  sides.cpp
  solver.cpp
  steady.cpp
  step_control.cpp
  stepper.cpp)
target_link_libraries(fluxwalk_macro PUBLIC fluxwalk_kernels PRIVATE Eigen3::Eigen)
