// The workloads of ../WORKLOADS.md, written with Kokkos (OpenMP or CUDA backend).
//
//   kokkos_bench [--size small|large] [WORKLOAD...]

#include <Kokkos_NestedSort.hpp>
#include <Kokkos_Sort.hpp>
#include <Kokkos_UnorderedMap.hpp>

#include "kokkos_common.hpp"
#include "kokkos_everyday.hpp"

namespace {

using namespace bench;

// ---------------------------------------------------------------- flat ranges

void copy(Suite& suite) {
  const int n = suite.size.vector;
  const auto from = input<View<double*>>(1, n), to = output<View<double*>>(n);
  const double us = time_fenced([&] { Kokkos::deep_copy(Space(), to, from); });
  suite.report("kokkos", us, 16.0 * n, checksum(to), reference::copy(n));
}

void triad(Suite& suite) {
  const int n = suite.size.vector;
  const auto a = output<View<double*>>(n);
  const auto b = input<View<double*>>(1, n), c = input<View<double*>>(2, n);
  const double us = time_fenced([&] {
    parallel_for("triad", n, KOKKOS_LAMBDA(int i) { a(i) = b(i) + kTriadScale * c(i); });
  });
  suite.report("kokkos", us, 24.0 * n, checksum(a), reference::triad(n));
}

void dot(Suite& suite) {
  const int n = suite.size.vector;
  const auto a = input<View<double*>>(1, n), b = input<View<double*>>(2, n);
  double result = 0;
  const double us = median_us([&] {
    parallel_reduce("dot", n, KOKKOS_LAMBDA(int i, double& sum) { sum += a(i) * b(i); }, result);
  });
  suite.report("kokkos", us, 16.0 * n, u64(result), reference::dot(n));
}

void scan(Suite& suite) {
  const int n = suite.size.vector;
  const auto in = input<View<i64*>>(1, n), out = output<View<i64*>>(n);
  const double us = time_fenced([&] {
    Kokkos::parallel_scan(
        "scan", n, KOKKOS_LAMBDA(int i, i64& running, bool is_final) {
          const i64 item = in(i);
          if (is_final) out(i) = running;
          running += item;
        });
  });
  suite.report("kokkos", us, 16.0 * n, checksum(out), reference::scan(n));
}

template <bool UseRsqrt>
void nbody_with(Suite& suite, const char* impl) {
  const int n = suite.size.bodies;
  const View<float*> x("x", n), y("y", n), z("z", n), mass("mass", n);
  parallel_for(
      n, KOKKOS_LAMBDA(int i) {
        x(i) = unit(1, i);
        y(i) = unit(2, i);
        z(i) = unit(3, i);
        mass(i) = 0.5f + unit(4, i);
      });
  const auto acceleration = output<View<float* [3], Kokkos::LayoutLeft>>(n);

  const auto attract = KOKKOS_LAMBDA(int i) {
    const float xi = x(i), yi = y(i), zi = z(i);
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
      const float dx = x(j) - xi, dy = y(j) - yi, dz = z(j) - zi;
      const float r2 = kSoftening + dx * dx + dy * dy + dz * dz;
      const float inverse = UseRsqrt ? Kokkos::rsqrt(r2) : 1.0f / Kokkos::sqrt(r2);
      const float scale = mass(j) * inverse * inverse * inverse;
      ax += scale * dx;
      ay += scale * dy;
      az += scale * dz;
    }
    acceleration(i, 0) = ax;
    acceleration(i, 1) = ay;
    acceleration(i, 2) = az;
  };
  const double us = time_fenced([&] { parallel_for("nbody", n, attract); });
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), acceleration);
  suite.report_nbody(impl, us, host.data());
}

void nbody(Suite& suite) {
  nbody_with<false>(suite, "kokkos");
  if (kOnGpu) nbody_with<true>(suite, "kokkos_rsqrt");  // on the host, rsqrt is 1 / sqrt
}

void soa_fill(Suite& suite) {
  const int n = suite.size.soa_rows;
  const auto x = output<View<double*>>(n), y = output<View<double*>>(n),
             z = output<View<double*>>(n);
  const auto id = output<View<int*>>(n);
  const auto matrix = output<View<double* [3][6], Kokkos::LayoutLeft>>(n);
  const auto scalar = output<View<double*>>(1);
  const double us = time_fenced([&] {
    parallel_for(
        "soa_fill", n, KOKKOS_LAMBDA(int i) {
          if (i == 0) scalar(0) = 1;
          x(i) = kSoaX;
          y(i) = 0;
          z(i) = 0;
          id(i) = i;
          for (int r = 0; r < 3; ++r)
            for (int c = 0; c < 6; ++c) matrix(i, r, c) = (r + 1) * (c + 1) * double(i);
        });
  });
  const u64 sum =
      checksum(x) + checksum(y) + checksum(z) + checksum(id) + checksum(matrix) + checksum(scalar);
  suite.report("kokkos", us, 172.0 * n, sum, reference::soa_fill(n));
}

void sort(Suite& suite) {
  const int n = suite.size.sort_keys;
  const auto keys = uninitialized<View<u32*>>(n);
  const auto shuffle = [&] {
    parallel_for(n, KOKKOS_LAMBDA(int i) { keys(i) = hash(1, i); });
    Kokkos::fence();
  };
  const double us = median_us(shuffle, [&] { Kokkos::sort(keys); });  // this overload fences
  suite.report("kokkos", us, 8.0 * n, checksum(keys), reference::sort(n));
}

// ---------------------------------------------------------------- irregular data

void map(Suite& suite) {
  const int n = suite.size.sort_keys / 2;
  Kokkos::UnorderedMap<u32, u32> table(n);
  u64 refused = 0, found = 0;
  const auto clear = [&] {
    table.clear();
    Kokkos::fence();
  };
  const auto insert = KOKKOS_LAMBDA(int i, u64& count) {
    const u32 key = map_key(1, i, n);
    count += table.insert(key, key + 1).failed();
  };
  const auto find = KOKKOS_LAMBDA(int i, u64& sum) {
    if (const u32 slot = table.find(map_key(2, i, n)); table.valid_at(slot))
      sum += table.value_at(slot);
  };
  const double us = median_us(clear, [&] {
    parallel_reduce(n, insert, refused);
    parallel_reduce(n, find, found);
  });
  suite.report("kokkos", us, 0, found + refused, reference::map(n));
}

void sort_rows(Suite& suite) {
  const int rows = suite.size.sort_keys / kMeanRow;
  const std::vector<int> host_starts = row_starts(rows);
  const auto starts = upload(host_starts);
  const auto keys = uninitialized<View<u32*>>(host_starts.back());
  const auto shuffle = [&] {
    parallel_for(keys.size(), KOKKOS_LAMBDA(int i) { keys(i) = hash(1, i); });
    Kokkos::fence();
  };
  const auto sort_row = KOKKOS_LAMBDA(const Team& team) {
    const int row = team.league_rank();
    Kokkos::Experimental::sort_team(
        team, Kokkos::subview(keys, Kokkos::make_pair(starts(row), starts(row + 1))));
  };
  const double us = median_us(shuffle, [&] {
    parallel_for(Teams(rows, kOnGpu ? kWarp : 1), sort_row);
    Kokkos::fence();
  });
  suite.report("kokkos", us, 8.0 * keys.size(), checksum(keys), reference::sort_rows(host_starts));
}

// ---------------------------------------------------------------- multidimensional ranges

void stencil3d(Suite& suite) {
  const int n = suite.size.stencil_edge;
  const auto in = input<View<double***>>(1, n, n, n), out = output<View<double***>>(n, n, n);
  const u64 expected = reference::stencil3d(n);
  const auto laplace = KOKKOS_LAMBDA(int i, int j, int k) {
    out(i, j, k) = in(i - 1, j, k) + in(i + 1, j, k) + in(i, j - 1, k) + in(i, j + 1, k) +
                   in(i, j, k - 1) + in(i, j, k + 1) - 6.0 * in(i, j, k);
  };
  const auto measure = [&](const char* impl, const MDRange<3>& interior) {
    Kokkos::deep_copy(out, kPoison);
    const double us = time_fenced([&] { parallel_for("stencil3d", interior, laplace); });
    suite.report(impl, us, 8.0 * (cube(n) + cube(n - 2)), checksum(out), expected);
  };
  const MDRange<3>::point_type lower{1, 1, 1}, upper{n - 1, n - 1, n - 1};
  using Tile = MDRange<3>::tile_type;
  measure("kokkos", MDRange<3>(lower, upper));
  measure("kokkos_tiled", MDRange<3>(lower, upper, kOnGpu ? Tile{64, 2, 2} : Tile{16, 16, n}));
}

void mdrange6(Suite& suite) {
  using Array = View<double******>;
  const auto& e = suite.size.rank6;
  const auto a = output<Array>(e[0], e[1], e[2], e[3], e[4], e[5]);
  const auto b = input<Array>(1, e[0], e[1], e[2], e[3], e[4], e[5]);
  const auto c = input<Array>(2, e[0], e[1], e[2], e[3], e[4], e[5]);
  const MDRange<6> all({0, 0, 0, 0, 0, 0}, {e[0], e[1], e[2], e[3], e[4], e[5]});
  const double us = time_fenced([&] {
    parallel_for(
        "mdrange6", all, KOKKOS_LAMBDA(int i, int j, int k, int l, int m, int n) {
          a(i, j, k, l, m, n) = b(i, j, k, l, m, n) + c(i, j, k, l, m, n);
        });
  });
  suite.report("kokkos", us, 24.0 * product(e), checksum(a), reference::add(product(e)));
}

void mdreduce(Suite& suite) {
  const auto& e = suite.size.rank4;
  const auto a = input<View<double****>>(1, e[0], e[1], e[2], e[3]);
  const MDRange<4> all({0, 0, 0, 0}, {e[0], e[1], e[2], e[3]});
  double result = 0;
  const double us = median_us([&] {
    parallel_reduce(
        "mdreduce", all,
        KOKKOS_LAMBDA(int i, int j, int k, int l, double& sum) { sum += a(i, j, k, l); }, result);
  });
  suite.report("kokkos", us, 8.0 * product(e), u64(result), reference::sum(product(e)));
}

void transpose(Suite& suite) {
  const auto& e = suite.size.transpose;
  const auto from = input<View<double**, Kokkos::LayoutRight>>(1, e[0], e[1]);
  const auto to = output<View<double**, Kokkos::LayoutLeft>>(e[0], e[1]);
  const double us = time_fenced([&] { Kokkos::deep_copy(Space(), to, from); });
  suite.report("kokkos", us, 16.0 * product(e), checksum(to), reference::copy(product(e)));
}

// ---------------------------------------------------------------- teams

using Histogram = View<int**, Kokkos::LayoutRight>;

// A team stages one chunk in scratch memory. Each thread owns rows of the
// team's histogram and tests every pair against every bin of those rows.
void count_pairs_by_search(View<const int*> data, Histogram histogram, int chunks) {
  const auto kernel = KOKKOS_LAMBDA(const Team& team) {
    const Scratch<int**> counts(team.team_scratch(0), kSymbols, kSymbols);
    const Scratch<int*> staged(team.team_scratch(0), kChunk + 1);
    const int base = team.league_rank() * kChunk;
    const int my_row = team.team_rank(), row_step = team.team_size();

    parallel_for(Kokkos::TeamThreadRange(team, kChunk + 1),
                 [&](int p) { staged(p) = data(base + p); });
    for (int first = my_row; first < kSymbols; first += row_step)
      for (int second = 0; second < kSymbols; ++second) counts(first, second) = 0;
    team.team_barrier();

    for (int p = 0; p < kChunk; ++p)
      for (int first = my_row; first < kSymbols; first += row_step)
        for (int second = 0; second < kSymbols; ++second)
          if (staged(p) == first && staged(p + 1) == second) ++counts(first, second);

    for (int first = my_row; first < kSymbols; first += row_step)
      for (int second = 0; second < kSymbols; ++second)
        Kokkos::atomic_add(&histogram(first, second), counts(first, second));
    team.team_barrier();
  };
  const auto scratch = Kokkos::PerTeam(Scratch<int**>::shmem_size(kSymbols, kSymbols) +
                                       Scratch<int*>::shmem_size(kChunk + 1));
  const int allowed =
      Teams(chunks, 1).set_scratch_size(0, scratch).team_size_max(kernel, Kokkos::ParallelForTag());
  parallel_for("pairs_by_search",
               Teams(chunks, std::min(kSymbols, allowed)).set_scratch_size(0, scratch), kernel);
}

// A team counts `span` pairs with atomics in scratch memory, then adds its
// histogram to the global one.
void count_pairs_by_atomics(View<const int*> data, Histogram histogram, int pairs, int span) {
  const auto scratch = Kokkos::PerTeam(Scratch<int*>::shmem_size(kBins));
  const auto teams = Teams((pairs + span - 1) / span, Kokkos::AUTO).set_scratch_size(0, scratch);
  parallel_for(
      "pairs_by_atomics", teams, KOKKOS_LAMBDA(const Team& team) {
        const Scratch<int*> counts(team.team_scratch(0), kBins);
        const int begin = team.league_rank() * span, end = Kokkos::min(begin + span, pairs);

        parallel_for(Kokkos::TeamThreadRange(team, kBins), [&](int bin) { counts(bin) = 0; });
        team.team_barrier();
        parallel_for(Kokkos::TeamThreadRange(team, begin, end),
                     [&](int p) { Kokkos::atomic_inc(&counts(data(p) * kSymbols + data(p + 1))); });
        team.team_barrier();
        parallel_for(Kokkos::TeamThreadRange(team, kBins), [&](int bin) {
          Kokkos::atomic_add(&histogram(bin / kSymbols, bin % kSymbols), counts(bin));
        });
      });
}

void pair_histogram(Suite& suite) {
  const int chunks = suite.size.histogram_chunks, pairs = chunks * kChunk;
  const auto data = uninitialized<View<int*>>(pairs + 1);
  parallel_for(pairs + 1, KOKKOS_LAMBDA(int i) { data(i) = symbol(i); });
  const Histogram histogram("histogram", kSymbols, kSymbols);
  const u64 expected = reference::pair_histogram(pairs);

  const auto measure = [&](const char* impl, auto count) {
    const double us = time_fenced([&] {
      Kokkos::deep_copy(Space(), histogram, 0);
      count();
    });
    suite.report(impl, us, 4.0 * (pairs + 1), checksum(histogram), expected);
  };
  measure("kokkos_as_written", [&] { count_pairs_by_search(data, histogram, chunks); });
  measure("kokkos_tuned", [&] { count_pairs_by_atomics(data, histogram, pairs, kChunk); });
  measure("kokkos_tuned_coarse",
          [&] { count_pairs_by_atomics(data, histogram, pairs, 32 * kChunk); });
}

// On a GPU: 256 threads per team, `lanes` of them to a row. On the host:
// Kokkos's choice of team size, 64 rows to a team.
struct RowTeams {
  RowTeams(int rows, int lanes)
      : rows_per_team(kOnGpu ? 256 / lanes : 64),
        league((rows + rows_per_team - 1) / rows_per_team),
        policy(kOnGpu ? Teams(league, rows_per_team, lanes) : Teams(league, Kokkos::AUTO)) {}

  int rows_per_team, league;
  Teams policy;
};

void team_gemv(Suite& suite) {
  const int rows = suite.size.gemv[0], columns = suite.size.gemv[1];
  const auto a = input<View<double**, Kokkos::LayoutRight>>(1, rows, columns);
  const auto x = input<View<double*>>(2, columns), y = output<View<double*>>(rows);
  const RowTeams teams(rows, 32);
  const int span = teams.rows_per_team;

  const double us = time_fenced([&] {
    parallel_for(
        "team_gemv", teams.policy, KOKKOS_LAMBDA(const Team& team) {
          const int begin = team.league_rank() * span, end = Kokkos::min(begin + span, rows);
          parallel_for(Kokkos::TeamThreadRange(team, begin, end), [&](int r) {
            double total = 0;
            parallel_reduce(
                Kokkos::ThreadVectorRange(team, columns),
                [&](int c, double& sum) { sum += a(r, c) * x(c); }, total);
            Kokkos::single(Kokkos::PerThread(team), [&] { y(r) = total; });
          });
        });
  });
  suite.report("kokkos", us, 8.0 * (a.size() + rows + columns), checksum(y),
               reference::gemv(rows, columns));
}

void spmv(Suite& suite) {
  const Csr matrix = grid_matrix(suite.size.spmv_edge);
  const int rows = matrix.rows();
  const auto row_start = upload(matrix.row_start), column = upload(matrix.column);
  const auto entry = upload(matrix.entry);
  const auto x = input<View<double*>>(2, rows), y = output<View<double*>>(rows);
  const RowTeams teams(rows, 8);
  const int span = teams.rows_per_team;

  const double us = time_fenced([&] {
    parallel_for(
        "spmv", teams.policy, KOKKOS_LAMBDA(const Team& team) {
          const int begin = team.league_rank() * span, end = Kokkos::min(begin + span, rows);
          parallel_for(Kokkos::TeamThreadRange(team, begin, end), [&](int r) {
            double total = 0;
            parallel_reduce(
                Kokkos::ThreadVectorRange(team, row_start(r), row_start(r + 1)),
                [&](int p, double& sum) { sum += entry(p) * x(column(p)); }, total);
            Kokkos::single(Kokkos::PerThread(team), [&] { y(r) = total; });
          });
        });
  });
  suite.report("kokkos", us, matrix.spmv_bytes(), checksum(y), reference::spmv(matrix));
}

// ---------------------------------------------------------------- latencies

void launch_empty_kernel() { parallel_for("empty", 1, KOKKOS_LAMBDA(int){}); }

void launch_fenced(Suite& suite) {
  suite.report("kokkos", time_fenced(launch_empty_kernel), 0, 0, 0);
}

void launch_batch(Suite& suite) {
  const double us = time_fenced([] {
    for (int i = 0; i < kLaunchBatch; ++i) launch_empty_kernel();
  });
  suite.report("kokkos", us / kLaunchBatch, 0, 0, 0);
}

void small_reduce(Suite& suite) {
  const auto a = input<View<double*>>(1, kSmallReduce);
  double result = 0;
  const double us = median_us([&] {
    parallel_reduce(
        "small_reduce", kSmallReduce, KOKKOS_LAMBDA(int i, double& sum) { sum += a(i); }, result);
  });
  suite.report("kokkos", us, 0, u64(result), reference::sum(kSmallReduce));
}

void alloc(Suite& suite) {
  const double us = median_us([] { const View<double*> zeroed("zeroed", kAllocElements); });
  output<View<double*>>(kAllocElements);  // leave dirty memory for the next allocation to reuse
  suite.report("kokkos", us, 0, checksum(View<double*>("zeroed", kAllocElements)), 0);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  Suite suite(kOnGpu ? "cuda" : "openmp", argc, argv);
  return suite.run({{"copy", copy},
                    {"triad", triad},
                    {"dot", dot},
                    {"scan", scan},
                    {"stencil3d", stencil3d},
                    {"mdrange6", mdrange6},
                    {"mdreduce", mdreduce},
                    {"transpose", transpose},
                    {"pair_histogram", pair_histogram},
                    {"team_gemv", team_gemv},
                    {"spmv", spmv},
                    {"nbody", nbody},
                    {"soa_fill", soa_fill},
                    {"sort", sort},
                    {"map", map},
                    {"sort_rows", sort_rows},
                    {"conv2d", everyday::conv2d},
                    {"lbm", everyday::lbm},
                    {"solve4", everyday::solve4},
                    {"gather", everyday::gather},
                    {"column_sum", everyday::column_sum},
                    {"matmul", everyday::matmul},
                    {"launch_fenced", launch_fenced},
                    {"launch_batch", launch_batch},
                    {"small_reduce", small_reduce},
                    {"alloc", alloc}});
}
