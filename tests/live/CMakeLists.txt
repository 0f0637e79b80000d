# Stand-ins for vendors' libraries go to standins/NAME/ in the build folder, under their real names.
function(add_standin name library source)
  add_library(standin_${name} SHARED ${source})
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${library} SOVERSION 1
                        C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standins/${name})
  target_compile_options(standin_${name} PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
  add_dependencies(live_tests standin_${name})
endfunction()

add_custom_target(live_tests)
add_executable(example_watch ${PROJECT_SOURCE_DIR}/examples/watch.c)
target_link_libraries(example_watch PRIVATE libgpuscope)
add_executable(starved_user starved_user.c)
target_link_libraries(starved_user PRIVATE libgpuscope)
add_dependencies(live_tests example_watch starved_user)

add_standin(cuda cuda standin_cuda.c)
add_standin(roctx rocprofiler-sdk-roctx standin_roctx.c)

set(tools $ENV{HOME}/.cache/gpuscope-dev)
if(DEFINED ENV{GPUSCOPE_TOOLS})
  set(tools $ENV{GPUSCOPE_TOOLS})
endif()
file(GLOB nvml_folders ${tools}/cuda-nvml-dev/targets/*/include)
find_path(nvml_INCLUDE nvml.h HINTS ${nvml_folders})
if(NOT nvml_INCLUDE)
  message(STATUS "nvml.h is missing, so the tests with a stand-in for NVML will be skipped")
  return()
endif()

foreach(name nvml old_nvml)
  add_standin(${name} nvidia-ml standin_nvml.c)
  target_include_directories(standin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(standin_${name} SYSTEM PRIVATE ${nvml_INCLUDE})
endforeach()
target_compile_definitions(standin_old_nvml PRIVATE OLD_DRIVER)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_executable(test_library test_library.c)
target_include_directories(test_library PRIVATE ..)
target_compile_definitions(test_library PRIVATE STANDINS="${PROJECT_BINARY_DIR}/standins")
target_link_libraries(test_library PRIVATE libgpuscope PkgConfig::CMOCKA Threads::Threads m
                      ${CMAKE_DL_LIBS})
add_dependencies(test_library standin_nvml standin_cuda standin_roctx)

# The same tests as a program that was compiled against the first release's header.
add_executable(test_library_of_release test_library.c)
target_include_directories(test_library_of_release PRIVATE release ..)
target_compile_definitions(test_library_of_release PRIVATE OF_RELEASE STANDINS="${PROJECT_BINARY_DIR}/standins")
target_link_libraries(test_library_of_release PRIVATE libgpuscope PkgConfig::CMOCKA Threads::Threads m
                      ${CMAKE_DL_LIBS})
add_dependencies(test_library_of_release test_library)
add_test(NAME test_library_of_release COMMAND test_library_of_release)
add_dependencies(live_tests test_library test_library_of_release)
add_test(NAME test_library COMMAND test_library)
