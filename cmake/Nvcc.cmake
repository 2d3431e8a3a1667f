# Finds an nvcc that can build this project, and chooses the GPUs to build for. CMake's own test of a
# compiler ends the configuration when it fails, so nvcc is tried out here first.

# Sets `architectures` to those of this machine's GPUs, or to nothing if there is none to ask.
function(fluxwalk_native_architectures)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET RESULT_VARIABLE failed)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" found "${capabilities}")
  if(failed)
    set(found "")
  endif()
  string(REPLACE "." "" found "${found}")
  # Cards that are newer than this toolkit may know compile the PTX of sm_90.
  list(TRANSFORM found REPLACE "^1[0-9][0-9]$" 90)
  list(REMOVE_DUPLICATES found)
  set(architectures "${found}" PARENT_SCOPE)
endfunction()

# Sets `architectures`, or `obstacle` if this version of nvcc serves none of the GPUs that are wanted.
function(fluxwalk_choose_architectures version)
  set(oldest 70)
  set(architectures 70-real 75-real 80-real 90) # The PTX of sm_90 also serves later cards.
  if(version VERSION_GREATER_EQUAL 13)
    set(oldest 75)
    list(POP_FRONT architectures)
  endif()
  set(are_named ON)
  if(CMAKE_CUDA_ARCHITECTURES)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  elseif(NOT "$ENV{CUDAARCHS}" STREQUAL "")
    set(architectures $ENV{CUDAARCHS})
  elseif(FLUXWALK_NATIVE)
    set(are_named OFF)
    fluxwalk_native_architectures()
    if(NOT architectures)
      # A login node has no GPU to ask. The driver compiles this PTX for whichever card it meets.
      set(architectures ${oldest}-virtual)
    endif()
  endif()

  set(usable "")
  foreach(architecture IN LISTS architectures)
    string(REGEX MATCH "^[0-9]+" number "${architecture}")
    if(NOT number OR number GREATER_EQUAL oldest)
      list(APPEND usable ${architecture})
    elseif(number LESS 70)
      set(cause "fluxwalk needs a GPU of architecture 70 (Volta) or later, and not ${number}")
    else()
      set(cause "nvcc ${version} cannot compile for the architecture ${number}, which needs CUDA 12")
    endif()
  endforeach()
  # The assembler of CUDA 12.1 crashes on the grid's kernels for sm_90, so the driver compiles those.
  if(version VERSION_LESS 12.2)
    list(TRANSFORM usable REPLACE "^90(-real)?$" 90-virtual)
  endif()
  # An old card that drives the display should not keep a newer one from being used.
  if(cause AND (are_named OR NOT usable))
    set(obstacle "${cause}" PARENT_SCOPE)
  endif()
  set(architectures "${usable}" PARENT_SCOPE)
endfunction()

# Sets `obstacle` if nvcc cannot compile C++20 with the host compiler's library.
function(fluxwalk_try_nvcc version)
  set(host "")
  if(DEFINED ENV{CUDAHOSTCXX})
    set(host -ccbin $ENV{CUDAHOSTCXX})
  elseif(CMAKE_CUDA_HOST_COMPILER)
    set(host -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
  set(source ${CMAKE_BINARY_DIR}/CMakeFiles/nvcc_trial.cu)
  file(WRITE ${source} "#include <curand_kernel.h>\n#include <thrust/version.h>\n#include <span>\n"
                       "__global__ void trial() {}\n")
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} ${host} ${flags} -std=c++20 -c ${source} -o ${source}.o
                  OUTPUT_VARIABLE said ERROR_VARIABLE said RESULT_VARIABLE failed)
  if(failed)
    string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" first_error "${said}")
    string(CONCAT cause "nvcc ${version} fails on a trial file, with \"${first_error}\". If it rejects "
                        "the host compiler, name an older one in CMAKE_CUDA_HOST_COMPILER")
    set(obstacle "${cause}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `fluxwalk_has_cuda`, and if that is true, CMAKE_CUDA_ARCHITECTURES.
function(fluxwalk_find_nvcc)
  set(fluxwalk_has_cuda OFF PARENT_SCOPE)
  if(NOT FLUXWALK_CUDA)
    return()
  endif()
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
  string(TOUPPER "${FLUXWALK_CUDA}" wish)
  if(NOT CMAKE_CUDA_COMPILER)
    if(NOT wish STREQUAL "AUTO")
      message(FATAL_ERROR "FLUXWALK_CUDA is ON, but nvcc was not found; set CMAKE_CUDA_COMPILER")
    endif()
    return()
  endif()

  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE said ERROR_QUIET)
  string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" release "${said}")
  set(version "${CMAKE_MATCH_1}")
  if(NOT release)
    set(obstacle "${CMAKE_CUDA_COMPILER} does not run, or is not nvcc")
  elseif(version VERSION_LESS 12.1)
    # C++20 came with 12.0, and kernel arguments above 4 kB, which the lattice gas has, with 12.1.
    set(obstacle "nvcc ${version} is too old: CUDA 12.1 or later is needed")
  else()
    fluxwalk_choose_architectures(${version})
  endif()
  if(NOT obstacle)
    fluxwalk_try_nvcc(${version})
  endif()

  if(NOT obstacle)
    set(fluxwalk_has_cuda ON PARENT_SCOPE)
    # In the cache they would pass for the user's own choice, when the toolkit has changed.
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" PARENT_SCOPE)
    return()
  endif()
  # So that the next configuration looks again, when another toolkit may have been loaded.
  unset(CMAKE_CUDA_COMPILER CACHE)
  if(wish STREQUAL "AUTO")
    message(WARNING "fluxwalk is built for the CPU alone, because ${obstacle}. docs/installing.md "
                    "says how to get a toolkit that works.")
  else()
    message(FATAL_ERROR "FLUXWALK_CUDA is ON, but ${obstacle}. docs/installing.md says how to get a "
                        "toolkit that works.")
  endif()
endfunction()
