# libwjit-wasm. Its header has a folder of its own, since other engines install one of the same name.
add_library(wjit_wasm SHARED externs.c functions.c modules.c objects.c store.c traps.c types.c values.c vectors.c)
target_include_directories(wjit_wasm PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                            $<INSTALL_INTERFACE:include/wjit-wasm>)
target_include_directories(wjit_wasm SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_link_libraries(wjit_wasm PUBLIC wjit_shared)
target_link_options(wjit_wasm PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(wjit_wasm PROPERTIES OUTPUT_NAME wjit-wasm EXPORT_NAME wasm VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)

file(CONFIGURE OUTPUT wjit-wasm.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..

Name: wjit-wasm
Description: The standard C API of WebAssembly, over wjit
Version: @PROJECT_VERSION@
Requires: wjit
Cflags: -I${prefix}/include/wjit-wasm
Libs: -L${prefix}/lib -lwjit-wasm
]])
install(TARGETS wjit_wasm EXPORT wjit DESTINATION lib)
install(FILES wasm.h DESTINATION include/wjit-wasm)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wjit-wasm.pc DESTINATION lib/pkgconfig)
