#include "runtime/json.h"

#include <string.h>

enum { MAX_DEPTH = 32 };

static void fail(doppio_rt_json *json) {
  json->failed = true;
  json->at = "";
}

char doppio_rt_json_peek(doppio_rt_json *json) {
  while (*json->at == ' ' || *json->at == '\n' || *json->at == '\r' || *json->at == '\t')
    ++json->at;
  return *json->at;
}

static bool accept(doppio_rt_json *json, char wanted) {
  bool found = doppio_rt_json_peek(json) == wanted;
  json->at += found;
  return found;
}

static void expect(doppio_rt_json *json, char wanted) {
  if (!accept(json, wanted))
    fail(json);
}

static bool next_item(doppio_rt_json *json, size_t index, char opening, char closing) {
  if (index == 0)
    expect(json, opening);
  if (accept(json, closing))
    return false;
  if (index > 0)
    expect(json, ',');
  return !json->failed;
}

bool doppio_rt_json_member(doppio_rt_json *json, size_t index) {
  if (!next_item(json, index, '{', '}'))
    return false;
  doppio_rt_json_string(json);
  expect(json, ':');
  return !json->failed;
}

bool doppio_rt_json_element(doppio_rt_json *json, size_t index) {
  return next_item(json, index, '[', ']');
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Reads "uXXXX". Returns 0 if that is not what follows. */
static uint32_t read_code_unit(doppio_rt_json *json) {
  if (*json->at != 'u')
    return 0;
  uint32_t unit = 0;
  for (int i = 1; i <= 4; ++i) {
    char digit = json->at[i], lower = (char)(digit | 0x20);
    if (!is_digit(digit) && (lower < 'a' || lower > 'f'))
      return 0;
    unit = 16 * unit + (uint32_t)(is_digit(digit) ? digit - '0' : lower - 'a' + 10);
  }
  json->at += 5;
  return unit;
}

/* Reads what follows a backslash. Returns its code point, or 0 after a fault. */
static uint32_t read_escape(doppio_rt_json *json) {
  static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  const char *letter = strchr(letters, *json->at);
  if (letter) {
    ++json->at;
    return (uint32_t)meanings[letter - letters];
  }
  uint32_t high = read_code_unit(json);
  if (high < 0xd800 || high > 0xdfff)
    return high;
  if (high >= 0xdc00 || *json->at++ != '\\')
    return 0;
  uint32_t low = read_code_unit(json);
  return low >= 0xdc00 && low <= 0xdfff ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00) : 0;
}

static char *write_utf8(char *out, uint32_t code) {
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(following ? 0xff80 >> following | code >> 6 * following : code);
  while (following-- > 0)
    *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
  return out;
}

const char *doppio_rt_json_string(doppio_rt_json *json) {
  char *out = json->string;
  expect(json, '"');
  while (!json->failed) {
    char c = *json->at++;
    if (c == '"')
      break;
    uint32_t escaped = c == '\\' ? read_escape(json) : 0;
    if (escaped)
      out = write_utf8(out, escaped);
    else if (c == '\\' || (unsigned char)c < ' ')
      fail(json);
    else
      *out++ = c;
  }
  *out = '\0';
  return json->string;
}

int64_t doppio_rt_json_count(doppio_rt_json *json) {
  int64_t count = 0;
  bool valid = is_digit(doppio_rt_json_peek(json));
  for (; valid && is_digit(*json->at); ++json->at)
    valid = !__builtin_mul_overflow(count, 10, &count) &&
            !__builtin_add_overflow(count, *json->at - '0', &count);
  if (!valid)
    fail(json);
  return valid ? count : 0;
}

static void skip_value(doppio_rt_json *json, int depth) {
  char first = doppio_rt_json_peek(json);
  if (first == '"') {
    doppio_rt_json_string(json);
  } else if (first == '{' && depth < MAX_DEPTH) {
    for (size_t i = 0; doppio_rt_json_member(json, i); ++i)
      skip_value(json, depth + 1);
  } else if (first == '[' && depth < MAX_DEPTH) {
    for (size_t i = 0; doppio_rt_json_element(json, i); ++i)
      skip_value(json, depth + 1);
  } else {
    /* A number, true, false or null. Nothing depends on how an unused one is spelled. */
    size_t length = strspn(json->at, "+-.0123456789Eaeflnrstu");
    json->at += length;
    if (length == 0)
      fail(json);
  }
}

void doppio_rt_json_skip_value(doppio_rt_json *json) { skip_value(json, 0); }
