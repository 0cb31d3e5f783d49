/* quota MEMBERSHIP ROOT prints the CPUs that a made-up tree of cgroups allows. */

#include "runtime/cpu_count.h"

#include <stdio.h>

int main(int argc, char **argv) { printf("%d\n", doppio_rt_cgroup_cpus(argv[1], argv[2])); }
