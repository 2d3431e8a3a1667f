# Languages, and the flags that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(fluxwalk_has_cuda OFF)
if(FLUXWALK_CUDA)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
  if(CMAKE_CUDA_COMPILER)
    set(fluxwalk_has_cuda ON)
  elseif(NOT FLUXWALK_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "FLUXWALK_CUDA is ON, but nvcc was not found; set CMAKE_CUDA_COMPILER")
  endif()
endif()

if(fluxwalk_has_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # The PTX of sm_90 also serves later cards.
    set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPU architectures")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  # CMake 3.25.1 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  add_compile_definitions(FLUXWALK_CUDA)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-lineinfo>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${FLUXWALK_WERROR}>>:--Werror=all-warnings>")
  message(STATUS "fluxwalk: CUDA for the architectures ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "fluxwalk: no CUDA, so the CPU back end alone")
endif()

# No fused multiply-adds, so that every build rounds alike.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-Wall;-Wextra;-Wshadow;-Wconversion>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FLUXWALK_WERROR}>>:-Werror>")

if(FLUXWALK_SANITIZE)
  add_compile_options(-fsanitize=${FLUXWALK_SANITIZE} -fno-sanitize-recover=all)
  # With sanitizers, GCC gives this warning falsely inside <regex>.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FLUXWALK_SANITIZE})
endif()
if(FLUXWALK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
