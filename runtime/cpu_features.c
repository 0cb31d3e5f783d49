#include "runtime/cpu_features.h"

#include "runtime/error.h"

#include <stdbool.h>

#if defined(__x86_64__)

#include <cpuid.h>

enum { LEAF_1_ECX, LEAF_7_EBX, LEAF_80000001_ECX, NUM_WORDS };

/* The bits of XCR0 that say that the system saves these registers. Every x86-64 system saves XMM.
 */
enum { XMM = 0, YMM = 0x06, ZMM = 0xe6 };

static const struct {
  char name[21]; /* not a pointer, which would need a relocation */
  uint8_t word, bit, registers;
} features[] = {
#define DOPPIO_X86_FEATURE(name, word, bit, registers) {name, word, bit, registers},
#include "runtime/cpu_features.def"
};

typedef struct cpu {
  uint32_t words[NUM_WORDS];
  uint32_t saved_registers;
} cpu;

static cpu identify_cpu(void) {
  cpu cpu = {0};
  unsigned a, b, c, d;
  __get_cpuid(1, &a, &b, &cpu.words[LEAF_1_ECX], &d);
  __get_cpuid_count(7, 0, &a, &cpu.words[LEAF_7_EBX], &c, &d);
  __get_cpuid(0x80000001, &a, &b, &cpu.words[LEAF_80000001_ECX], &d);
  if (cpu.words[LEAF_1_ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(cpu.saved_registers), "=d"(d) : "c"(0));
  return cpu;
}

static bool has_feature(const cpu *cpu, const char *name) {
  for (size_t i = 0; i < sizeof features / sizeof *features; ++i)
    if (strcmp(features[i].name, name) == 0)
      return (cpu->words[features[i].word] >> features[i].bit & 1) &&
             (cpu->saved_registers & features[i].registers) == features[i].registers;
  return false;
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

typedef struct cpu {
  unsigned long first_word, second_word;
} cpu;

static cpu identify_cpu(void) { return (cpu){getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}; }

static bool has_feature(const cpu *cpu, const char *name) {
#define DOPPIO_ARM_FEATURE(feature, entry, bit)                                                    \
  if (strcmp(feature, name) == 0)                                                                  \
    return ((entry) == AT_HWCAP ? cpu->first_word : cpu->second_word) >> (bit) & 1;
#include "runtime/cpu_features.def"
  return false;
}

#else
#error "The CPU features of this architecture are not described."
#endif

doppio_status doppio_rt_check_cpu(const doppio_rt_program *program, doppio_error *error) {
  cpu cpu = identify_cpu();
  doppio_status status = DOPPIO_OK;
  for (int64_t i = 0; i < program->num_cpu_features; ++i) {
    const char *name = program->cpu_features[i];
    if (has_feature(&cpu, name))
      continue;
    if (status == DOPPIO_OK)
      status = doppio_rt_fail(error, DOPPIO_UNSUPPORTED,
                              "the model was compiled for the CPU '%s', but this machine lacks %s",
                              program->cpu, name);
    else
      doppio_rt_append(error, ", %s", name);
  }
  if (status != DOPPIO_OK)
    doppio_rt_append(error, "; compile it on this machine, or choose another CPU with --cpu");
  return status;
}

const doppio_rt_program *doppio_rt_choose_program(const doppio_rt_program *program) {
  while (program->fallback && doppio_rt_check_cpu(program, NULL) != DOPPIO_OK)
    program = program->fallback;
  return program;
}
