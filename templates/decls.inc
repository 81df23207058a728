#ifndef $guard
#define $guard

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* $summary. Zero the struct, then fill it in. */
typedef struct $args {
$fields
} $args;

/* Returns 0, or a code for $error(). It neither allocates nor synchronises. */
int $name(const $args* args, void* stream);
size_t $workspace_bytes(const $args* args);
const char* $error(int status);

#ifdef __cplusplus
}
#endif
#endif
