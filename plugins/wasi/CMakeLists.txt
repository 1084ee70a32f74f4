# The files, clocks and sandbox that both versions of WASI bind. Preview 1's functions lie beside what they call.
add_library(wasi_files STATIC descriptors.c directories.c entries.c errors.c files.c paths.c poll.c process.c sandbox.c
                              signals.c sockets.c state.c status.c streams.c threads.c transfer.c)
target_link_libraries(wasi_files PUBLIC wjit_headers pthread)

wjit_add_loadable(wasi plugins plugin.c)
target_link_libraries(wasi PRIVATE wasi_files)

# A plugin of its own, so that a core module does not pay for its tables.
wjit_add_loadable(wasip2 plugins preview2/addresses.c preview2/cli.c preview2/filesystem.c preview2/lookup.c
                  preview2/network.c preview2/plugin.c preview2/poll.c preview2/streams.c preview2/tcp.c preview2/udp.c)
target_link_libraries(wasip2 PRIVATE wasi_files pthread)
# A thread that looks up a name cannot be stopped, and may outlive its engine.
target_link_options(wasip2 PRIVATE LINKER:-z,nodelete)
