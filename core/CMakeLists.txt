target_sources(wjit_objects PRIVATE
    base/cores.c
    base/error.c
    base/file.c
    base/name.c
    base/shortage.c
    base/spares.c
    base/thread.c
    cache/checksum.c
    cache/contents.c
    cache/find.c
    cache/folder.c
    cache/maker.c
    cache/read.c
    cache/write.c
    collector/allocate.c
    collector/chunk.c
    collector/collector.c
    collector/mark.c
    collector/sweep.c
    collector/values.c
    engine/cache.c
    engine/define.c
    engine/engine.c
    engine/fuel.c
    engine/interfaces.c
    engine/invoke.c
    engine/lazy_functions.c
    engine/linkage.c
    engine/module.c
    engine/objects.c
    engine/plugins.c
    engine/store.c
    execute/call.c
    execute/code_map.c
    execute/code_space.c
    execute/host.c
    execute/interrupt.c
    execute/packed_code.c
    execute/perform.c
    execute/perform_atomic.c
    execute/perform_objects.c
    execute/raise.c
    execute/routine.c
    execute/signals.c
    execute/stack.c
    execute/switch.c
    execute/thread.c
    execute/trace.c
    execute/views.c
    execute/x64/arrays.S
    execute/x64/bridge.S
    execute/x64/bulk.S
    execute/x64/leave.c
    execute/x64/link.c
    execute/x64/native.c
    execute/x64/objects.S
    execute/x64/offsets.c
    execute/x64/unwind.c
    heap/collect.c
    heap/exception.c
    heap/keep.c
    loader/demangler.c
    loader/home.c
    loader/library.c
    loader/loader.c
    loader/states.c
    objects/account.c
    objects/constant.c
    objects/constant_objects.c
    objects/constant_tables.c
    objects/folded_name.c
    objects/huge_pages.c
    objects/image.c
    objects/instance.c
    objects/link.c
    objects/memory.c
    objects/module.c
    objects/namespace.c
    objects/places.c
    objects/sharing.c
    objects/store.c
    objects/table.c
    objects/value.c
    profile/counts.c
    profile/match.c
    profile/prior.c
    profile/saved.c
    tier/agenda.c
    tier/announcer.c
    tier/controller.c
    tier/delegate.c
    tier/history.c
    tier/job.c
    tier/keeper.c
    tier/listeners.c
    tier/loops.c
    tier/policy.c
    tier/queue.c
    tier/recall.c
    tier/record.c
    tier/renewal.c
    tier/resume.c
    tier/saved_profiles.c
    tier/services.c
    types/group.c
    types/letters.c
    types/print.c
    types/signature.c)
if(WJIT_HAS_JANSSON)
    target_sources(wjit_objects PRIVATE profile/json.c profile/read.c profile/write.c)
else()
    target_sources(wjit_objects PRIVATE profile/without_jansson.c)
endif()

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
