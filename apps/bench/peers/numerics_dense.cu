// The peer of the dense workloads of granum-numerics-bench: cuBLAS, and cuSPARSE for tridiagonal systems.
//
//   nvcc -O3 -std=c++20 -arch=native numerics_dense.cu -lcublas -lcusparse -o numerics_dense
//   ./numerics_dense [WORKLOAD...]

#include <cublas_v2.h>
#include <cusparse.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/tabulate.h>

#include "bench_common.hpp"

namespace {

using Numbers = thrust::device_vector<double>;

// All three libraries report success as zero.
#define CHECK(call)                                                     \
  if (const int status = static_cast<int>(call)) {                      \
    std::fprintf(stderr, "%s failed with status %d\n", #call, status); \
    std::exit(1);                                                       \
  }

template <class T>
T* raw(thrust::device_vector<T>& vector) {
  return thrust::raw_pointer_cast(vector.data());
}

// As `entry` in dense.rs, plus `shift`. With an `order`, that is also each entry on the diagonal.
struct Entry {
  uint64_t stream;
  double shift = 0;
  size_t order = 0;

  __device__ double operator()(size_t position) const {
    if (order > 0 && position % (order + 1) == 0) return order;
    uint64_t bits = (position + (stream << 40)) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
    return shift + ((bits >> 40) / 8388608.0 - 1.0);
  }
};

Numbers numbers(size_t len, Entry entry) {
  Numbers result(len);
  thrust::tabulate(result.begin(), result.end(), entry);
  return result;
}

thrust::device_vector<double*> addresses(Numbers& all, int count) {
  std::vector<double*> each(count);
  for (int m = 0; m < count; ++m) each[m] = raw(all) + m * (all.size() / count);
  return each;
}

template <class Restore, class Work>
void report(const std::string& name, const char* library, Restore restore, Work work) {
  const auto waiting = [](auto step) {
    return [step] {
      step();
      CHECK(cudaDeviceSynchronize());
    };
  };
  const double us = bench::median_us(waiting(restore), waiting(work));
  std::printf(R"({"workload":"%s","impl":"%s","backend":"cuda:0","median_us":%.3f})" "\n", name.c_str(), library, us);
  std::fflush(stdout);
}

// The time leaves out reading `info`, which Granum's includes.
void batched_lu(cublasHandle_t blas) {
  for (const int n : {4, 5, 8, 9, 11, 13, 16, 17, 19, 21, 25, 32}) {
    const int count = (1 << 24) / (n * n);
    const Numbers a = numbers(size_t(count) * n * n, {1});
    const Numbers b = numbers(size_t(count) * n, {2});
    Numbers factors = a;
    Numbers x = b;
    auto matrices = addresses(factors, count);
    auto sides = addresses(x, count);
    thrust::device_vector<int> pivots(size_t(count) * n);
    thrust::device_vector<int> info(count);
    const auto restore = [&] {
      factors = a;
      x = b;
    };
    report("batched_lu_" + std::to_string(n), "cublas", restore, [&] {
      int bad_argument = 0;
      CHECK(cublasDgetrfBatched(blas, n, raw(matrices), n, raw(pivots), raw(info), count));
      CHECK(cublasDgetrsBatched(blas, CUBLAS_OP_N, n, 1, raw(matrices), n, raw(pivots), raw(sides), n,
                                &bad_argument, count));
      CHECK(bad_argument);
    });
    CHECK(count - thrust::count(info.begin(), info.end(), 0));
  }
}

// Algorithm 1 is LU with partial pivoting. It overwrites the matrix, and its room is allocated beforehand.
void tridiagonal(cublasHandle_t) {
  const int count = 1 << 16;
  const int n = 256;
  const size_t len = size_t(count) * n;
  Numbers below(len), diagonal, above(len), x;
  const auto restore = [&] {
    thrust::fill(below.begin(), below.begin() + count, 0.0);
    thrust::tabulate(below.begin() + count, below.end(), Entry{1});
    diagonal = numbers(len, {2, 4.0});
    thrust::tabulate(above.begin(), above.end() - count, Entry{3});
    thrust::fill(above.end() - count, above.end(), 0.0);
    x = numbers(len, {4});
  };
  restore();
  cusparseHandle_t sparse;
  CHECK(cusparseCreate(&sparse));
  size_t bytes = 0;
  CHECK(cusparseDgtsvInterleavedBatch_bufferSizeExt(sparse, 1, n, raw(below), raw(diagonal), raw(above), raw(x),
                                                    count, &bytes));
  thrust::device_vector<char> room(bytes);
  report("tridiagonal", "cusparse", restore, [&] {
    CHECK(cusparseDgtsvInterleavedBatch(sparse, 1, n, raw(below), raw(diagonal), raw(above), raw(x), count, raw(room)));
  });
  CHECK(cusparseDestroy(sparse));
}

const double kOne = 1;
const double kZero = 0;

void gemv(cublasHandle_t blas) {
  const int n = 8192;
  Numbers a = numbers(size_t(n) * n, {1});
  Numbers x = numbers(n, {2});
  Numbers y(n);
  for (const auto op : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    report(op == CUBLAS_OP_N ? "gemv" : "gemv_transposed", "cublas", [] {},
           [&] { CHECK(cublasDgemv(blas, op, n, n, &kOne, raw(a), n, raw(x), 1, &kZero, raw(y), 1)); });
  }
}

void blas3(cublasHandle_t blas) {
  const int n = 4096;
  const size_t len = size_t(n) * n;
  Numbers a = numbers(len, {1});
  Numbers b = numbers(len, {2});
  Numbers t = numbers(len, {1, 0.0, n});
  Numbers c = b;
  const auto restore = [&] { c = b; };
  const auto left = CUBLAS_SIDE_LEFT;
  const auto lower = CUBLAS_FILL_MODE_LOWER;
  const auto plain = CUBLAS_OP_N;
  const auto stored = CUBLAS_DIAG_NON_UNIT;
  report("gemm", "cublas", restore, [&] {
    CHECK(cublasDgemm(blas, plain, CUBLAS_OP_T, n, n, n, &kOne, raw(a), n, raw(b), n, &kZero, raw(c), n));
  });
  report("syrk", "cublas", restore,
         [&] { CHECK(cublasDsyrk(blas, lower, plain, n, n, &kOne, raw(a), n, &kZero, raw(c), n)); });
  report("trmm", "cublas", restore,
         [&] { CHECK(cublasDtrmm(blas, left, lower, plain, stored, n, n, &kOne, raw(t), n, raw(c), n, raw(c), n)); });
  report("trsm", "cublas", restore,
         [&] { CHECK(cublasDtrsm(blas, left, lower, plain, stored, n, n, &kOne, raw(t), n, raw(c), n)); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> wanted(argv + 1, argv + argc);
  const std::pair<const char*, void (*)(cublasHandle_t)> workloads[] = {
      {"batched_lu", batched_lu}, {"tridiagonal", tridiagonal}, {"gemv", gemv}, {"blas3", blas3}};
  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  for (const auto& [name, run] : workloads) {
    if (wanted.empty() || std::count(wanted.begin(), wanted.end(), name) > 0) run(blas);
  }
  CHECK(cublasDestroy(blas));
}
