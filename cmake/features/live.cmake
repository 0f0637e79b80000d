# libgpuscope is src/live alone. The command compiles the same files in.
file(GLOB_RECURSE live_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/live/*.c)
set(live_exports ${PROJECT_SOURCE_DIR}/src/live/exports.map)
add_library(libgpuscope SHARED ${live_sources})
set_target_properties(libgpuscope PROPERTIES OUTPUT_NAME gpuscope EXPORT_NAME gpuscope
                      VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${live_exports})
target_include_directories(libgpuscope PRIVATE src PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(libgpuscope PRIVATE GPUSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(libgpuscope PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
# It is never unloaded, since a thread may still be stuck in a driver.
target_link_options(libgpuscope PRIVATE LINKER:--version-script=${live_exports} LINKER:-z,nodelete)
if(NOT GPUSCOPE_SANITIZE AND NOT GPUSCOPE_FUZZ)
  target_link_options(libgpuscope PRIVATE LINKER:--no-undefined)
endif()

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuscope)
write_basic_package_version_file(gpuscope-config-version.cmake COMPATIBILITY SameMajorVersion)
# Paths are relative to the file, so that an installation can be moved.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gpuscope.pc.in gpuscope.pc @ONLY)

install(TARGETS libgpuscope EXPORT gpuscope LIBRARY COMPONENT library)
install(FILES include/gpuscope.h TYPE INCLUDE COMPONENT library)
install(EXPORT gpuscope NAMESPACE gpuscope:: FILE gpuscope-config.cmake
        DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/gpuscope-config-version.cmake DESTINATION ${package_folder}
        COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/gpuscope.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
install(FILES examples/watch.c DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples COMPONENT library)

option(GPUSCOPE_HTTP "Let monitor serve Prometheus metrics, where libmicrohttpd is found" ON)
find_path(microhttpd_INCLUDE microhttpd.h)
if(GPUSCOPE_HTTP AND microhttpd_INCLUDE)
  target_include_directories(core SYSTEM PRIVATE ${microhttpd_INCLUDE})
  set_source_files_properties(src/monitor/server.c PROPERTIES
                              COMPILE_DEFINITIONS MICROHTTPD_LIBRARY="libmicrohttpd.so.12")
endif()

if(GPUSCOPE_TESTS)
  add_subdirectory(tests/live)
endif()
