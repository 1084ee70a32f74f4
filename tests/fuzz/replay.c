/* fuzz-TARGET FILE...: gives each file to the target, in a build without libFuzzer. */
#include "tests/fuzz/target.h"

enum { LARGEST_INPUT = 1 << 20 };

int main(int count, char **paths) {
    static uint8_t data[LARGEST_INPUT];
    require(count > 1, "no input was given");
    for (int i = 1; i < count; i++) {
        (void)fprintf(stderr, "%s\n", paths[i]);
        FILE *file = fopen(paths[i], "rb");
        require(file != NULL, "cannot open the input");
        size_t size = fread(data, 1, sizeof data, file);
        require(feof(file), "cannot read all of the input");
        (void)fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
