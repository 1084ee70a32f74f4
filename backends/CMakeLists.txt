# The stock backends see the public headers and this folder, and nothing else of wjit.
include_directories(.)

option(WJIT_COVERAGE "Count the lines of x64.so that run" OFF)

# For the optimizer and each backend that is built on it.
function(wjit_set_optimizer_options target)
    if(WJIT_COVERAGE)
        target_compile_options(${target} PRIVATE --coverage -O0)
        target_link_options(${target} PUBLIC --coverage)
    # Small functions are spread over many files, and their speed is part of every run's. clang would need its own linker.
    elseif(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
        target_compile_options(${target} PRIVATE -flto=auto)
        target_link_options(${target} PUBLIC -flto=auto)
    endif()
endfunction()
if(WJIT_COVERAGE)
    target_compile_definitions(wjit PRIVATE WJIT_COVERAGE)
endif()

add_subdirectory(interp)
add_subdirectory(optimizer)
add_subdirectory(x64)
