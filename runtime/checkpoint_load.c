#include "runtime/checkpoint.h"

#include "runtime/file.h"
#include "runtime/instance.h"
#include "runtime/json.h"
#include "runtime/state.h"
#include "runtime/tensor.h"

#include <inttypes.h>
#include <unistd.h>

/* The limit of safetensors' own reader. */
#define MAX_HEADER_BYTES 100000000

/* Where a state tensor is in the file's data, and the sizes that it has there. */
typedef struct range {
  bool found;
  int64_t begin, end;
  int64_t *sizes;
} range;

typedef struct loader {
  const doppio_rt_program *program;
  const doppio_rt_allocator *allocator;
  doppio_error *error;
  doppio_rt_block header; /* the ranges, their sizes, the text, and room for one string of it */
  doppio_rt_block data;
  range *ranges;
  const char *text;
  size_t text_bytes, data_bytes;
  doppio_rt_json json;
} loader;

static doppio_status damaged(const loader *loader, const char *how) {
  return doppio_rt_fail(loader->error, DOPPIO_BAD_CHECKPOINT, "the checkpoint is damaged: %s", how);
}

static doppio_status check_syntax(const loader *loader) {
  return loader->json.failed ? damaged(loader, "its header is malformed") : DOPPIO_OK;
}

/* Text from the file must not break the message's line, or steer a terminal. */
static const char *printable(char *text) {
  for (char *at = text; *at; ++at)
    if ((unsigned char)*at < ' ' || *at == 0x7f)
      *at = '?';
  return text;
}

static doppio_status allocate(const loader *loader, doppio_rt_block *block, size_t bytes) {
  if (doppio_rt_make_room(block, bytes, loader->allocator))
    return DOPPIO_OK;
  return doppio_rt_fail(loader->error, DOPPIO_OUT_OF_MEMORY,
                        "cannot allocate %zu bytes to read the checkpoint", bytes);
}

static doppio_status read_header(loader *loader, int file, size_t file_bytes) {
  uint64_t length = 0;
  if (file_bytes >= sizeof length)
    DOPPIO_RT_TRY(doppio_rt_read_file(file, &length, sizeof length, loader->error));
  if (length == 0 || length > MAX_HEADER_BYTES)
    return doppio_rt_fail(loader->error, DOPPIO_BAD_CHECKPOINT, "this is not a safetensors file");
  if (length > file_bytes - sizeof length)
    return damaged(loader, "it is cut short");

  const doppio_rt_program *program = loader->program;
  size_t range_bytes = (size_t)program->num_state * sizeof(range);
  for (int64_t i = 0; i < program->num_state; ++i)
    range_bytes += (size_t)program->state[i].rank * sizeof(int64_t);
  DOPPIO_RT_TRY(allocate(loader, &loader->header, range_bytes + 2 * (length + 1)));
  loader->ranges = memset(loader->header.data, 0, range_bytes);
  int64_t *sizes = (int64_t *)(loader->ranges + program->num_state);
  for (int64_t i = 0; i < program->num_state; sizes += program->state[i++].rank)
    loader->ranges[i].sizes = sizes;
  char *text = loader->header.data + range_bytes;
  text[length] = '\0';
  loader->text = text;
  loader->text_bytes = length;
  loader->data_bytes = file_bytes - sizeof length - length;
  loader->json.string = text + length + 1;
  return doppio_rt_read_file(file, text, length, loader->error);
}

/* Comes before all else, since the rest may mean something new in a later version. A file with no
 * version is some other program's, and is plain tensors. */
static doppio_status check_version(loader *loader) {
  doppio_rt_json *json = &loader->json;
  json->at = loader->text;
  for (size_t i = 0; doppio_rt_json_member(json, i); ++i) {
    if (strcmp(json->string, DOPPIO_RT_METADATA_KEY) != 0 || doppio_rt_json_peek(json) != '{') {
      doppio_rt_json_skip_value(json);
      continue;
    }
    for (size_t j = 0; doppio_rt_json_member(json, j); ++j) {
      if (strcmp(json->string, DOPPIO_RT_VERSION_KEY) != 0)
        doppio_rt_json_skip_value(json);
      else if (strcmp(doppio_rt_json_string(json), DOPPIO_RT_CHECKPOINT_VERSION) != 0 &&
               !json->failed)
        return doppio_rt_fail(loader->error, DOPPIO_UNSUPPORTED,
                              "the checkpoint has version %.20s, but the library reads only "
                              "version " DOPPIO_RT_CHECKPOINT_VERSION
                              "; recompile the model with a newer doppio",
                              printable(json->string));
    }
  }
  doppio_rt_json_peek(json);
  json->failed |= json->at != loader->text + loader->text_bytes;
  return check_syntax(loader);
}

static void unescape_bytes(char *name) {
  char *out = name;
  for (const char *at = name; *at; ++out) {
    int byte = doppio_rt_escaped_byte(at);
    *out = byte > 0 ? (char)byte : *at;
    at += byte > 0 ? 3 : 1;
  }
  *out = '\0';
}

/* The readers that are positioned at a tensor's fields. One whose field is missing has failed. */
typedef struct fields {
  doppio_rt_json type, sizes, offsets;
} fields;

static fields find_fields(doppio_rt_json *json) {
  doppio_rt_json missing = {"", json->string, true};
  fields fields = {missing, missing, missing};
  for (size_t i = 0; doppio_rt_json_member(json, i); ++i) {
    if (strcmp(json->string, "dtype") == 0)
      fields.type = *json;
    else if (strcmp(json->string, "shape") == 0)
      fields.sizes = *json;
    else if (strcmp(json->string, "data_offsets") == 0)
      fields.offsets = *json;
    doppio_rt_json_skip_value(json);
  }
  return fields;
}

/* Returns whether the state's type admits them. */
static bool read_sizes(doppio_rt_json *json, const doppio_rt_tensor *state, int64_t *out_sizes) {
  size_t rank = (size_t)state->rank, axis = 0;
  bool fit = true;
  for (; doppio_rt_json_element(json, axis); ++axis) {
    int64_t size = doppio_rt_json_count(json);
    fit = fit && axis < rank &&
          (state->sizes[axis] < 0 ? size <= DOPPIO_RT_MAX_SIZE : size == state->sizes[axis]);
    if (fit)
      out_sizes[axis] = size;
  }
  return fit && axis == rank;
}

static doppio_status fail_type(const doppio_rt_tensor *state, fields fields, doppio_error *error) {
  doppio_rt_json_string(&fields.type);
  doppio_rt_fail(error, DOPPIO_BAD_CHECKPOINT, "'%s' is %.20s[", state->name,
                 printable(fields.type.string));
  for (size_t axis = 0; doppio_rt_json_element(&fields.sizes, axis); ++axis)
    doppio_rt_append(error, "%s%" PRId64, axis ? "," : "", doppio_rt_json_count(&fields.sizes));
  doppio_rt_append(error, "] in the checkpoint, but %s", doppio_rt_name_type(state).text);
  doppio_rt_append_sizes(error, state->rank, state->sizes, state->size_names);
  doppio_rt_append(error, " in the model");
  return DOPPIO_BAD_CHECKPOINT;
}

static doppio_status read_tensor(loader *loader, const doppio_rt_tensor *state, range *out_range) {
  fields start = find_fields(&loader->json), read = start;
  bool same_type = strcmp(doppio_rt_json_string(&read.type), doppio_rt_name_type(state).text) == 0;
  bool sizes_fit = read_sizes(&read.sizes, state, out_range->sizes);
  size_t count = 0;
  for (; doppio_rt_json_element(&read.offsets, count); ++count)
    *(count == 0 ? &out_range->begin : &out_range->end) = doppio_rt_json_count(&read.offsets);
  loader->json.failed |= read.type.failed || read.sizes.failed || read.offsets.failed || count != 2;
  DOPPIO_RT_TRY(check_syntax(loader));
  return same_type && sizes_fit ? DOPPIO_OK : fail_type(state, start, loader->error);
}

static doppio_status read_tensors(loader *loader) {
  doppio_rt_json *json = &loader->json;
  json->at = loader->text;
  for (size_t i = 0; doppio_rt_json_member(json, i); ++i) {
    if (strcmp(json->string, DOPPIO_RT_METADATA_KEY) == 0) {
      doppio_rt_json_skip_value(json);
      continue;
    }
    unescape_bytes(json->string);
    int64_t index = doppio_rt_find_state(loader->program, json->string);
    if (index < 0)
      return doppio_rt_fail(loader->error, DOPPIO_BAD_CHECKPOINT,
                            "the checkpoint has '%.900s', but the model has no such state",
                            printable(json->string));
    range *range = &loader->ranges[index];
    if (range->found)
      return damaged(loader, "it has a name twice");
    range->found = true;
    DOPPIO_RT_TRY(read_tensor(loader, &loader->program->state[index], range));
  }
  return DOPPIO_OK;
}

static doppio_status check_all_found(const loader *loader) {
  for (int64_t i = 0; i < loader->program->num_state; ++i)
    if (!loader->ranges[i].found)
      return doppio_rt_fail(loader->error, DOPPIO_BAD_CHECKPOINT,
                            "the checkpoint lacks the model's state '%s'",
                            loader->program->state[i].name);
  return DOPPIO_OK;
}

/* Afterwards the ranges tile the data. */
static doppio_status check_ranges(const loader *loader) {
  const range *ranges = loader->ranges;
  size_t total = 0;
  for (int64_t i = 0; i < loader->program->num_state; ++i) {
    size_t bytes = doppio_rt_dense_bytes(&loader->program->state[i], ranges[i].sizes);
    if (ranges[i].end < ranges[i].begin || (size_t)(ranges[i].end - ranges[i].begin) != bytes)
      return damaged(loader, "a tensor's offsets do not match its shape");
    if ((size_t)ranges[i].end > loader->data_bytes)
      return damaged(loader, "it is cut short");
    for (int64_t j = 0; j < i; ++j)
      if (ranges[i].begin < ranges[j].end && ranges[j].begin < ranges[i].end)
        return damaged(loader, "two tensors overlap");
    total += bytes;
  }
  return total == loader->data_bytes ? DOPPIO_OK : damaged(loader, "it has bytes of no tensor");
}

/* Reading can fail half-way, so it does not go straight into the state. */
static doppio_status read_checkpoint(loader *loader, int file, size_t file_bytes) {
  DOPPIO_RT_TRY(read_header(loader, file, file_bytes));
  DOPPIO_RT_TRY(check_version(loader));
  DOPPIO_RT_TRY(read_tensors(loader));
  DOPPIO_RT_TRY(check_all_found(loader));
  DOPPIO_RT_TRY(check_ranges(loader));
  DOPPIO_RT_TRY(allocate(loader, &loader->data, loader->data_bytes));
  return doppio_rt_read_file(file, loader->data.data, loader->data_bytes, loader->error);
}

static doppio_status replace_state(const loader *loader, const doppio_instance *instance) {
  const doppio_rt_program *program = loader->program;
  for (int64_t i = program->num_state - program->num_carried; i < program->num_state; ++i)
    DOPPIO_RT_TRY(doppio_rt_reserve_carried(doppio_rt_find_carried(instance, i),
                                            loader->ranges[i].sizes, loader->error));
  for (int64_t i = 0; i < program->num_state; ++i) {
    range range = loader->ranges[i];
    char *data = range.end > range.begin ? loader->data.data + range.begin : NULL;
    doppio_tensor tensor = doppio_rt_describe_dense(&program->state[i], range.sizes, data);
    doppio_rt_copy_state(instance, i, &tensor, false);
  }
  return DOPPIO_OK;
}

static doppio_status load(loader *loader, const doppio_instance *instance, const char *path) {
  int file;
  size_t file_bytes;
  DOPPIO_RT_TRY(doppio_rt_open_file(path, &file, &file_bytes, loader->error));
  doppio_status status = read_checkpoint(loader, file, file_bytes);
  close(file);
  return status == DOPPIO_OK ? replace_state(loader, instance) : status;
}

doppio_status doppio_rt_load_checkpoint(doppio_instance *instance, const char *path,
                                        doppio_error *error) {
  if (!path)
    return doppio_rt_fail_null(error, "path");
  DOPPIO_RT_TRY(doppio_rt_enter_device(instance, error));
  loader loader = {instance->program, &instance->allocator, error};
  doppio_status status = doppio_rt_leave_device(instance, load(&loader, instance, path), error);
  doppio_rt_release(&loader.data, &instance->allocator);
  doppio_rt_release(&loader.header, &instance->allocator);
  return status;
}
