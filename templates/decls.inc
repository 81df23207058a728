#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* $summary. Zero the struct, then fill it in. */
typedef struct $args {
$fields
} $args;

$functions
const char* $error(int status);

#ifdef __cplusplus
}
#endif
