# Each target here is a function of libFuzzer's form. With WJIT_FUZZ, which needs clang, libFuzzer drives it. Otherwise
# replay.c does, over the seeds and the past findings, as a test.
option(WJIT_FUZZ "Link the fuzz targets with libFuzzer" OFF)

add_library(idle MODULE idle.c)
target_link_libraries(idle PRIVATE wjit_headers)
set_target_properties(idle PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name binary component text script dwarf cache)
    add_executable(fuzz-${name} ${name}.c)
    target_link_libraries(fuzz-${name} PRIVATE wjit_wast ir_parser)
    target_compile_definitions(fuzz-${name} PRIVATE WJIT_IDLE_BACKEND="$<TARGET_FILE:idle>")
    if(WJIT_FUZZ)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
        wjit_skip_test(fuzz/${name} "not applicable: in this build libFuzzer drives the target")
    else()
        target_sources(fuzz-${name} PRIVATE replay.c)
        wjit_add_test(fuzz/${name} ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/parsers.py ${name} --replay
                      --build ${PROJECT_BINARY_DIR})
    endif()
endforeach()
add_dependencies(fuzz-script idle spectest)
add_dependencies(fuzz-component interp wasip2)
add_dependencies(fuzz-cache product)

add_subdirectory(wasi)

if(WJIT_FUZZ)
    target_compile_options(wjit_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
    target_compile_options(wjit_wast PRIVATE -fsanitize=fuzzer-no-link)
endif()
