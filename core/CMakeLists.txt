target_sources(wjit_objects PRIVATE
    runtime/engine.c
    runtime/error.c
    runtime/name.c
    runtime/signature.c)

# Both are libwjit. They take every object of wjit_objects, the frontends' included.
add_library(wjit_static STATIC)
add_library(wjit_shared SHARED)
target_link_libraries(wjit_static PUBLIC wjit_objects)
target_link_libraries(wjit_shared PRIVATE wjit_objects PUBLIC wjit_headers)
set_target_properties(wjit_static wjit_shared PROPERTIES OUTPUT_NAME wjit LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_target_properties(wjit_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# The signal handlers stay installed, so the library must stay loaded; and they must not wait on lazy binding.
target_link_options(wjit_shared PRIVATE LINKER:-z,nodelete LINKER:-z,now)
