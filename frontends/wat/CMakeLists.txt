target_sources(wjit_objects PRIVATE source.c lexer.c numbers.c reader.c proposals.c output.c symbols.c types.c
                                    instructions.c expressions.c fields.c module.c origin.c wat.c)
