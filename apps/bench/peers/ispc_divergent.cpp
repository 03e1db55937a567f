// Runs the kernels of divergent.ispc on OpenMP's threads. See ../README.md.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "divergent.h"  // ISPC writes it.

namespace {

// ---- Input data, timing and checksums, as in src/bin/granum-natural/harness.rs

struct Outcome {
  double median_us, first_us, checksum;
};

uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ull;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ull;
  return x ^ (x >> 32);
}

double noise(uint64_t stream, uint64_t i) { return double(mix(((stream + 1) << 40) + i) >> 11) / 9007199254740992.0; }

// Times `work` on all of `pieces`, which threads take as they become free, because their costs differ.
template <class Work, class T>
Outcome measure(int pieces, Work work, const std::vector<T>& output) {
  auto sample = [&] {
    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for schedule(dynamic)
    for (int piece = 0; piece < pieces; ++piece) work(piece);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  };
  const double first_us = sample();
  double checksum = 0;
  for (size_t i = 0; i < output.size(); ++i) checksum += std::abs(double(output[i])) * double(1 + i % 13);
  for (double spent = 0; spent < 5e4;) spent += sample();
  std::vector<double> times;
  for (double spent = 0; spent < 3e5 || times.size() < 5; spent += times.back()) times.push_back(sample());
  std::sort(times.begin(), times.end());
  return {times[times.size() / 2], first_us, checksum};
}

// ---- The workloads

Outcome mandelbrot(bool small) {
  const int height = small ? 50 : 2000;
  const int width = small ? 75 : 3000;
  std::vector<int32_t> counts(height * width);
  auto work = [&](int row) { ispc::mandelbrot_row(row, width, 3.0f / width, 256, &counts[row * width]); };
  return measure(height, work, counts);
}

Outcome rays(bool small) {
  const int edge = small ? 45 : 1500;
  std::vector<ispc::Sphere> spheres;
  for (int s = 0; s < 32; ++s) {
    auto between = [s](double low, double high, int stream) { return float(low + (high - low) * noise(stream, s)); };
    const ispc::Vector centre = {between(-4, 4, 0), between(-4, 4, 1), between(6, 12, 2)};
    spheres.push_back({centre, between(0.5, 1.3, 3), between(0.4, 0.95, 4)});
  }
  std::vector<float> image(edge * edge);
  auto work = [&](int row) {
    ispc::rays_row(row, edge, 1.0f / edge, spheres.data(), spheres.size(), &image[row * edge]);
  };
  return measure(edge, work, image);
}

Outcome riemann(bool small) {
  constexpr int piece_length = 2048;
  const int n = small ? 3001 : 2'000'000;
  std::vector<double> left(n), right(n), separation(n), middle(n);
  for (int i = 0; i < n; ++i) {
    left[i] = 0.01 + 2.0 * noise(0, i);
    right[i] = 0.01 + 2.0 * noise(1, i);
    separation[i] = 30.0 * noise(2, i) - 15.0;
  }
  auto work = [&](int piece) {
    const int begin = piece * piece_length;
    const int end = std::min(begin + piece_length, n);
    ispc::riemann_range(begin, end, left.data(), right.data(), separation.data(), middle.data());
  };
  return measure((n + piece_length - 1) / piece_length, work, middle);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::pair<std::string, Outcome (*)(bool)>> all = {
      {"mandelbrot", mandelbrot}, {"rays", rays}, {"riemann", riemann}};
  std::string size = "large";
  std::vector<std::string> names;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string value = i + 1 < argc ? argv[i + 1] : "";
    if (argument == "--size" && (value == "small" || value == "large")) {
      size = value;
      ++i;
    } else if (std::any_of(all.begin(), all.end(), [&](const auto& known) { return known.first == argument; })) {
      names.push_back(argument);
    } else {
      std::fprintf(stderr, "usage: %s [--size small|large] [mandelbrot|rays|riemann]...\n", argv[0]);
      return 2;
    }
  }
  for (const auto& [name, workload] : all) {
    if (!names.empty() && std::find(names.begin(), names.end(), name) == names.end()) continue;
    const Outcome outcome = workload(size == "small");
    std::printf(R"({"workload":"%s","impl":"ispc","backend":"openmp","size":"%s",)", name.c_str(), size.c_str());
    std::printf(R"("median_us":%.2f,"first_us":%.0f,"checksum":%.17g})" "\n", outcome.median_us, outcome.first_us,
                outcome.checksum);
    std::fflush(stdout);
  }
}
