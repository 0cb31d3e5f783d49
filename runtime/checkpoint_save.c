#include "runtime/checkpoint.h"

#include "runtime/file.h"
#include "runtime/instance.h"
#include "runtime/state.h"
#include "runtime/tensor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

typedef struct header {
  const doppio_rt_allocator *allocator;
  doppio_rt_block text;
  size_t length;
  bool failed;
} header;

__attribute__((format(printf, 2, 3))) static void print(header *header, const char *format, ...) {
  enum { LONGEST_PIECE = 128 };
  if (!doppio_rt_extend(&header->text, header->length + LONGEST_PIECE, header->allocator)) {
    header->failed = true;
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  header->length +=
      (size_t)vsnprintf(header->text.data + header->length, LONGEST_PIECE, format, arguments);
  va_end(arguments);
}

/* The bytes of the character that starts `text`; 0 if it is not valid UTF-8. */
static int character_length(const char *text) {
  static const uint32_t least_code[] = {0x80, 0x800, 0x10000};
  unsigned char first = (unsigned char)*text;
  if (first < 0xc0 || first >= 0xf8)
    return first < 0x80;
  int length = 2 + (first >= 0xe0) + (first >= 0xf0);
  uint32_t code = first & 0x7fu >> length;
  for (int i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= least_code[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

static void print_name(header *header, const char *name) {
  bool reserved = strcmp(name, DOPPIO_RT_METADATA_KEY) == 0;
  for (const char *at = name; *at;) {
    int length = character_length(at), byte = (unsigned char)*at;
    if (length == 0 || doppio_rt_escaped_byte(at) >= 0 || (reserved && at == name)) {
      print(header, "\\u%04x", DOPPIO_RT_BYTE_CHARACTERS + byte);
      length = 1;
    } else if (byte < ' ' || byte == '"' || byte == '\\') {
      print(header, "\\u%04x", byte);
    } else {
      print(header, "%.*s", length, at);
    }
    at += length;
  }
}

static void print_tensor(header *header, const doppio_rt_tensor *state, const int64_t *sizes,
                         size_t offset) {
  print(header, ",\"");
  print_name(header, state->name);
  print(header, "\":{\"dtype\":\"%s\",\"shape\":[", doppio_rt_name_type(state).text);
  for (int64_t axis = 0; axis < state->rank; ++axis)
    print(header, "%s%" PRId64, axis ? "," : "", sizes[axis]);
  print(header, "],\"data_offsets\":[%zu,%zu]}", offset,
        offset + doppio_rt_dense_bytes(state, sizes));
}

/* Wider elements come first in the file, which aligns them all for a reader that maps it. Returns
 * the index of the tensor after `previous`, or of the first for -1; and -1 after the last. */
static int64_t next_in_file(const doppio_rt_program *program, int64_t previous) {
  int64_t bits = previous < 0 ? 64 : program->state[previous].type_bits;
  for (int64_t i = previous + 1; bits >= 8; bits /= 2, i = 0)
    for (; i < program->num_state; ++i)
      if (program->state[i].type_bits == bits)
        return i;
  return -1;
}

static void print_header(header *header, const doppio_instance *instance) {
  const doppio_rt_program *program = instance->program;
  print(header, "{\"" DOPPIO_RT_METADATA_KEY "\":{\"" DOPPIO_RT_VERSION_KEY
                "\":\"" DOPPIO_RT_CHECKPOINT_VERSION "\"}");
  size_t offset = 0;
  for (int64_t i = next_in_file(program, -1); i >= 0; i = next_in_file(program, i)) {
    print_tensor(header, &program->state[i], doppio_rt_state_sizes(instance, i), offset);
    offset += doppio_rt_state_bytes(instance, i);
  }
  print(header, "}%*s", 7 - (int)(header->length % 8), "");
}

/* Whether the tensor is out of the host's reach, or has its axes in another order than the model.
 */
static bool needs_copy(const doppio_instance *instance, int64_t index) {
  const doppio_rt_carried *carried = doppio_rt_find_carried(instance, index);
  return !doppio_rt_device_is_host() || (carried && carried->outer_axis);
}

static doppio_status make_room_to_copy(const doppio_instance *instance, doppio_rt_block *copy,
                                       doppio_error *error) {
  for (int64_t i = 0; i < instance->program->num_state; ++i) {
    size_t bytes = doppio_rt_state_bytes(instance, i);
    if (needs_copy(instance, i) && !doppio_rt_make_room(copy, bytes, &instance->allocator))
      return doppio_rt_fail_state_memory(&instance->program->state[i], bytes, error);
  }
  return DOPPIO_OK;
}

static void write_tensor(doppio_rt_new_file *file, const doppio_instance *instance, int64_t index,
                         char *copy) {
  const doppio_rt_carried *carried = doppio_rt_find_carried(instance, index);
  const void *data = carried ? carried->memory.data : instance->state[index];
  if (needs_copy(instance, index)) {
    doppio_tensor tensor = doppio_rt_describe_dense(
        &instance->program->state[index], (int64_t *)doppio_rt_state_sizes(instance, index), copy);
    if (!doppio_rt_copy_state(instance, index, &tensor, true))
      file->write_errno = EIO;
    data = copy;
  }
  doppio_rt_write_file(file, data, doppio_rt_state_bytes(instance, index));
}

static doppio_status write_checkpoint(const doppio_instance *instance, const header *header,
                                      doppio_rt_block *copy, const char *path,
                                      doppio_error *error) {
  if (header->failed)
    return doppio_rt_fail(error, DOPPIO_OUT_OF_MEMORY, "cannot allocate the checkpoint's header");
  DOPPIO_RT_TRY(make_room_to_copy(instance, copy, error));
  const doppio_rt_program *program = instance->program;
  doppio_rt_new_file file;
  DOPPIO_RT_TRY(doppio_rt_start_file(&file, path, error));
  uint64_t length = header->length;
  doppio_rt_write_file(&file, &length, sizeof length);
  doppio_rt_write_file(&file, header->text.data, header->length);
  for (int64_t i = next_in_file(program, -1); i >= 0; i = next_in_file(program, i))
    write_tensor(&file, instance, i, copy->data);
  return doppio_rt_finish_file(&file, error);
}

doppio_status doppio_rt_save_checkpoint(doppio_instance *instance, const char *path,
                                        doppio_error *error) {
  if (!path)
    return doppio_rt_fail_null(error, "path");
  DOPPIO_RT_TRY(doppio_rt_enter_device(instance, error));
  header header = {&instance->allocator};
  print_header(&header, instance);
  doppio_rt_block copy = {0};
  doppio_status status = write_checkpoint(instance, &header, &copy, path, error);
  doppio_rt_release(&copy, &instance->allocator);
  doppio_rt_release(&header.text, &instance->allocator);
  return doppio_rt_leave_device(instance, status, error);
}
