# fluxwalk_add_walk(TARGET HEADER TYPE) compiles one walk for the GPU, and once for each vector
# width of the CPU. The engine chooses among them at run time.

set(fluxwalk_widths 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND fluxwalk_widths 8 16)
endif()
set(fluxwalk_flags_8 -mavx2)
set(fluxwalk_flags_16 -mavx512f -mavx512bw -mavx512dq -mavx512vl)

function(fluxwalk_add_walk target header type)
  foreach(width IN LISTS fluxwalk_widths)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${type}_width${width}.cpp)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"
#include "kernels/engine/cpu_launch.hpp"
namespace fluxwalk {
template void run_on_cpu<@type@, @width@>(const Share<@type@>&, Generator, u64, u64);
}
]])
    set_source_files_properties(${source} PROPERTIES
      COMPILE_DEFINITIONS FLUXWALK_WIDTH=${width} COMPILE_OPTIONS "-O2;${fluxwalk_flags_${width}}")
    target_sources(${target} PRIVATE ${source})
  endforeach()

  if(fluxwalk_has_cuda)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${type}.cu)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"
#include "kernels/engine/gpu_launch.cuh"
namespace fluxwalk {
template void run_on_gpu<@type@>(DeviceContext&, const Batch<@type@>&, u64, u64, @type@::Tally*);
}
]])
    target_sources(${target} PRIVATE ${source})
  endif()
endfunction()
