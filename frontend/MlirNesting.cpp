#include "frontend/MlirNesting.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace doppio::frontend {

/// A region in the generic form takes two brackets, and a constant one for each axis.
static constexpr int64_t kMaxBrackets = int64_t{4} * kMaxNesting;
/// What an alias may stand for, beyond the length of the text.
static constexpr size_t kMaxAliasGrowth = 1 << 20;

/// Removes a name, a string, a comment, an operator with a `>`, or else a character.
static StringRef takeToken(StringRef &text) {
  auto isInName = [](char c) { return isAlnum(c) || StringRef("_$.-").contains(c); };
  size_t length = 1;
  if (text.starts_with("\"")) {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    ++length;
  } else if (text.starts_with("//")) {
    length = text.find_first_of("\r\n");
  } else if (text.starts_with("->")) {
    length = 2;
  } else if (text.starts_with("#") || text.starts_with("!") || isAlpha(text.front())) {
    length += text.drop_front().take_while(isInName).size();
  }
  StringRef token = text.take_front(length);
  text = text.drop_front(token.size());
  return token;
}

void checkNesting(StringRef text) {
  struct Extent {
    int64_t depth = 0;
    size_t length = 0;
  };
  StringMap<Extent> aliases;
  // The alias that is being defined, and the last token that could name the next.
  Extent *defined = nullptr;
  StringRef previous;
  int64_t depth = 0;
  for (StringRef rest = text.ltrim(); !rest.empty(); rest = rest.ltrim()) {
    StringRef token = takeToken(rest);
    if (token.starts_with("//"))
      continue;
    if (token.size() == 1 && StringRef("([{<").contains(token))
      ++depth;
    else if (token.size() == 1 && StringRef(")]}>").contains(token))
      depth = std::max<int64_t>(depth - 1, 0);
    else if (depth == 0 && token == "=")
      defined = &aliases[previous];
    else if (depth == 0 && is_contained({"module", "func.func", "\"builtin.module\""}, token))
      defined = nullptr;
    previous = token;

    Extent used =
        token.starts_with("#") || token.starts_with("!") ? aliases.lookup(token) : Extent();
    if (depth + used.depth > kMaxBrackets)
      fail("the IR is nested more than {0} brackets deep", kMaxBrackets);
    if (!defined)
      continue;
    *defined = {std::max(defined->depth, depth + used.depth),
                defined->length + token.size() + used.length};
    if (defined->length > text.size() + kMaxAliasGrowth)
      fail("an alias of the IR is too long once those in it are spelled out");
  }
}

} // namespace doppio::frontend
