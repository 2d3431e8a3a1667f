find_package(CLI11 REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
find_package(nlohmann_json REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(muparser REQUIRED IMPORTED_TARGET muparser)

add_library(fluxwalk_program STATIC
  backend.cpp
  command_line.cpp
  commands/bench.cpp
  commands/check.cpp
  commands/commands.cpp
  commands/doctor.cpp
  commands/export.cpp
  commands/flux.cpp
  commands/pack.cpp
  commands/plot.cpp
  commands/run.cpp
  commands/sweep.cpp
  commands/tortuosity.cpp
  commands/worker.cpp
  console.cpp
  images/hdf5_pages.cpp
  images/image.cpp
  images/raw.cpp
  images/segmenter.cpp
  images/slices.cpp
  images/tiff.cpp
  io/checkpoint.cpp
  io/files.cpp
  io/hdf5.cpp
  io/result_layout.cpp
  io/result_reader.cpp
  io/result_writer.cpp
  io/rows.cpp
  parameters/case.cpp
  parameters/cell_values.cpp
  parameters/constants.cpp
  parameters/document.cpp
  parameters/domain.cpp
  parameters/formula.cpp
  parameters/keys.cpp
  parameters/remarks.cpp
  parameters/resolved.cpp
  parameters/section.cpp
  parameters/suggest.cpp
  parameters/walkers.cpp
  run/run_case.cpp
  sweep/dispatch.cpp
  sweep/folder.cpp
  sweep/launch.cpp
  sweep/plan.cpp
  sweep/slot.cpp)
target_link_libraries(fluxwalk_program
  PUBLIC fluxwalk_macro
  PRIVATE CLI11::CLI11 hdf5::hdf5 hdf5::hdf5_hl nlohmann_json::nlohmann_json PkgConfig::muparser
          TIFF::TIFF tomlplusplus::tomlplusplus)

file(RELATIVE_PATH python_from_bin ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_DATADIR}/fluxwalk/python)
target_compile_definitions(fluxwalk_program PRIVATE
  FLUXWALK_VERSION="${PROJECT_VERSION}"
  FLUXWALK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  FLUXWALK_PYTHON_FROM_BIN="${python_from_bin}")

if(FLUXWALK_MPI STREQUAL "AUTO")
  find_package(MPI COMPONENTS C)
elseif(FLUXWALK_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
endif()
if(FLUXWALK_MPI AND MPI_FOUND)
  target_sources(fluxwalk_program PRIVATE sweep/cluster.cpp)
  target_compile_definitions(fluxwalk_program PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(fluxwalk_program PRIVATE MPI::MPI_C)
else()
  target_sources(fluxwalk_program PRIVATE sweep/cluster_absent.cpp)
endif()

add_executable(fluxwalk main.cpp)
target_link_libraries(fluxwalk PRIVATE fluxwalk_program)
set_target_properties(fluxwalk PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python SYMBOLIC)
