#include "runtime/cpu_count.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

/* A file that cannot be read is empty. */
static void read_text(const char *path, char *text, size_t capacity) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0)
    close(file);
}

/* One space-separated field of a group's file. 0 unless it is a positive number: "max" and "-1"
 * mean no quota. */
static uint64_t read_setting(const char *folder, const char *group, const char *name, int field) {
  char path[PATH_MAX], text[64];
  if ((size_t)snprintf(path, sizeof path, "%s%s/%s", folder, group, name) >= sizeof path)
    return 0;
  read_text(path, text, sizeof text);
  const char *at = text;
  for (; field > 0 && *at; ++at)
    field -= *at == ' ';
  uint64_t value = 0;
  for (; *at >= '0' && *at <= '9'; ++at)
    value = value * 10 + (uint64_t)(*at - '0');
  return value;
}

/* Rounds down: a thread for a fraction of a CPU would get all of them throttled. */
static int32_t group_cpus(const char *root, const char *group, bool unified) {
  uint64_t quota = read_setting(root, group, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (quota == 0)
    return INT32_MAX;
  uint64_t period = unified ? read_setting(root, group, "cpu.max", 1)
                            : read_setting(root, group, "cpu.cfs_period_us", 0);
  if (period == 0 || quota / period > INT32_MAX)
    return INT32_MAX;
  return quota < period ? 1 : (int32_t)(quota / period);
}

/* Walking up also serves a container that is told its host's path but sees its group at the root.
 */
static int32_t hierarchy_cpus(const char *root, char *group, bool unified) {
  int32_t cpus = group_cpus(root, group, unified);
  for (char *slash; (slash = strrchr(group, '/'));) {
    *slash = '\0';
    cpus = min(cpus, group_cpus(root, group, unified));
  }
  return cpus;
}

static bool lists_cpu(char *controllers) {
  while (controllers)
    if (strcmp(strsep(&controllers, ","), "cpu") == 0)
      return true;
  return false;
}

int32_t doppio_rt_cgroup_cpus(const char *membership, const char *root) {
  char text[4096], legacy_root[PATH_MAX];
  read_text(membership, text, sizeof text);
  snprintf(legacy_root, sizeof legacy_root, "%s/cpu", root);
  int32_t cpus = INT32_MAX;
  /* Each line is ID:CONTROLLERS:GROUP. Version 2, the unified hierarchy, lists no controllers. */
  for (char *rest = text; rest;) {
    char *group = strsep(&rest, "\n");
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (group && !*controllers)
      cpus = min(cpus, hierarchy_cpus(root, group, true));
    else if (group && lists_cpu(controllers))
      cpus = min(cpus, hierarchy_cpus(legacy_root, group, false));
  }
  return cpus;
}

int32_t doppio_rt_usable_cpus(void) {
  cpu_set_t allowed[8]; /* One set is too small for a kernel that is built for over 1024 CPUs. */
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
    return 1;
  return min(CPU_COUNT_S(sizeof allowed, allowed),
             doppio_rt_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
