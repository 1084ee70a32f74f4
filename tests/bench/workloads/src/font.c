/* Rasterizes the glyphs of the TrueType font on standard input, at many sizes. */
#include <stdio.h>
#include <stdlib.h>

#define STB_TRUETYPE_IMPLEMENTATION
#include "stb_truetype.h"

static unsigned char file[1 << 20];

int main(int argc, char **argv) {
    stbtt_fontinfo font;
    if (fread(file, 1, sizeof file, stdin) == 0 || !stbtt_InitFont(&font, file, 0)) return 1;
    unsigned long long ink = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        float scale = stbtt_ScaleForPixelHeight(&font, (float)(10 + round % 50));
        for (int letter = ' '; letter < 0x500; letter++) {
            int width = 0, height = 0;
            unsigned char *pixels = stbtt_GetCodepointBitmap(&font, scale, scale, letter, &width, &height, NULL, NULL);
            for (int i = 0; i < width * height; i++) ink += pixels[i];
            stbtt_FreeBitmap(pixels, NULL);
        }
    }
    printf("%llu\n", ink);
    return 0;
}
