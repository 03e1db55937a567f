// Conjugate gradients made of cuSPARSE and cuBLAS, on the systems of granum-numerics-bench's workload `cg`.
//
// The host fetches each dot product. The new direction takes one pass, with `geam`, where `scal` and `axpy` would take two.
//
//   nvcc -O3 -std=c++17 -arch=native numerics_solve.cu -lcublas -lcusparse

#include <cublas_v2.h>
#include <cusparse.h>

#include "bench_common.hpp"

namespace {

constexpr double kTolerance = 1e-8;

template <class Status>
void check(Status status) {
  if (status == Status{}) return;
  std::fprintf(stderr, "a call of CUDA has failed with the status %d\n", int(status));
  std::exit(1);
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* memory;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

cusparseSpMatDescr_t poisson(int edge) {
  const int rows = edge * edge * edge;
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (const int step : {-edge * edge, -edge, -1, 0, 1, edge, edge * edge}) {
      if (step != 0 && row / std::abs(step) % edge == (step < 0 ? 0 : edge - 1)) continue;
      columns.push_back(row + step);
      values.push_back(step == 0 ? 6 : -1);
    }
    starts.push_back(columns.size());
  }
  cusparseSpMatDescr_t a;
  check(cusparseCreateCsr(&a, rows, rows, values.size(), upload(starts), upload(columns), upload(values),
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  return a;
}

void solve(cublasHandle_t blas, cusparseHandle_t sparse, int edge) {
  const int n = edge * edge * edge;
  const double one = 1;
  const double zero = 0;
  const std::vector<double> ones(n, 1);
  const cusparseSpMatDescr_t a = poisson(edge);
  double* b = upload(ones);
  double* x = upload(ones);
  double* r = upload(ones);
  double* p = upload(ones);
  double* ap = upload(ones);
  cusparseDnVecDescr_t direction;
  cusparseDnVecDescr_t product;
  check(cusparseCreateDnVec(&direction, n, p, CUDA_R_64F));
  check(cusparseCreateDnVec(&product, n, ap, CUDA_R_64F));
  const auto with_product = [&](auto call, auto last) {
    check(call(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, direction, &zero, product, CUDA_R_64F,
               CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  size_t bytes;
  with_product(cusparseSpMV_bufferSize, &bytes);
  void* workspace = upload(std::vector<char>(bytes + 1));
  with_product(cusparseSpMV_preprocess, workspace);

  int iterations = 0;
  const double us = bench::median_us([&] {
    check(cudaMemsetAsync(x, 0, n * sizeof(double)));
    check(cublasDcopy(blas, n, b, 1, r, 1));
    check(cublasDcopy(blas, n, b, 1, p, 1));
    double rho;
    check(cublasDdot(blas, n, r, 1, r, 1, &rho));
    const double wanted = kTolerance * kTolerance * rho;
    for (iterations = 0; rho > wanted; ++iterations) {
      with_product(cusparseSpMV, workspace);
      double curvature;
      check(cublasDdot(blas, n, p, 1, ap, 1, &curvature));
      const double alpha = rho / curvature;
      const double minus_alpha = -alpha;
      check(cublasDaxpy(blas, n, &alpha, p, 1, x, 1));
      check(cublasDaxpy(blas, n, &minus_alpha, ap, 1, r, 1));
      const double last_rho = rho;
      check(cublasDdot(blas, n, r, 1, r, 1, &rho));
      const double beta = rho / last_rho;
      check(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &beta, p, n, &one, r, n, p, n));
    }
    check(cudaDeviceSynchronize());
  });

  check(cublasDcopy(blas, n, x, 1, p, 1));
  with_product(cusparseSpMV, workspace);
  const double minus_one = -1;
  double miss;
  check(cublasDaxpy(blas, n, &minus_one, b, 1, ap, 1));
  check(cublasDnrm2(blas, n, ap, 1, &miss));
  if (!(miss <= 1.01 * kTolerance * std::sqrt(n))) {
    std::fprintf(stderr, "the residual is %g\n", miss / std::sqrt(n));
    std::exit(1);
  }
  std::printf("{\"workload\":\"cg_%d\",\"impl\":\"cusparse_cublas\",\"backend\":\"cuda\",\"median_us\":%.3f}\n", edge, us);
  std::fprintf(stderr, "cg_%d: %d iterations\n", edge, iterations);
}

}  // namespace

int main() {
  cublasHandle_t blas;
  cusparseHandle_t sparse;
  check(cublasCreate(&blas));
  check(cusparseCreate(&sparse));
  for (const int edge : {32, 128}) solve(blas, sparse, edge);
}
