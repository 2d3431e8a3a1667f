add_library(fluxwalk_rng STATIC cuda_status.cpp runtime_compiler.cpp)
target_link_libraries(fluxwalk_rng PUBLIC fluxwalk_base PRIVATE ${CMAKE_DL_LIBS})

if(fluxwalk_has_cuda)
  string(REGEX REPLACE "-real|-virtual" "" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  string(REPLACE ";" " " architectures "${architectures}")
  fluxwalk_gpu_sources(fluxwalk_rng device_context.cu runtime_kernels.cu timed_launch.cu)
  target_compile_definitions(fluxwalk_rng PRIVATE FLUXWALK_CUDA_ARCHITECTURES="${architectures}")
  find_package(CUDAToolkit REQUIRED)
else()
  target_sources(fluxwalk_rng PRIVATE device_context_absent.cpp)
endif()
target_compile_definitions(fluxwalk_rng PRIVATE
  FLUXWALK_CUDA_MAJOR="${CUDAToolkit_VERSION_MAJOR}"
  FLUXWALK_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
