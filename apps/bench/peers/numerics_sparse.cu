// cuSPARSE's product with a vector, on the matrices of granum-numerics-bench.
//
//   nvcc -O3 -std=c++17 -arch=native --extended-lambda numerics_sparse.cu -lcusparse

#include <cusparse.h>
#include <thrust/binary_search.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>

#include "bench_common.hpp"

using bench::u32;
using bench::u64;

namespace {

// Both CUDA and cuSPARSE report success as zero.
void require(int status, const char* what) {
  if (status == 0) return;
  std::fprintf(stderr, "FAILED %s: status %d\n", what, status);
  std::exit(1);
}

#define CHECK(call) require(call, #call)

BENCH_FN u64 key(u32 row, u32 column) { return u64(row) << 32 | column; }

// Each of these gives the place of a triplet.

struct Stencil {
  u32 n;

  BENCH_FN u64 operator()(u32 k) const {
    const u32 row = k / 7;
    const u32 arm = k % 7;
    if (arm == 6) return key(row, row);
    const u32 stride = arm < 2 ? 1 : arm < 4 ? n : n * n;
    const u32 position = row / stride % n;
    if (arm % 2 == 0) return key(row, position > 0 ? row - stride : row);
    return key(row, position + 1 < n ? row + stride : row);
  }
};

struct Elements {
  u32 n;

  BENCH_FN u32 node(u32 element, u32 corner) const {
    const u32 i = 2 * (element / (n * n)) + corner / 9;
    const u32 j = 2 * (element / n % n) + corner / 3 % 3;
    const u32 k = 2 * (element % n) + corner % 3;
    return (i * (2 * n + 1) + j) * (2 * n + 1) + k;
  }

  BENCH_FN u64 operator()(u32 k) const { return key(node(k / 729, k / 27 % 27), node(k / 729, k % 27)); }
};

struct PowerLaw {
  u32 scale;

  BENCH_FN u32 scrambled(u32 vertex) const {
    const u32 mixed = vertex * 0x9E3779B9u & ((1u << scale) - 1);
    return mixed ^ (mixed >> (scale / 2));
  }

  BENCH_FN u64 operator()(u32 k) const {
    u32 row = 0;
    u32 column = 0;
    for (u32 level = 0; level < scale; ++level) {
      const u32 percent = bench::hash(3 + level, k) % 100;
      row = 2 * row + (percent >= 76);
      column = 2 * column + ((percent >= 57 && percent < 76) || percent >= 95);
    }
    return key(scrambled(row), scrambled(column));
  }
};

thrust::device_vector<double> integers(u32 stream, size_t count) {
  thrust::device_vector<double> values(count);
  thrust::tabulate(values.begin(), values.end(), [=] __device__(u32 k) { return bench::value(stream, k); });
  return values;
}

struct Matrix {
  thrust::device_vector<int> starts;
  thrust::device_vector<int> columns;
  thrust::device_vector<double> values;
};

template <class Place>
Matrix assemble(int order, size_t triplets, Place place) {
  thrust::device_vector<u64> keys(triplets);
  thrust::tabulate(keys.begin(), keys.end(), place);
  auto values = integers(1, triplets);
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());

  Matrix a;
  thrust::device_vector<u64> distinct(triplets);
  a.values.resize(triplets);
  const auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), values.begin(), distinct.begin(), a.values.begin());
  const size_t entries = ends.first - distinct.begin();
  a.values.resize(entries);
  a.columns.resize(entries);
  thrust::transform(distinct.begin(), ends.first, a.columns.begin(), [] __device__(u64 k) { return int(u32(k)); });
  thrust::device_vector<int> rows(entries);
  thrust::transform(distinct.begin(), ends.first, rows.begin(), [] __device__(u64 k) { return int(k >> 32); });
  a.starts.resize(order + 1);
  const thrust::counting_iterator<int> zero(0);
  thrust::lower_bound(rows.begin(), rows.end(), zero, zero + order + 1, a.starts.begin());
  return a;
}

thrust::host_vector<double> plain_product(const Matrix& a) {
  const thrust::host_vector<int> starts = a.starts;
  const thrust::host_vector<int> columns = a.columns;
  const thrust::host_vector<double> values = a.values;
  thrust::host_vector<double> y(starts.size() - 1, 0.0);
  for (size_t row = 0; row < y.size(); ++row)
    for (int k = starts[row]; k < starts[row + 1]; ++k) y[row] += values[k] * bench::value(2, columns[k]);
  return y;
}

// The analysis of the matrix is not timed, as Granum's is not.
void spmv(cusparseHandle_t handle, const char* name, Matrix a) {
  const int order = int(a.starts.size()) - 1;
  const auto expected = plain_product(a);
  auto x = integers(2, order);
  const double one = 1;
  const double zero = 0;
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  for (const auto algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    thrust::device_vector<double> y(order, bench::kPoison);
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t in;
    cusparseDnVecDescr_t out;
    CHECK(cusparseCreateCsr(&matrix, order, order, a.values.size(), a.starts.data().get(), a.columns.data().get(),
                            a.values.data().get(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                            CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&in, order, x.data().get(), CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&out, order, y.data().get(), CUDA_R_64F));
    const auto call = [&](auto routine, auto last) {
      return routine(handle, plain, &one, matrix, in, &zero, out, CUDA_R_64F, algorithm, last);
    };
    size_t bytes = 0;
    CHECK(call(cusparseSpMV_bufferSize, &bytes));
    thrust::device_vector<char> buffer(bytes);
    CHECK(call(cusparseSpMV_preprocess, buffer.data().get()));
    const double us = bench::median_us([&] {
      CHECK(call(cusparseSpMV, buffer.data().get()));
      CHECK(cudaDeviceSynchronize());
    });
    require(thrust::host_vector<double>(y) != expected, "the comparison with a plain loop");
    const char* impl = algorithm == CUSPARSE_SPMV_CSR_ALG1 ? "cusparse" : "cusparse-deterministic";
    std::printf(R"({"workload":"%s","impl":"%s","backend":"cuda:0","median_us":%.3f})" "\n", name, impl, us);
    std::fflush(stdout);
    CHECK(cusparseDestroyDnVec(out));
    CHECK(cusparseDestroyDnVec(in));
    CHECK(cusparseDestroySpMat(matrix));
  }
}

}  // namespace

int main() {
  cusparseHandle_t handle;
  CHECK(cusparseCreate(&handle));
  spmv(handle, "spmv_stencil", assemble(bench::cube(200), 7 * bench::cube(200), Stencil{200}));
  spmv(handle, "spmv_elements", assemble(bench::cube(97), 729 * bench::cube(48), Elements{48}));
  spmv(handle, "spmv_power_law", assemble(1 << 22, 16 << 22, PowerLaw{22}));
  CHECK(cusparseDestroy(handle));
}
