#include "runtime/cuda/plans.h"

#include "runtime/cuda/hash.h"

#include <inttypes.h>

/* A problem has one place, and evicts what is there. */
enum { NUM_PLANS = 256 };

bool doppio_rt_check_blas(doppio_rt_gpu *gpu, const char *function, cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ||
         doppio_rt_gpu_fails(gpu,
                             status == CUBLAS_STATUS_ALLOC_FAILED ? DOPPIO_OUT_OF_MEMORY
                                                                  : DOPPIO_DEVICE_FAILED,
                             "%s failed on GPU %d with %s", function, gpu->id,
                             gpu->products.blas.cublasLtGetStatusName(status));
}

/* cuBLASLt refuses a value that has another width than its attribute. */
#define SET(gpu, kind, object, attribute, type, value)                                             \
  DOPPIO_RT_BLAS(gpu, cublasLt##kind##SetAttribute, object, attribute, &(type){(type)(value)},     \
                 sizeof(type))

static bool describe_matrices(doppio_rt_gpu *gpu, const doppio_rt_problem *problem,
                              const doppio_rt_matrices *matrices, cublasLtMatrixLayout_t *out) {
  return DOPPIO_RT_BLAS(gpu, cublasLtMatrixLayoutCreate, out, (cudaDataType)problem->type,
                        (uint64_t)matrices->rows, (uint64_t)matrices->columns,
                        matrices->column_step) &&
         (problem->batch == 1 ||
          (SET(gpu, MatrixLayout, *out, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
               problem->batch) &&
           SET(gpu, MatrixLayout, *out, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
               matrices->batch_step)));
}

static bool describe(doppio_rt_gpu *gpu, doppio_rt_plan *plan) {
  const doppio_rt_problem *problem = &plan->problem;
  return DOPPIO_RT_BLAS(gpu, cublasLtMatmulDescCreate, &plan->operation,
                        (cublasComputeType_t)problem->compute_type,
                        problem->type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F) &&
         SET(gpu, MatmulDesc, plan->operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
             problem->left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
         SET(gpu, MatmulDesc, plan->operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
             problem->right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
         (!problem->has_bias || SET(gpu, MatmulDesc, plan->operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                    uint32_t, CUBLASLT_EPILOGUE_BIAS)) &&
         describe_matrices(gpu, problem, &problem->left, &plan->left) &&
         describe_matrices(gpu, problem, &problem->right, &plan->right) &&
         describe_matrices(gpu, problem, &problem->d, &plan->d);
}

static bool set_bias(doppio_rt_gpu *gpu, const doppio_rt_plan *plan, const void *bias) {
  return !bias || DOPPIO_RT_BLAS(gpu, cublasLtMatmulDescSetAttribute, plan->operation,
                                 CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
}

/* By default, every matrix is taken to be aligned to 256 bytes, and the parts of a split sum may be
 * rounded to the result's type. */
static bool set_preferences(doppio_rt_gpu *gpu, const doppio_rt_problem *problem,
                            cublasLtMatmulPreference_t wanted) {
  bool narrow = problem->type == CUDA_R_16F || problem->type == CUDA_R_16BF;
  return SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
             doppio_rt_workspace_bytes(gpu)) &&
         SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t,
             problem->left.alignment) &&
         SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, uint32_t,
             problem->right.alignment) &&
         SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t,
             problem->d.alignment) &&
         SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t,
             problem->d.alignment) &&
         (!narrow || SET(gpu, MatmulPreference, wanted, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                         uint32_t, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
}

static bool take_best(doppio_rt_gpu *gpu, doppio_rt_plan *plan, cublasLtMatmulPreference_t wanted) {
  cublasLtMatmulHeuristicResult_t best = {0};
  int count = 0;
  cublasStatus_t status = gpu->products.blas.cublasLtMatmulAlgoGetHeuristic(
      gpu->products.handle, plan->operation, plan->left, plan->right, plan->d, plan->d, wanted, 1,
      &best, &count);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED &&
      !doppio_rt_check_blas(gpu, "cublasLtMatmulAlgoGetHeuristic", status))
    return false;
  plan->algorithm = best.algo;
  if (status == CUBLAS_STATUS_SUCCESS && count > 0 && best.state == CUBLAS_STATUS_SUCCESS)
    return true;
  const doppio_rt_problem *problem = &plan->problem;
  int64_t depth = problem->left.transposed ? problem->left.rows : problem->left.columns;
  return doppio_rt_gpu_fails(
      gpu, DOPPIO_UNSUPPORTED,
      "cuBLAS has no algorithm on GPU %d (sm_%d) for the product of [%" PRId64 ",%" PRId64
      "] and [%" PRId64 ",%" PRId64 "] in the model's type",
      gpu->id, gpu->capability, problem->d.columns, depth, depth, problem->d.rows);
}

static bool choose_algorithm(doppio_rt_gpu *gpu, doppio_rt_plan *plan) {
  cublasLtMatmulPreference_t wanted;
  if (!DOPPIO_RT_BLAS(gpu, cublasLtMatmulPreferenceCreate, &wanted))
    return false;
  bool chosen = set_preferences(gpu, &plan->problem, wanted) && take_best(gpu, plan, wanted);
  gpu->products.blas.cublasLtMatmulPreferenceDestroy(wanted);
  return chosen;
}

static void forget(const doppio_rt_blas *blas, doppio_rt_plan *plan) {
  if (plan->operation)
    blas->cublasLtMatmulDescDestroy(plan->operation);
  cublasLtMatrixLayout_t layouts[] = {plan->left, plan->right, plan->d};
  for (int i = 0; i < 3; ++i)
    if (layouts[i])
      blas->cublasLtMatrixLayoutDestroy(layouts[i]);
  *plan = (doppio_rt_plan){0};
}

static doppio_rt_plan *place_of(doppio_rt_gpu *gpu, const doppio_rt_problem *problem) {
  doppio_rt_block *plans = &gpu->products.plans;
  if (!plans->data) {
    if (!doppio_rt_make_room(plans, NUM_PLANS * sizeof(doppio_rt_plan), gpu->allocator)) {
      doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY, "cannot allocate the plans of products");
      return NULL;
    }
    memset(plans->data, 0, plans->capacity);
  }
  uint64_t hash = doppio_rt_hash((const int64_t *)problem, sizeof *problem / sizeof(int64_t));
  return (doppio_rt_plan *)plans->data + hash % NUM_PLANS;
}

const doppio_rt_plan *doppio_rt_find_plan(doppio_rt_gpu *gpu, const doppio_rt_problem *problem,
                                          const void *bias) {
  doppio_rt_plan *plan = place_of(gpu, problem);
  if (!plan)
    return NULL;
  if (plan->operation && memcmp(&plan->problem, problem, sizeof *problem) == 0)
    return set_bias(gpu, plan, bias) ? plan : NULL;
  forget(&gpu->products.blas, plan);
  plan->problem = *problem;
  if (describe(gpu, plan) && set_bias(gpu, plan, bias) && choose_algorithm(gpu, plan))
    return plan;
  forget(&gpu->products.blas, plan);
  return NULL;
}

void doppio_rt_release_plans(doppio_rt_gpu *gpu) {
  doppio_rt_block *plans = &gpu->products.plans;
  for (int i = 0; plans->data && i < NUM_PLANS; ++i)
    forget(&gpu->products.blas, (doppio_rt_plan *)plans->data + i);
  doppio_rt_release(plans, gpu->allocator);
}
