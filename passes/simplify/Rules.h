#ifndef DOPPIO_PASSES_SIMPLIFY_RULES_H
#define DOPPIO_PASSES_SIMPLIFY_RULES_H

#include "passes/Rewriting.h"

namespace doppio {

void addArithmeticRules(Rules &rules);
void addLinearRules(Rules &rules);
void addMovementRules(Rules &rules);

} // namespace doppio

#endif
