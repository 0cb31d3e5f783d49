/* All of an instance's state as a safetensors file: the header's length in 8 little-endian bytes,
 * the header in JSON, and the tensors' bytes with no gaps. docs/compatibility.md has more. */

#ifndef DOPPIO_RUNTIME_CHECKPOINT_H
#define DOPPIO_RUNTIME_CHECKPOINT_H

#include "runtime/include/doppio.h"
#include "runtime/program.h"

#include <stdio.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "memory is copied to and from the file");

#define DOPPIO_RT_METADATA_KEY "__metadata__"
#define DOPPIO_RT_VERSION_KEY "doppio_checkpoint_version"
#define DOPPIO_RT_CHECKPOINT_VERSION "1"

/* Names are bytes, but JSON is Unicode. The 256 private-use characters from this one stand for the
 * bytes that cannot stand for themselves. */
#define DOPPIO_RT_BYTE_CHARACTERS 0xef00

/* The byte that the character at `text` stands for, or -1 if it is not one of those. */
static inline int doppio_rt_escaped_byte(const char *text) {
  const unsigned char *utf8 = (const unsigned char *)text;
  if (utf8[0] != 0xee || (utf8[1] & 0xfc) != 0xbc || (utf8[2] & 0xc0) != 0x80)
    return -1;
  return (utf8[1] & 3) << 6 | (utf8[2] & 0x3f);
}

typedef struct doppio_rt_type_name {
  char text[8];
} doppio_rt_type_name;

/* As safetensors spells it: "F32". */
static inline doppio_rt_type_name doppio_rt_name_type(const doppio_rt_tensor *state) {
  static const char prefixes[][3] = {
      [DOPPIO_INT] = "I", [DOPPIO_UINT] = "U", [DOPPIO_FLOAT] = "F", [DOPPIO_BFLOAT] = "BF"};
  doppio_rt_type_name name = {"BOOL"};
  if (state->type_code != DOPPIO_BOOL)
    snprintf(name.text, sizeof name.text, "%s%d", prefixes[state->type_code],
             (int)state->type_bits);
  return name;
}

doppio_status doppio_rt_save_checkpoint(doppio_instance *instance, const char *path,
                                        doppio_error *error);
doppio_status doppio_rt_load_checkpoint(doppio_instance *instance, const char *path,
                                        doppio_error *error);

#endif
