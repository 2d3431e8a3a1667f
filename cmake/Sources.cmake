# How sources are compiled. Most of a small file's time goes into its headers, so files are compiled
# in groups. Within a group, names in unnamed namespaces must differ. -DCMAKE_UNITY_BUILD=OFF
# compiles each file on its own.

# fluxwalk_sources(TARGET GROUP NAME FILE...)
function(fluxwalk_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" GROUP "")
  target_sources(${target} PRIVATE ${given_UNPARSED_ARGUMENTS})
  set_source_files_properties(${given_UNPARSED_ARGUMENTS} PROPERTIES UNITY_GROUP ${given_GROUP})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# fluxwalk_gpu_sources(TARGET FILE...) compiles the files as one, if the build has CUDA.
function(fluxwalk_gpu_sources target)
  if(NOT fluxwalk_has_cuda)
    return()
  endif()
  set(includes "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    string(APPEND includes "#include \"${file}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${target}.cu CONTENT "${includes}")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.cu)
endfunction()

set(fluxwalk_flags_8 -mavx2 -mfma)
set(fluxwalk_flags_16 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)

# fluxwalk_per_width(TARGET NAME OPTIMISATION CODE) compiles the code once for each vector width of
# the CPU, with FLUXWALK_WIDTH set. The engine chooses among them at run time.
function(fluxwalk_per_width target name optimisation code)
  foreach(width IN LISTS fluxwalk_widths)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}_width${width}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "${code}")
    set_source_files_properties(${source} PROPERTIES
      COMPILE_DEFINITIONS FLUXWALK_WIDTH=${width}
      COMPILE_OPTIONS "${optimisation};${fluxwalk_flags_${width}}")
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()

# fluxwalk_walks(TARGET HEADER TYPE [HEADER TYPE]...) compiles the walks for each vector width, and
# writes walks.cu, which does so for the GPU.
function(fluxwalk_walks target)
  set(cpu "#include \"kernels/engine/cpu_launch.hpp\"\n")
  set(gpu "#include \"kernels/engine/gpu_launch.cuh\"\n")
  while(ARGN)
    list(POP_FRONT ARGN header type)
    string(APPEND cpu "#include \"${header}\"\nnamespace fluxwalk {\ntemplate void "
           "run_on_cpu<${type}, FLUXWALK_WIDTH>(const Share<${type}>&, Generator, u64, u64, StopToken);\n}\n")
    string(APPEND gpu "#include \"${header}\"\nnamespace fluxwalk {\ntemplate void run_on_gpu"
           "(DeviceContext&, const Batch<${type}>&, u64, u64, ${type}::Tally*);\n}\n")
  endwhile()
  fluxwalk_per_width(${target} walks -O2 "${cpu}")
  file(CONFIGURE OUTPUT walks.cu CONTENT "${gpu}")
endfunction()

# fluxwalk_embed_headers(TARGET NAME FILE...) writes NAME, which lists the path and the text of each
# file as an initialiser. Kernels that are compiled at run time include them.
function(fluxwalk_embed_headers target name)
  set(entries "")
  foreach(file IN LISTS ARGN)
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(APPEND entries "{\"${file}\", R\"header(${text})header\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  endforeach()
  file(CONFIGURE OUTPUT embedded/${name} CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
