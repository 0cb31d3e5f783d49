#include "tools/driver/draw/Labels.h"

#include "tools/driver/draw/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace doppio::driver::draw {

/// In characters.
constexpr size_t kWrapWidth = 40, kMaxWidth = 56, kMaxTooltipWidth = 240;
constexpr size_t kMaxRows = 20, kMaxTypes = 4, kMaxTooltipRows = 120;
constexpr StringLiteral kGrey = "#5c6670", kInk = "#1c2126", kLink = "#7a3ea3";

/// Viewers drop plain spaces at the start of a text.
constexpr StringLiteral kGap = "\u00a0\u00a0";

using Rows = std::vector<std::string>;

Colours coloursOf(Phase phase) {
  static constexpr Colours kColours[] = {
      {"#dceafa", "#3f72a8"}, {"#ffdfbd", "#c96a12"}, {"#d7f0d2", "#3d8a3a"}};
  return kColours[static_cast<size_t>(phase)];
}

static std::string small(StringRef text, StringRef colour = kGrey) {
  return formatv(R"(<font point-size="9" color="{0}">{1}</font>)", colour,
                 labelText(text, kMaxWidth));
}

static std::string bold(StringRef text) { return "<b>" + labelText(text, kMaxWidth) + "</b>"; }

static std::string row(StringRef content) {
  return formatv(R"(<tr><td align="left" colspan="2">{0}</td></tr>)", content);
}

static std::string table(ArrayRef<std::string> rows) {
  return R"(<<table border="0" cellspacing="0" cellpadding="1">)" + join(rows, "") + "</table>>";
}

/// Keeps the first rows and the last, which tell what comes in and what goes out.
static void shorten(Rows &rows, size_t limit, function_ref<std::string(StringRef)> format) {
  if (rows.size() <= limit)
    return;
  size_t head = limit / 2, tail = limit - head - 1;
  rows[head] = format(formatv("… {0} more lines", rows.size() - head - tail).str());
  rows.erase(rows.begin() + head + 1, rows.end() - tail);
}

static std::string textOf(const Mention &mention) {
  static constexpr StringLiteral kVerbs[] = {
      "", "", "writes ", "optimizes ", "fails the call if false", "from ", "to "};
  return kVerbs[mention.kind].str() + mention.name;
}

static std::string rowOf(const Mention &mention) {
  StringRef colour = kInk;
  if (mention.kind == Mention::Takes || mention.kind == Mention::Gives)
    colour = kLink;
  std::string fill;
  if (mention.kind == Mention::Optimizes)
    fill = formatv(R"( bgcolor="{0}")", coloursOf(Phase::Update).fill);
  return formatv(R"(<tr><td align="left"{0}><i>{1}</i></td><td align="right"{0}>{2}</td></tr>)",
                 fill, small(textOf(mention), colour), small(kGap.str() + mention.type));
}

/// Names such as `/layer1/Relu` tell the type themselves.
static std::string headingOf(const SourceNode &node) {
  if (node.name.empty() || node.name.contains(node.type))
    return (node.name.empty() ? node.type : node.name).str();
  return formatv("{0} ({1})", node.name, node.type);
}

/// Anchors have a row each, and what lies between them runs on like prose.
static void addCaptions(ArrayRef<Step> steps, Rows &rows) {
  std::string line;
  auto flush = [&] {
    if (!line.empty())
      rows.push_back(row(labelText(std::exchange(line, ""), kMaxWidth)));
  };
  for (const Step &step : steps) {
    if (step.isAnchor || line.size() + step.caption.size() > kWrapWidth)
      flush();
    if (step.isAnchor)
      rows.push_back(row(bold(step.caption)));
    else
      line += (line.empty() ? "" : ", ") + step.caption;
  }
  flush();
}

/// Each once. A state that is also written is mentioned only as that.
static std::vector<const Mention *> mentionsOf(ArrayRef<Step> steps) {
  StringSet<> written, seen;
  for (const Step &step : steps)
    for (const Mention &mention : step.mentions)
      if (mention.kind == Mention::Writes)
        written.insert(mention.name);
  std::vector<const Mention *> mentions;
  for (const Step &step : steps)
    for (const Mention &mention : step.mentions)
      if (!(mention.kind == Mention::Reads && written.contains(mention.name)) &&
          seen.insert(textOf(mention) + mention.type).second)
        mentions.push_back(&mention);
  stable_sort(mentions, [](const Mention *a, const Mention *b) { return a->kind < b->kind; });
  return mentions;
}

/// Calls `visit` for each run of steps that have one first node. One without any joins the run.
static void forEachRun(ArrayRef<Step> steps, function_ref<void(ArrayRef<Step>)> visit) {
  while (!steps.empty()) {
    ArrayRef<SourceNode> node = ArrayRef(steps.front().nodes).take_front();
    ArrayRef<Step> run = steps.take_while([&](const Step &step) {
      return step.nodes.empty() || ArrayRef(step.nodes).take_front() == node;
    });
    visit(run);
    steps = steps.drop_front(run.size());
  }
}

std::string labelOf(const Box &box) {
  Rows rows;
  if (box.kind == Box::Port) {
    rows.push_back(row(bold(box.steps.front().caption)));
  } else {
    forEachRun(box.steps, [&](ArrayRef<Step> run) {
      if (!run.front().nodes.empty())
        rows.push_back(row(small(headingOf(run.front().nodes.front()))));
      addCaptions(run, rows);
    });
  }
  auto format = [](StringRef text) { return row(small(text)); };
  shorten(rows, kMaxRows, format);
  Rows mentions;
  for (const Mention *mention : mentionsOf(box.steps))
    mentions.push_back(rowOf(*mention));
  shorten(mentions, kMaxRows, format);
  append_range(rows, mentions);
  return table(rows);
}

std::string labelOf(const Cluster &cluster) {
  if (cluster.kind == Cluster::Kernel)
    return "<" + small(cluster.title.front()) + ">";
  Rows rows = {row(bold(cluster.title.front()))};
  for (const std::string &line : drop_begin(cluster.title))
    rows.push_back(row(small(line)));
  return table(rows);
}

std::string labelOf(ArrayRef<const Edge *> edges) {
  auto format = [](StringRef text) { return kGap.str() + labelText(text, kMaxWidth); };
  Rows types;
  for (const Edge *edge : edges)
    types.push_back(format(edge->type));
  shorten(types, kMaxTypes, format);
  return "<" + join(types, "<br/>") + ">";
}

std::string legendOf(ArrayRef<Graph> entries) {
  std::array<bool, 3> hasPhase = {true};
  bool hasCuts = false, hasTurns = false;
  for (const Graph &graph : entries) {
    hasTurns |= any_of(graph.edges, [](const Edge &edge) { return edge.isBack; });
    for (const Box &box : graph.boxes) {
      hasPhase[static_cast<size_t>(box.phase)] = true;
      for (const Mention *mention : mentionsOf(box.steps)) {
        hasCuts |= mention->kind == Mention::Gives;
        hasPhase[static_cast<size_t>(Phase::Update)] |= mention->kind == Mention::Optimizes;
      }
    }
  }
  Rows rows;
  auto add = [&](StringRef sample, StringRef meaning, StringRef style = "") {
    rows.push_back(formatv(R"(<tr><td{0}>{1}</td><td align="left">{2}</td></tr>)", style, sample,
                           small(kGap.str() + meaning.str())));
  };
  static constexpr StringLiteral kMeanings[] = {"the model and its loss", "their gradients",
                                                "the optimizer"};
  for (Phase phase : {Phase::Forward, Phase::Backward, Phase::Update})
    if (hasPhase[static_cast<size_t>(phase)])
      add(small(nameOf(phase), kInk), kMeanings[static_cast<size_t>(phase)],
          formatv(R"( border="1" bgcolor="{0}" color="{1}")", coloursOf(phase).fill,
                  coloursOf(phase).line)
              .str());
  add("<i>" + small("name", kInk) + "</i>", "a weight, state or constant");
  if (hasCuts)
    add("<i>" + small("to #, from #", kLink) + "</i>", "the ends of an edge that is left out");
  if (hasTurns)
    add(small("- - - -", kInk), "to the next turn of a loop");
  return R"(<<table border="0" cellspacing="2" cellpadding="2">)" + join(rows, "") + "</table>>";
}

static std::string tooltip(Rows lines) {
  shorten(lines, kMaxTooltipRows, [](StringRef text) { return text.str(); });
  return join(map_range(lines, [](StringRef line) { return xmlText(line, kMaxTooltipWidth); }),
              "\n");
}

std::string tooltipOf(const Box &box) {
  Rows lines;
  ArrayRef<SourceNode> last;
  for (const Step &step : box.steps) {
    if (ArrayRef(step.nodes) != last)
      for (const SourceNode &node : step.nodes)
        lines.push_back(formatv("{0} ({1}){2}{3}, {4}", node.name, node.type,
                                node.modulePath.empty() ? "" : " in ", node.modulePath,
                                nameOf(node.phase)));
    last = step.nodes;
    lines.push_back("  " + (step.detail.empty() ? step.caption : step.detail));
  }
  for (const Mention *mention : mentionsOf(box.steps))
    lines.push_back(textOf(*mention) + ": " + mention->type);
  return tooltip(std::move(lines));
}

std::string tooltipOf(const Cluster &cluster) {
  Rows lines(cluster.title.begin(), cluster.title.end());
  append_range(lines, cluster.details);
  return tooltip(std::move(lines));
}

} // namespace doppio::driver::draw
