/* Ending a call early, at the next turn of one of its loops. */

#ifndef DOPPIO_RUNTIME_CANCEL_H
#define DOPPIO_RUNTIME_CANCEL_H

#include "runtime/include/doppio.h"

/* An instance's `progress`. A request lives only in this, and so ends with the call that it hit.
 *
 *   the caller:     IDLE -> RUNNING    RUNNING, CANCELLED -> IDLE
 *   doppio_cancel:  RUNNING -> CANCELLED */
enum { DOPPIO_RT_IDLE, DOPPIO_RT_RUNNING, DOPPIO_RT_CANCELLED };

doppio_status doppio_rt_cancel(doppio_instance *instance, doppio_error *error);

#endif
