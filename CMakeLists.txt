cmake_minimum_required(VERSION 3.25...4.1)
project(fluxwalk VERSION 1.0.0 DESCRIPTION "Multiscale Monte Carlo transport solver" LANGUAGES C CXX)

set(FLUXWALK_CUDA AUTO CACHE STRING "Build the GPU back end: ON, OFF, or AUTO if nvcc is found")
set(FLUXWALK_MPI AUTO CACHE STRING "Sweep across machines: ON, OFF, or AUTO if MPI is found")
set(FLUXWALK_SANITIZE "" CACHE STRING "Sanitizers for the C++ code, such as address,undefined")
set(FLUXWALK_IMAGES "" CACHE PATH "Folder of the public images that the validation suite reads")
option(FLUXWALK_WERROR "Treat compiler warnings as errors" OFF)
option(FLUXWALK_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(BUILD_TESTING "Build the tests" ON)

include(GNUInstallDirs)
include(cmake/Compilers.cmake)
include(cmake/Walks.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_subdirectory(base)
add_subdirectory(rng)
add_subdirectory(kernels)
add_subdirectory(macro)
add_subdirectory(src)
