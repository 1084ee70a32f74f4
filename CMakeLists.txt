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

# A switch with no default is how a new operation family or alias class finds each place that must handle it.
add_compile_options(-Werror=switch)
# The cache tells one build from another by this.
add_link_options(LINKER:--build-id)

# The public headers: all that a backend or a plugin may include.
add_library(wjit_headers INTERFACE)
target_include_directories(wjit_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
                                                  $<INSTALL_INTERFACE:include>)

# What it takes to run build/bin/wjit.
add_custom_target(product)

# A shared object that wjit loads. FOLDER is backends or plugins, under lib/wjit as in an installed tree.
function(wjit_add_loadable name folder)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE wjit_headers)
    set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wjit/${folder})
    add_dependencies(product ${name})
    install(TARGETS ${name} DESTINATION lib/wjit/${folder})
endfunction()

# The core with the binary and text frontends. Each folder adds its own sources.
add_library(wjit_objects OBJECT)
target_include_directories(wjit_objects PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wjit_objects PUBLIC wjit_headers ${CMAKE_DL_LIBS} pthread)

enable_testing()
foreach(folder third_party core core/announce core/demangle core/ir frontends/dwarf frontends/wasm frontends/wat
               frontends/component frontends/load frontends/trace frontends/wast frontends/inspect frontends/report
               frontends/cli backends frontends/standard plugins/wasi plugins/spectest plugins/examples tests)
    add_subdirectory(${folder})
endforeach()

# Installation. The folders are fixed, since wjit finds lib/wjit from its own place, wherever the tree is moved.
include(CMakePackageConfigHelpers)
set_target_properties(wjit_shared PROPERTIES EXPORT_NAME wjit)
set_target_properties(wjit_headers PROPERTIES EXPORT_NAME headers)
write_basic_package_version_file(wjit-config-version.cmake COMPATIBILITY SameMinorVersion)
file(CONFIGURE OUTPUT wjit.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..
libdir=${prefix}/lib
includedir=${prefix}/include
backenddir=${libdir}/wjit/backends

Name: wjit
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lwjit
]])
install(TARGETS wjit DESTINATION bin)
install(TARGETS wjit_shared wjit_headers EXPORT wjit DESTINATION lib)
install(EXPORT wjit NAMESPACE wjit:: FILE wjit-config.cmake DESTINATION lib/cmake/wjit)
install(FILES ${PROJECT_BINARY_DIR}/wjit-config-version.cmake DESTINATION lib/cmake/wjit)
install(FILES ${PROJECT_BINARY_DIR}/wjit.pc DESTINATION lib/pkgconfig)
install(DIRECTORY core/include/wjit DESTINATION include)
install(FILES docs/wjit.1 DESTINATION share/man/man1)
install(DIRECTORY docs DESTINATION share/doc/wjit PATTERN wjit.1 EXCLUDE)
install(DIRECTORY plugins/examples DESTINATION share/doc/wjit/plugins PATTERN examples/CMakeLists.txt EXCLUDE)
install(FILES tests/fixtures/hello.wat tests/fixtures/math.wat tests/fixtures/phases.wat tests/fixtures/shapes.wat
              tests/fixtures/tiers.wat
        DESTINATION share/doc/wjit/tests/fixtures)
install(DIRECTORY tests/wast/pitfalls DESTINATION share/doc/wjit/tests/wast)
install(FILES tests/bench/README.md DESTINATION share/doc/wjit/tests/bench)
install(FILES tests/bench/workloads/README.md DESTINATION share/doc/wjit/tests/bench/workloads)
install(FILES third_party/README.md DESTINATION share/doc/wjit/third_party)

# `cpack --config build/CPackConfig.cmake` makes a .deb and a tarball, for the C library that they were built on.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc_version ERROR_QUIET)
string(REGEX MATCH "[0-9.]+" libc_version "${libc_version}")
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The wjit maintainers")
set(CPACK_SYSTEM_NAME linux-x86_64)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc_version})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libjansson4, libzydis4.0")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The wjit command, libwjit, and the headers for embedding it and writing backends.")
include(CPack)
