#include "runtime/cuda/stream.h"

#include "runtime/cuda/commands.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/memory.h"

typedef struct received {
  int64_t fetched;
  const char *refusal;
} received;

static received *received_by(const doppio_rt_gpu *gpu) {
  return (received *)gpu->stream.received.data;
}

/* A call may wait or allocate, which a graph of the caller's could not repeat. */
static bool check_not_capturing(doppio_rt_gpu *gpu, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = gpu->driver.cuStreamIsCapturing(stream, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE)
    return doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED,
                               "the instance's cuda_stream is being captured; call the model "
                               "outside the capture, since it replays graphs of its own");
  return doppio_rt_check(gpu, "cuStreamIsCapturing", result);
}

static bool check_context(doppio_rt_gpu *gpu, CUstream stream) {
  CUcontext context;
  if (gpu->driver.cuStreamGetCtx(stream, &context) == CUDA_SUCCESS && context == gpu->context)
    return true;
  return doppio_rt_gpu_fails(gpu, DOPPIO_INVALID_ARGUMENT,
                             "cuda_stream is not a stream of GPU %d's primary context; set "
                             "device_id to the stream's GPU",
                             gpu->id);
}

bool doppio_rt_open_stream(doppio_rt_gpu *gpu, CUstream callers) {
  doppio_rt_stream *stream = &gpu->stream;
  CUstream handle = callers;
  /* Its own is a blocking stream, and so follows whatever made the inputs in the default one. */
  if (callers ? !check_not_capturing(gpu, callers) || !check_context(gpu, callers)
              : !DOPPIO_RT_DRIVE(gpu, cuStreamCreate, &handle, CU_STREAM_DEFAULT))
    return false;
  stream->handle = handle;
  stream->is_own = !callers;
  stream->may_have_refused = true; /* The first call that needs it clears it. */
  if (!doppio_rt_make_room_on(&stream->refusal, sizeof(const char *), gpu))
    return doppio_rt_check(gpu, "cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
  return doppio_rt_make_pinned_room(&stream->received, sizeof(received), "the instance", gpu);
}

void doppio_rt_settle(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  if (stream->handle && doppio_rt_start_work(gpu))
    doppio_rt_wait(gpu);
  stream->in_use = false;
}

void doppio_rt_close_stream(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  doppio_rt_release_on(&stream->refusal, gpu);
  doppio_rt_release_pinned(&stream->received, gpu);
  doppio_rt_release(&stream->commands, gpu->allocator);
  if (stream->is_own)
    gpu->driver.cuStreamDestroy_v2(stream->handle);
}

bool doppio_rt_start_work(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  /* The next call may come from another thread, to which that name means another stream. */
  stream->must_wait = stream->is_own || stream->handle == CU_STREAM_PER_THREAD;
  stream->in_use = !stream->is_own;
  return stream->is_own || check_not_capturing(gpu, stream->handle);
}

void doppio_rt_end_work(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  /* Commands are left only if the entry has failed, and then matter only if one refuses first. */
  if (!stream->may_refuse)
    stream->num_words = stream->num_commands = 0;
  if (stream->must_wait)
    doppio_rt_wait(gpu);
  stream->may_refuse = false;
}

static void issue_commands(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  if (stream->num_words && !gpu->failure) {
    stream->in_use = true;
    stream->may_have_refused |= stream->may_refuse;
    doppio_rt_run_segment(gpu,
                          (doppio_rt_segment){(int64_t *)stream->commands.data, stream->num_words});
  }
  stream->num_words = stream->num_commands = 0;
}

bool doppio_rt_flush(doppio_rt_gpu *gpu) {
  issue_commands(gpu);
  gpu->stream.in_use = true;
  return !gpu->failure;
}

bool doppio_rt_wait(doppio_rt_gpu *gpu) {
  doppio_rt_stream *stream = &gpu->stream;
  issue_commands(gpu);
  bool asks = stream->may_refuse && stream->may_have_refused &&
              doppio_rt_download(gpu, &received_by(gpu)->refusal, stream->refusal.data,
                                 sizeof(const char *));
  if (stream->in_use)
    doppio_rt_check(gpu, "cuStreamSynchronize", gpu->driver.cuStreamSynchronize(stream->handle));
  stream->in_use = false;
  if (!asks || gpu->failure)
    return !gpu->failure;
  if (received_by(gpu)->refusal)
    return doppio_rt_gpu_fails(gpu, DOPPIO_RUN_FAILED, "%s", received_by(gpu)->refusal);
  stream->may_have_refused = false;
  return true;
}

bool doppio_rt_upload(doppio_rt_gpu *gpu, void *to, const void *from, size_t bytes) {
  gpu->stream.must_wait = true;
  return doppio_rt_flush(gpu) &&
         (bytes == 0 || DOPPIO_RT_DRIVE(gpu, cuMemcpyHtoDAsync_v2, doppio_rt_address(to), from,
                                        bytes, gpu->stream.handle));
}

bool doppio_rt_download(doppio_rt_gpu *gpu, void *to, const void *from, size_t bytes) {
  gpu->stream.must_wait = true;
  return doppio_rt_flush(gpu) &&
         (bytes == 0 || DOPPIO_RT_DRIVE(gpu, cuMemcpyDtoHAsync_v2, to, doppio_rt_address(from),
                                        bytes, gpu->stream.handle));
}

void doppio_rt_zero_on(void *to, size_t bytes, doppio_rt_gpu *gpu) {
  if (bytes && doppio_rt_flush(gpu))
    (void)DOPPIO_RT_DRIVE(gpu, cuMemsetD8Async, doppio_rt_address(to), 0, bytes,
                          gpu->stream.handle);
}

void doppio_rt_copy_on(void *to, const void *from, size_t bytes, doppio_rt_gpu *gpu) {
  if (bytes && doppio_rt_flush(gpu))
    (void)DOPPIO_RT_DRIVE(gpu, cuMemcpyDtoDAsync_v2, doppio_rt_address(to), doppio_rt_address(from),
                          bytes, gpu->stream.handle);
}

doppio_status doppio_rt_wait_on(doppio_rt_gpu *gpu) {
  doppio_rt_wait(gpu);
  return gpu->failure;
}

void *doppio_rt_refusal(void *call) {
  doppio_rt_gpu *gpu = doppio_rt_gpu_of(call);
  doppio_rt_stream *stream = &gpu->stream;
  /* No recorded command has the address yet, so this need not flush and cut the graph in two. */
  if (!stream->may_refuse && stream->may_have_refused &&
      DOPPIO_RT_DRIVE(gpu, cuMemsetD8Async, doppio_rt_address(stream->refusal.data), 0,
                      sizeof(const char *), stream->handle)) {
    stream->in_use = true;
    stream->may_have_refused = false;
  }
  stream->may_refuse = stream->must_wait = true;
  return stream->refusal.data;
}

int64_t doppio_rt_fetch(void *call, const void *address, int64_t bytes) {
  doppio_rt_gpu *gpu = doppio_rt_gpu_of(call);
  int64_t *fetched = &received_by(gpu)->fetched;
  *fetched = 0;
  return doppio_rt_download(gpu, fetched, address, (size_t)bytes) && doppio_rt_wait(gpu) ? *fetched
                                                                                         : 0;
}
