/* How many threads can run at once without being throttled. */

#ifndef DOPPIO_RUNTIME_CPU_COUNT_H
#define DOPPIO_RUNTIME_CPU_COUNT_H

#include <stdint.h>

/* By the calling thread's affinity and the process's cgroup quota; at least 1. */
int32_t doppio_rt_usable_cpus(void);

/* The tightest quota, in whole CPUs, of the groups that the file `membership` lists and of their
 * ancestors, under the mount point `root`. INT32_MAX if there is none. */
int32_t doppio_rt_cgroup_cpus(const char *membership, const char *root);

#endif
