#include "runtime/cuda/graphs.h"

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/hash.h"

enum { MOST_ON_TRUST = 8 };

static int64_t *calls_of(const doppio_rt_call *call) {
  return &doppio_rt_gpu_of(call)->calls[call->entry - call->instance->program->entries];
}

/* A carried tensor that is not appended to changes places with its spare, so calls alternate. */
static int64_t calls_before_repeating(const doppio_rt_call *call) {
  for (int64_t i = 0; i < call->instance->program->num_carried; ++i)
    if (!call->entry->appends[i])
      return 2;
  return 1;
}

void doppio_rt_expect_segments(const doppio_rt_call *call) {
  doppio_rt_gpu_of(call)->graphs.trust =
      *calls_of(call) < calls_before_repeating(call) ? MOST_ON_TRUST : 0;
}

void doppio_rt_count_call(const doppio_rt_call *call) { ++*calls_of(call); }

static doppio_rt_graph *find(doppio_rt_graphs *graphs, doppio_rt_segment segment, uint64_t hash) {
  for (int i = 0; i < DOPPIO_RT_MOST_GRAPHS; ++i) {
    doppio_rt_graph *graph = &graphs->kept[i];
    if (graph->executable && graph->hash == hash && graph->num_words == segment.num_words &&
        memcmp(graph->words.data, segment.words, segment.num_words * sizeof(int64_t)) == 0)
      return graph;
  }
  return NULL;
}

static bool is_worth_capturing(doppio_rt_graphs *graphs, uint64_t hash) {
  if (graphs->trust > 0) {
    --graphs->trust;
    return true;
  }
  for (int i = 0; i < DOPPIO_RT_MOST_SIGHTINGS; ++i) {
    if (graphs->sightings[i] == hash) {
      graphs->sightings[i] = 0;
      return true;
    }
  }
  graphs->sightings[graphs->num_sightings++ % DOPPIO_RT_MOST_SIGHTINGS] = hash;
  return false;
}

/* The driver keeps a graph that is still running until it has ended. */
static void forget(doppio_rt_gpu *gpu, doppio_rt_graph *graph) {
  if (graph->executable)
    gpu->driver.cuGraphExecDestroy(graph->executable);
  doppio_rt_release(&graph->words, gpu->allocator);
  *graph = (doppio_rt_graph){0};
}

static doppio_rt_graph *evict_oldest(doppio_rt_gpu *gpu) {
  doppio_rt_graph *kept = gpu->graphs.kept, *oldest = kept;
  for (int i = 1; i < DOPPIO_RT_MOST_GRAPHS; ++i)
    if (kept[i].last_use < oldest->last_use)
      oldest = &kept[i];
  forget(gpu, oldest);
  return oldest;
}

/* Capturing a blocking stream would make the default stream unusable for all threads meanwhile. */
static bool begin_capture(doppio_rt_gpu *gpu) {
  CUstream stream = gpu->graphs.capturing;
  if (!stream && !DOPPIO_RT_DRIVE(gpu, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    return false;
  gpu->graphs.capturing = stream;
  return DOPPIO_RT_DRIVE(gpu, cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
}

static CUgraphExec capture(doppio_rt_gpu *gpu, doppio_rt_segment segment) {
  if (!begin_capture(gpu))
    return NULL;
  doppio_rt_issue_segment(gpu, segment, gpu->graphs.capturing);
  CUgraph graph;
  if (gpu->driver.cuStreamEndCapture(gpu->graphs.capturing, &graph) != CUDA_SUCCESS)
    return NULL;
  CUgraphExec executable;
  bool made = DOPPIO_RT_DRIVE(gpu, cuGraphInstantiateWithFlags, &executable, graph, 0);
  gpu->driver.cuGraphDestroy(graph);
  return made ? executable : NULL;
}

/* A failure here has run nothing, and plain launches may still work, as when memory is short. */
static doppio_rt_graph *try_to_add(doppio_rt_gpu *gpu, doppio_rt_segment segment, uint64_t hash) {
  doppio_rt_graph *graph = evict_oldest(gpu);
  size_t bytes = segment.num_words * sizeof(int64_t);
  if (!doppio_rt_make_room(&graph->words, bytes, gpu->allocator))
    return NULL;
  memcpy(graph->words.data, segment.words, bytes);
  graph->num_words = segment.num_words;
  graph->hash = hash;
  graph->executable = capture(gpu, segment);
  gpu->failure = DOPPIO_OK;
  return graph->executable ? graph : NULL;
}

void doppio_rt_run_segment(doppio_rt_gpu *gpu, doppio_rt_segment segment) {
  doppio_rt_graphs *graphs = &gpu->graphs;
  uint64_t hash = doppio_rt_hash(segment.words, segment.num_words);
  doppio_rt_graph *graph = find(graphs, segment, hash);
  if (!graph) {
    if (!doppio_rt_prepare_segment(gpu, segment))
      return;
    if (is_worth_capturing(graphs, hash))
      graph = try_to_add(gpu, segment, hash);
  }
  if (graph) {
    if (DOPPIO_RT_DRIVE(gpu, cuGraphLaunch, graph->executable, gpu->stream.handle))
      graph->last_use = ++graphs->num_uses;
    return;
  }
  doppio_rt_issue_segment(gpu, segment, gpu->stream.handle);
  /* Whatever its cause, the commands before it may have written state. */
  if (gpu->failure)
    gpu->failure = DOPPIO_DEVICE_FAILED;
}

void doppio_rt_forget_graphs(doppio_rt_gpu *gpu) {
  for (int i = 0; i < DOPPIO_RT_MOST_GRAPHS; ++i)
    forget(gpu, &gpu->graphs.kept[i]);
  memset(gpu->calls, 0, (size_t)gpu->num_entries * sizeof *gpu->calls);
}

void doppio_rt_close_graphs(doppio_rt_gpu *gpu) {
  doppio_rt_forget_graphs(gpu);
  if (gpu->graphs.capturing)
    gpu->driver.cuStreamDestroy_v2(gpu->graphs.capturing);
}
