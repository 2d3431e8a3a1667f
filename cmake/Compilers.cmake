# Languages, and the flags that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The CPU's vector widths, in lanes of 32 bits.
set(fluxwalk_widths 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(fluxwalk_widths 4 8 16)
  if(FLUXWALK_NATIVE)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null
                    OUTPUT_VARIABLE features)
    if(features MATCHES __AVX512BW__ AND features MATCHES __AVX512DQ__ AND features MATCHES __AVX512VL__)
      set(fluxwalk_widths 16)
    elseif(features MATCHES __AVX2__)
      set(fluxwalk_widths 8)
    else()
      set(fluxwalk_widths 4)
    endif()
  endif()
endif()
foreach(width IN LISTS fluxwalk_widths)
  add_compile_definitions(FLUXWALK_HAS_WIDTH_${width})
endforeach()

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
    set(architectures 75-real 80-real 90)
    if(FLUXWALK_NATIVE)
      execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                      OUTPUT_VARIABLE capabilities ERROR_QUIET RESULT_VARIABLE failed)
      string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
      if(capabilities AND NOT failed)
        string(REPLACE "." "" architectures "${capabilities}")
        list(REMOVE_DUPLICATES architectures)
        # Cards that are newer than this toolkit may know compile the PTX of sm_90.
        list(TRANSFORM architectures REPLACE "^1[0-9][0-9]$" 90)
      else()
        # A login node has no GPU to ask. The driver compiles this PTX for whichever card it meets.
        set(architectures 75-virtual)
      endif()
    endif()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPU architectures")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  # CMake 3.25.1 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  add_compile_definitions(FLUXWALK_CUDA)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-Xcompiler=-ffp-contract=off;-lineinfo>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${FLUXWALK_WERROR}>>:--Werror=all-warnings>")
  message(STATUS "fluxwalk: CUDA for the architectures ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "fluxwalk: no CUDA, so the CPU back end alone")
endif()

# No fused multiply-adds, so that every build rounds alike.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow;-Wconversion>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FLUXWALK_WERROR}>>:-Werror>")

if(FLUXWALK_SANITIZE)
  add_compile_options(-fsanitize=${FLUXWALK_SANITIZE} -fno-sanitize-recover=all)
  # Code that is full of checks takes minutes longer to compile at -O3.
  add_compile_options($<$<CONFIG:Release>:-O1>)
  # With sanitizers, GCC gives this warning falsely inside <regex>.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FLUXWALK_SANITIZE})
endif()
if(FLUXWALK_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
