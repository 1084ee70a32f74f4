cmake_minimum_required(VERSION 3.20)
project(wjit VERSION 0.1.0 DESCRIPTION "A tiered, profile-guided WebAssembly JIT" LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
option(WJIT_WERROR "Treat compiler warnings as errors" OFF)
option(WJIT_TESTS "Build the tests, which need cmocka and wabt" ON)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE WJIT_VERSION="${PROJECT_VERSION}")
# Wasm rounds after every operation, and guest memory is read as any type.
add_compile_options(-ffp-contract=off -fno-strict-aliasing -fno-math-errno)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    $<$<BOOL:${WJIT_WERROR}>:-Werror>)

# The public headers: all that a backend or a plugin may include.
add_library(wjit_headers INTERFACE)
target_include_directories(wjit_headers INTERFACE core/include)

# What it takes to run build/bin/wjit.
add_custom_target(product)

# A shared object that wjit loads. FOLDER is backends or plugins, under lib/wjit as in an installed tree.
function(wjit_add_loadable name folder)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE wjit_headers)
    set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wjit/${folder})
    add_dependencies(product ${name})
endfunction()

# The core with the binary and text frontends. Each folder adds its own sources.
add_library(wjit_objects OBJECT)
target_include_directories(wjit_objects PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wjit_objects PUBLIC wjit_headers ${CMAKE_DL_LIBS} pthread)

enable_testing()
foreach(folder third_party core core/ir frontends/wasm frontends/wat frontends/wast frontends/cli backends/interp
               backends/x64 plugins/wasi plugins/spectest plugins/examples tests)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
        add_subdirectory(${folder})
    endif()
endforeach()
