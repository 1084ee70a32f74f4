/* Writes the binary that the text frontend makes of a module, so that tests can compare it with wabt's:
 *
 *     wat-translate < module.wat > module.wasm
 */
#include <stdio.h>
#include <stdlib.h>

#include "frontends/wat/wat.h"

int main(void) {
    char *text = NULL;
    size_t capacity = 0, size = 0;
    uint8_t *binary = NULL;
    ssize_t length = getdelim(&text, &capacity, '\0', stdin);
    wj_error *error = wj_wat_translate(text, length < 0 ? 0 : (size_t)length, "-", &binary, &size);
    bool failed = error || fwrite(binary, 1, size, stdout) != size;
    if (error) {
        (void)fprintf(stderr, "%s\n", wj_error_message(error));
        wj_error_free(error);
    }
    free(binary);
    free(text);
    return failed;
}
