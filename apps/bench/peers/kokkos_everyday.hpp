// The six everyday kernels in Kokkos, line for line as in ../src/workloads/everyday.rs, and their
// serial references.
#pragma once

#include "kokkos_common.hpp"

namespace bench::everyday {

constexpr double kGrain = 1024;
constexpr double kRelaxation = 1.4142135623730951;

template <class V>
u64 rounded_checksum(const V& view) {
  parallel_for(
      view.span(), KOKKOS_LAMBDA(u32 p) { view.data()[p] = Kokkos::round(kGrain * view.data()[p]); });
  return checksum(view);
}

inline void conv2d(Suite& suite) {
  const int n = suite.size.image_edge;
  const auto image = input<View<float**>>(1, n + 4, n + 4), blurred = output<View<float**>>(n, n);
  const auto weights = uninitialized<View<float[5][5]>>();
  parallel_for(25, KOKKOS_LAMBDA(int tap) { weights(tap / 5, tap % 5) = value(2, tap) % 8; });
  const double us = time_fenced([&] {
    parallel_for(
        "conv2d", MDRange<2>({0, 0}, {n, n}), KOKKOS_LAMBDA(int i, int j) {
          float sum = 0;
          for (int a = 0; a < 5; ++a)
            for (int b = 0; b < 5; ++b) sum += weights(a, b) * image(i + a, j + b);
          blurred(i, j) = sum;
        });
  });
  const u64 expected = reference::checksum(i64(n) * n, [&](int p) {
    int sum = 0;
    for (int tap = 0; tap < 25; ++tap)
      sum += value(2, tap) % 8 * value(1, (p / n + tap / 5) * (n + 4) + p % n + tap % 5);
    return sum;
  });
  suite.report("kokkos", us, 4.0 * (image.size() + blurred.size()), checksum(blurred), expected);
}

// Pulls the populations of cell (i, j) with `old`, and passes the relaxed ones to `store`.
template <class Old, class Store>
KOKKOS_FORCEINLINE_FUNCTION void collide(int i, int j, int n, const Old& old, const Store& store) {
  constexpr double x[9] = {1, 1, 1, 0, 0, 0, -1, -1, -1}, y[9] = {1, 0, -1, 1, 0, -1, 1, 0, -1};
  constexpr double still = 4. / 9, side = 1. / 9, corner = 1. / 36;
  constexpr double weight[9] = {corner, side, corner, side, still, side, corner, side, corner};
  const int rows[3] = {i == 0 ? n - 1 : i - 1, i, i == n - 1 ? 0 : i + 1};
  const int columns[3] = {j == 0 ? n - 1 : j - 1, j, j == n - 1 ? 0 : j + 1};
  double f[9], density = 0, u = 0, v = 0;
  for (int d = 0; d < 9; ++d) {
    f[d] = old(rows[d / 3], columns[d % 3], d);
    density += f[d];
    u += x[d] * f[d];
    v += y[d] * f[d];
  }
  u /= density;
  v /= density;
  for (int d = 0; d < 9; ++d) {
    const double along = x[d] * u + y[d] * v;
    const double balance =
        weight[d] * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
    store(d, f[d] + kRelaxation * (balance - f[d]));
  }
}

inline void lbm(Suite& suite) {
  const int n = suite.size.lattice_edge;
  const auto old = input<View<double** [9]>>(1, n, n), next = output<View<double** [9]>>(n, n);
  const double us = time_fenced([&] {
    parallel_for(
        "lbm", MDRange<2>({0, 0}, {n, n}), KOKKOS_LAMBDA(int i, int j) {
          collide(i, j, n, old, [&](int d, double f) { next(i, j, d) = f; });
        });
  });
  u64 expected = 0;
  for (int cell = 0; cell < n * n; ++cell)
    collide(
        cell / n, cell % n, n, [=](int i, int j, int d) { return value(1, 9 * (i * n + j) + d); },
        [&](int d, double f) { expected += share(9 * cell + d, Kokkos::round(kGrain * f)); });
  suite.report("kokkos", us, 16.0 * old.size(), rounded_checksum(next), expected);
}

inline void solve4(Suite& suite) {
  const int n = suite.size.systems;
  const auto matrices = input<View<double* [4][4]>>(1, n);
  const auto sides = output<View<double* [4]>>(n), solutions = output<View<double* [4]>>(n);
  parallel_for(
      n, KOKKOS_LAMBDA(int s) {
        for (int r = 0; r < 4; ++r) {
          matrices(s, r, r) += 4096;
          sides(s, r) = 0;
          for (int c = 0; c < 4; ++c) sides(s, r) += matrices(s, r, c) * value(2, 4 * s + c);
        }
      });
  const double us = time_fenced([&] {
    parallel_for(
        "solve4", n, KOKKOS_LAMBDA(int s) {
          double a[4][4], x[4];
          for (int r = 0; r < 4; ++r) {
            for (int c = 0; c < 4; ++c) a[r][c] = matrices(s, r, c);
            x[r] = sides(s, r);
          }
          for (int p = 0; p < 4; ++p)
            for (int r = p + 1; r < 4; ++r) {
              const double factor = a[r][p] / a[p][p];
              for (int c = p + 1; c < 4; ++c) a[r][c] -= factor * a[p][c];
              x[r] -= factor * x[p];
            }
          for (int r = 3; r >= 0; --r) {
            for (int c = r + 1; c < 4; ++c) x[r] -= a[r][c] * x[c];
            x[r] /= a[r][r];
            solutions(s, r) = x[r];
          }
        });
  });
  const u64 expected = reference::checksum(4 * n, [](i64 p) { return kGrain * value(2, p); });
  suite.report("kokkos", us, 192.0 * n, rounded_checksum(solutions), expected);
}

inline void gather(Suite& suite) {
  const int n = suite.size.gathered;
  const auto from = input<View<double*>>(1, n), to = output<View<double*>>(n);
  const auto index = uninitialized<View<u32*>>(n);
  parallel_for(n, KOKKOS_LAMBDA(int i) { index(i) = hash(2, i) % n; });
  const double us = time_fenced(
      [&] { parallel_for("gather", n, KOKKOS_LAMBDA(int i) { to(i) = from(index(i)); }); });
  const u64 expected = reference::checksum(n, [&](i64 p) { return value(1, hash(2, p) % n); });
  suite.report("kokkos", us, 20.0 * n, checksum(to), expected);
}

inline void column_sum(Suite& suite) {
  const int rows = suite.size.table[0], columns = suite.size.table[1];
  const auto a = input<View<double**, Kokkos::LayoutRight>>(1, rows, columns);
  const auto sums = output<View<double*>>(columns);
  const double us = time_fenced([&] {
    parallel_for(
        "column_sum", columns, KOKKOS_LAMBDA(int j) {
          double sum = 0;
          for (int i = 0; i < rows; ++i) sum += a(i, j);
          sums(j) = sum;
        });
  });
  const u64 expected = reference::checksum(columns, [&](int j) {
    i64 sum = 0;
    for (int i = 0; i < rows; ++i) sum += value(1, i * columns + j);
    return sum;
  });
  suite.report("kokkos", us, 8.0 * (a.size() + columns), checksum(sums), expected);
}

inline void matmul(Suite& suite) {
  constexpr int kTile = 32;
  using Matrix = View<double**, Kokkos::LayoutRight>;
  using Tile = View<double[kTile][kTile], Kokkos::LayoutRight, Space::scratch_memory_space,
                    Kokkos::MemoryUnmanaged>;
  const int n = suite.size.matrix_edge, tiles = (n + kTile - 1) / kTile;
  const auto a = input<Matrix>(1, n, n), b = input<Matrix>(2, n, n), product = output<Matrix>(n, n);
  const auto teams = Teams(tiles * tiles, Kokkos::AUTO, kOnGpu ? kTile : 1)
                         .set_scratch_size(0, Kokkos::PerTeam(3 * Tile::shmem_size()));
  const auto multiply = KOKKOS_LAMBDA(const Team& team) {
    const int top = team.league_rank() / tiles * kTile, left = team.league_rank() % tiles * kTile;
    const Tile of_a(team.team_scratch(0)), of_b(team.team_scratch(0)), sums(team.team_scratch(0));
    const auto each_cell = [&](const auto& work) {
      parallel_for(Kokkos::TeamThreadRange(team, kTile), [&](int r) {
        parallel_for(Kokkos::ThreadVectorRange(team, kTile), [&](int c) { work(r, c); });
      });
      team.team_barrier();
    };
    each_cell([&](int r, int c) { sums(r, c) = 0; });
    for (int step = 0; step < n; step += kTile) {
      each_cell([&](int r, int c) {
        of_a(r, c) = top + r < n && step + c < n ? a(top + r, step + c) : 0;
        of_b(r, c) = step + r < n && left + c < n ? b(step + r, left + c) : 0;
      });
      each_cell([&](int r, int c) {
        double sum = 0;
        for (int k = 0; k < kTile; ++k) sum += of_a(r, k) * of_b(k, c);
        sums(r, c) += sum;
      });
    }
    each_cell([&](int r, int c) {
      if (top + r < n && left + c < n) product(top + r, left + c) = sums(r, c);
    });
  };
  const double us = time_fenced([&] { parallel_for("matmul", teams, multiply); });
  std::vector<int> rows(n * n), columns(n * n);
  for (int p = 0; p < n * n; ++p) {
    rows[p] = value(1, p);
    columns[p] = value(2, p % n * n + p / n);
  }
  const u64 expected = reference::checksum(n * n, [&](int p) {
    i64 sum = 0;
    for (int k = 0; k < n; ++k) sum += rows[p / n * n + k] * columns[p % n * n + k];
    return sum;
  });
  suite.report("kokkos", us, 0, checksum(product), expected);
}

}  // namespace bench::everyday
