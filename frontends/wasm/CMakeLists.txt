target_sources(wjit_objects PRIVATE bodies.c constants.c control.c decode.c exceptions.c hints.c immediates.c
                                    instruction.c locals.c module.c names.c object_rules.c places.c reader.c relaxed.c
                                    sections.c segments.c shape.c skim.c source.c summary.c translate.c
                                    translate_objects.c types.c validate.c wide.c)
