/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void handle_options(int argc, char** argv, const char* description) {
    if (argc < 2)
        return;
    const char* slash = strrchr(argv[0], '/');
    const char* name = slash ? slash + 1 : argv[0];
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        printf("Usage: %s [--help] [--version]\n\n%s\n", name, description);
        exit(0);
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", name, VNPU_VERSION_TEXT);
        exit(0);
    }
    fprintf(stderr, "%s: unknown argument \"%s\"; see --help\n", name, argv[1]);
    exit(2);
}
