wjit_add_loadable(wasi plugins descriptors.c directories.c errors.c files.c paths.c plugin.c poll.c process.c sandbox.c
                  signals.c sockets.c status.c streams.c transfer.c)
