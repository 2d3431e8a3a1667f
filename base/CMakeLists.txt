add_library(fluxwalk_base STATIC checksum.cpp interrupt.cpp machine.cpp thread_pool.cpp)
target_include_directories(fluxwalk_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fluxwalk_base PUBLIC fmt::fmt Threads::Threads PRIVATE ZLIB::ZLIB)
