target_sources(wjit_objects PRIVATE
    loader/demangler.c
    loader/library.c
    loader/loader.c
    loader/plugins.c
    profile/file.c
    profile/json.c
    profile/match.c
    profile/read.c
    profile/store.c
    profile/use.c
    profile/write.c
    runtime/bridge.S
    runtime/call.c
    runtime/code_space.c
    runtime/collect.c
    runtime/constant.c
    runtime/define.c
    runtime/engine.c
    runtime/error.c
    runtime/exception.c
    runtime/instance.c
    runtime/interrupt.c
    runtime/letters.c
    runtime/link.c
    runtime/memory.c
    runtime/module.c
    runtime/name.c
    runtime/native.c
    runtime/perform.c
    runtime/signals.c
    runtime/signature.c
    runtime/stack.c
    runtime/store.c
    runtime/table.c
    runtime/trace.c
    runtime/unwind.c
    runtime/value.c
    tier/history.c
    tier/job.c
    tier/policy.c
    tier/queue.c
    tier/services.c)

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
