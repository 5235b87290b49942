/*
 * The part of the C library that shared code may call. On Linux it is the system's. In an image,
 * lib/bare/ supplies it, and the program itself supplies the heap.
 */
#pragma once

#include "lib/base.h"

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#else
void *memchr(const void *memory, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
char *strchr(const char *string, int character);
char *strrchr(const char *string, int character);
char *strstr(const char *string, const char *part);
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t limit);
int strcasecmp(const char *a, const char *b);
int strncasecmp(const char *a, const char *b, size_t limit);
size_t strlen(const char *string);
size_t strcspn(const char *string, const char *stops);
size_t strspn(const char *string, const char *accepted);

/* Conversions: c, d, f, s, u, x, X and %; flags - and 0; width, precision and *; sizes l and z. */
int snprintf(char *to, size_t size, const char *format, ...) PRINTF(3);
int vsnprintf(char *to, size_t size, const char *format, va_list arguments);

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

void *realloc(void *memory, size_t size);
void free(void *memory);
#endif
