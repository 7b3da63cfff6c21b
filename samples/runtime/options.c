/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* name;

/* Closing a copy makes a network file system report a full disk. */
static void fail_if_output_is_lost(void) {
    if (fflush(stdout) != 0 || ferror(stdout) != 0 || close(dup(STDOUT_FILENO)) != 0) {
        fprintf(stderr, "%s: cannot write to the standard output\n", name);
        _Exit(EXIT_FAILURE);
    }
}

void handle_options(int argc, char** argv, const char* description) {
    const char* slash = strrchr(argv[0], '/');
    name = slash ? slash + 1 : argv[0];
    atexit(fail_if_output_is_lost);
    if (argc < 2) {
        return;
    }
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
