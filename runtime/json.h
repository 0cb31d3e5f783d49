/* Reads JSON from a file that nothing vouches for. After the first fault the reader stays failed,
 * yields empty values and ends every loop, so callers need to check only once. */

#ifndef DOPPIO_RUNTIME_JSON_H
#define DOPPIO_RUNTIME_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct doppio_rt_json {
  const char *at; /* into a null-terminated text */
  char *string;   /* the last string that was read, null-terminated; as long as the whole text */
  bool failed;
} doppio_rt_json;

/* Skips white space, and returns the character that follows. */
char doppio_rt_json_peek(doppio_rt_json *json);

/* Both move to the value of an object's member, or an array's element, with that index. They return
 * false at the end. The member's name is in `string`. */
bool doppio_rt_json_member(doppio_rt_json *json, size_t index);
bool doppio_rt_json_element(doppio_rt_json *json, size_t index);

/* Returns `string`. A null character is a fault, since no name can hold one. */
const char *doppio_rt_json_string(doppio_rt_json *json);

/* A whole number that is not negative. */
int64_t doppio_rt_json_count(doppio_rt_json *json);

void doppio_rt_json_skip_value(doppio_rt_json *json);

#endif
