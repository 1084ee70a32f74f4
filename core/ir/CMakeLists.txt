target_sources(wjit_objects PRIVATE builder.c dispatch.c finish.c fuel.c graph.c homes.c liveness.c pack.c print.c variant.c
                                    verify.c verify_homes.c verify_types.c)
