/* SPDX-License-Identifier: MIT */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The samples take only --help and --version. Returns if there are no arguments. From then on, the
 * program fails at exit if what it printed could not be stored.
 */
void handle_options(int argc, char** argv, const char* description);

#ifdef __cplusplus
}
#endif
