// cuFFT by itself, on the cases of granum-numerics-bench's fft.rs.
//
//   nvcc -O3 -std=c++17 -arch=native numerics_fft.cu -lcufft -o numerics_fft
#include <cufft.h>

#include <complex>
#include <limits>

#include "bench_common.hpp"

namespace {

using bench::i64;
using Lengths = std::vector<int>;

// A batch has as many transforms as fit in this many points.
constexpr i64 kPoints = 1 << 24;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", what);
  std::exit(1);
}

// Part 0 of an element is the real one.
BENCH_FN float noise(int part, i64 index) { return bench::unit(1 + part, index) - 0.5f; }

template <class T>
__global__ void fill(T* signal, i64 points, int parts) {
  const i64 i = blockIdx.x * i64(blockDim.x) + threadIdx.x;
  for (int part = 0; part < parts && i < points; ++part) signal[parts * i + part] = noise(part, i);
}

cufftResult run(cufftHandle plan, cufftType type, void* signal, void* spectrum) {
  const auto narrow = static_cast<cufftComplex*>(spectrum);
  const auto wide = static_cast<cufftDoubleComplex*>(spectrum);
  switch (type) {
    case CUFFT_C2C: return cufftExecC2C(plan, static_cast<cufftComplex*>(signal), narrow, CUFFT_FORWARD);
    case CUFFT_Z2Z: return cufftExecZ2Z(plan, static_cast<cufftDoubleComplex*>(signal), wide, CUFFT_FORWARD);
    case CUFFT_R2C: return cufftExecR2C(plan, static_cast<float*>(signal), narrow);
    default: return cufftExecD2Z(plan, static_cast<double*>(signal), wide);
  }
}

// The element of the first transform whose frequency is a quarter turn along the last axis, or the nearest below.
std::complex<double> definition(i64 points, int length, int parts) {
  std::vector<std::complex<double>> roots;
  const int period = length % 4 == 0 ? 4 : length;
  for (i64 j = 0; j < period; ++j) roots.push_back(std::polar(1.0, -2 * M_PI * (j * (length / 4) % length) / length));
  std::complex<double> sum;
  for (i64 i = 0; i < points; ++i)
    sum += std::complex<double>(noise(0, i), parts == 2 ? noise(1, i) : 0) * roots[i % period];
  return sum;
}

template <class T>
void time_case(std::string name, cufftType type, Lengths lengths, i64 all_points = kPoints) {
  const int parts = type == CUFFT_C2C || type == CUFFT_Z2Z ? 2 : 1;
  i64 points = 1;
  for (int length : lengths) {
    name += (points == 1 ? "_" : "x") + std::to_string(length);
    points *= length;
  }
  const i64 batch = std::max<i64>(all_points / points, 1);

  T* signal;
  std::complex<T>* spectrum;
  require(cudaMalloc(&signal, parts * kPoints * sizeof(T)) == cudaSuccess, "cudaMalloc");
  require(cudaMalloc(&spectrum, kPoints * sizeof *spectrum) == cudaSuccess, "cudaMalloc");
  fill<<<kPoints / 256, 256>>>(signal, batch * points, parts);
  cufftHandle plan;
  const auto planned = cufftPlanMany(&plan, lengths.size(), lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type, batch);
  require(planned == CUFFT_SUCCESS, "cufftPlanMany");
  const double us = bench::median_us([&] {
    require(run(plan, type, signal, spectrum) == CUFFT_SUCCESS && cudaDeviceSynchronize() == cudaSuccess, "cufftExec");
  });

  std::complex<T> found;
  cudaMemcpy(&found, spectrum + lengths.back() / 4, sizeof found, cudaMemcpyDeviceToHost);
  const double error = std::abs(std::complex<double>(found) - definition(points, lengths.back(), parts));
  require(error <= 50 * std::numeric_limits<T>::epsilon() * std::sqrt(points), "the result is wrong");
  std::printf(R"({"workload":"%s","impl":"cufft","backend":"cuda:0","median_us":%.3f})" "\n", name.c_str(), us);
  std::fflush(stdout);
  cufftDestroy(plan);
  cudaFree(signal);
  cudaFree(spectrum);
}

}  // namespace

int main() {
  const std::vector<Lengths> complex_shapes{
      {64},         {1024},       {4096},          {1 << 14}, {1 << 20}, {1 << 24},
      {1024, 1024}, {4096, 4096}, {256, 256, 256}, {1000},    {1009}};
  const std::vector<Lengths> small_shapes{{4096}, {1 << 16}, {256, 256}, {64, 64, 64}};
  const std::vector<Lengths> real_shapes{{1024}, {1 << 20}, {256, 256, 256}};
  for (const Lengths& lengths : complex_shapes) time_case<float>("fft_f32", CUFFT_C2C, lengths);
  for (const Lengths& lengths : complex_shapes) time_case<double>("fft_f64", CUFFT_Z2Z, lengths);
  for (const Lengths& lengths : small_shapes) time_case<double>("fft_one", CUFFT_Z2Z, lengths, 1);
  for (const Lengths& lengths : real_shapes) time_case<float>("rfft_f32", CUFFT_R2C, lengths);
  for (const Lengths& lengths : real_shapes) time_case<double>("rfft_f64", CUFFT_D2Z, lengths);
}
