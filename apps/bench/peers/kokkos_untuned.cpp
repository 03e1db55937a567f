// The kernels of `granum-natural untuned`, for Kokkos. See ../README.md.
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

using Kokkos::LayoutRight;
using Kokkos::parallel_for;
using Kokkos::parallel_reduce;
using Kokkos::View;
template <int N>
using Box = Kokkos::MDRangePolicy<Kokkos::Rank<N>>;

// ---- Sizes, input data, timing and checksums, as in src/bin/granum-natural/harness.rs

static bool small_size = false;

static int pick(int small, int large) {
  volatile int size = small_size ? small : large;  // Hidden from the optimiser, as a size from an input file is.
  return size;
}

struct Outcome {
  double median_us, first_us, checksum;
};

KOKKOS_INLINE_FUNCTION uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ull;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93ull;
  return x ^ (x >> 32);
}

KOKKOS_INLINE_FUNCTION double noise(uint64_t stream, uint64_t i) {
  return double(mix(((stream + 1) << 40) + i) >> 11) / 9007199254740992.0;
}

struct Weigher {
  double sum = 0;
  size_t position = 0;
  void add(double value) { sum += std::abs(value) * double(1 + position++ % 13); }
};

template <class V>
double digest(const V& view) {
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  Weigher weigher;
  for (size_t i = 0; i < host.extent(0); ++i)
    for (size_t j = 0; j < host.extent(1); ++j)
      for (size_t k = 0; k < host.extent(2); ++k)
        for (size_t l = 0; l < host.extent(3); ++l)
          for (size_t m = 0; m < host.extent(4); ++m) weigher.add(host.access(i, j, k, l, m));
  return weigher.sum;
}

template <class T>
View<T*> upload(const std::string& label, const std::vector<T>& data) {
  View<T*> view(label, data.size());
  Kokkos::deep_copy(view, View<const T*, Kokkos::HostSpace>(data.data(), data.size()));
  return view;
}

template <class Step, class Checksum>
Outcome measure(Step step, Checksum checksum) {
  auto sample = [&] {
    auto start = std::chrono::steady_clock::now();
    step();
    Kokkos::fence();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  };
  Kokkos::fence();
  double first_us = sample(), sum = checksum();
  for (double spent = 0; spent < 5e4;) spent += sample();
  std::vector<double> times;
  for (double spent = 0; spent < 3e5 || times.size() < 5; spent += times.back()) times.push_back(sample());
  std::sort(times.begin(), times.end());
  return {times[times.size() / 2], first_us, sum};
}

// Times one launch.
template <class Policy, class Kernel, class Output>
Outcome measure_kernel(const char* label, Policy policy, Kernel kernel, Output output) {
  return measure([&] { parallel_for(label, policy, kernel); }, [&] { return digest(output); });
}

// ---- lj

Outcome lj() {
  constexpr int max_neighbours = 112;
  const int side = pick(12, 80), n = side * side * side;
  View<double* [3]> x("x", n), f("f", n);
  View<int*> count("count", n);
  View<int**> neighbours("neighbours", n, max_neighbours);
  parallel_for("x", n, KOKKOS_LAMBDA(int i) {
    const int site[3] = {i / (side * side), i / side % side, i % side};
    for (int d = 0; d < 3; ++d) x(i, d) = 1.06 * site[d] + 0.2 * noise(d, i);
  });
  parallel_for("list", n, KOKKOS_LAMBDA(int i) {
    const int a = i / (side * side), b = i / side % side, c = i % side;
    int found = 0;
    for (int u = Kokkos::max(a - 2, 0); u < Kokkos::min(a + 3, side); ++u)
      for (int v = Kokkos::max(b - 2, 0); v < Kokkos::min(b + 3, side); ++v)
        for (int w = Kokkos::max(c - 2, 0); w < Kokkos::min(c + 3, side); ++w) {
          const int j = (u * side + v) * side + w;
          const double dx = x(i, 0) - x(j, 0), dy = x(i, 1) - x(j, 1), dz = x(i, 2) - x(j, 2);
          if (j != i && dx * dx + dy * dy + dz * dz < 2.8 * 2.8 && found < max_neighbours) neighbours(i, found++) = j;
        }
    count(i) = found;
  });
  const double cutoff2 = 2.5 * 2.5;
  return measure_kernel("lj", n, KOKKOS_LAMBDA(int i) {
    const double xi = x(i, 0), yi = x(i, 1), zi = x(i, 2);
    double fx = 0, fy = 0, fz = 0;
    for (int k = 0; k < count(i); ++k) {
      const int j = neighbours(i, k);
      const double dx = xi - x(j, 0), dy = yi - x(j, 1), dz = zi - x(j, 2);
      const double r2 = dx * dx + dy * dy + dz * dz;
      if (r2 < cutoff2) {
        const double inv2 = 1.0 / r2, inv6 = inv2 * inv2 * inv2;
        const double scale = 48.0 * inv6 * (inv6 - 0.5) * inv2;
        fx += scale * dx;
        fy += scale * dy;
        fz += scale * dz;
      }
    }
    f(i, 0) = fx;
    f(i, 1) = fy;
    f(i, 2) = fz;
  }, f);
}

// ---- hllc

constexpr double gas_gamma = 1.4;

KOKKOS_INLINE_FUNCTION double minmod(double a, double b) {
  if (a * b <= 0.0) return 0.0;
  return Kokkos::abs(a) < Kokkos::abs(b) ? a : b;
}

KOKKOS_INLINE_FUNCTION void side_flux(const double w[5], int axis, double s, double contact, bool star, double flux[5]) {
  const double rho = w[0], un = w[1 + axis], p = w[4];
  const double energy = p / (gas_gamma - 1.0) + 0.5 * rho * (w[1] * w[1] + w[2] * w[2] + w[3] * w[3]);
  const double u[5] = {rho, rho * w[1], rho * w[2], rho * w[3], energy};
  for (int v = 0; v < 4; ++v) flux[v] = u[v] * un;
  flux[4] = (energy + p) * un;
  flux[1 + axis] += p;
  if (star) {
    const double density = rho * (s - un) / (s - contact);
    const double specific = energy / rho + (contact - un) * (contact + p / (rho * (s - un)));
    double behind[5] = {density, density * w[1], density * w[2], density * w[3], density * specific};
    behind[1 + axis] = density * contact;
    for (int v = 0; v < 5; ++v) flux[v] += s * (behind[v] - u[v]);
  }
}

KOKKOS_INLINE_FUNCTION void riemann(const double l[5], const double r[5], int axis, double flux[5]) {
  const double ul = l[1 + axis], ur = r[1 + axis];
  const double cl = Kokkos::sqrt(gas_gamma * l[4] / l[0]), cr = Kokkos::sqrt(gas_gamma * r[4] / r[0]);
  const double sl = Kokkos::min(ul - cl, ur - cr), sr = Kokkos::max(ul + cl, ur + cr);
  const double ml = l[0] * (sl - ul), mr = r[0] * (sr - ur);
  const double contact = (r[4] - l[4] + ml * ul - mr * ur) / (ml - mr);
  if (contact >= 0.0)
    side_flux(l, axis, sl, contact, sl < 0.0, flux);
  else
    side_flux(r, axis, sr, contact, sr > 0.0, flux);
}

Outcome hllc() {
  const int n = pick(16, 132);
  View<double*** [5]> w("w", n, n, n);
  View<double*** [3][5]> flux("flux", n, n, n);
  parallel_for("w", Box<3>({0, 0, 0}, {n, n, n}), KOKKOS_LAMBDA(int i, int j, int k) {
    for (int v = 0; v < 5; ++v) {
      const double value = Kokkos::sin(0.11 * i + 0.07 * j + 0.09 * k + v) + 0.05 * noise(v, (i * n + j) * n + k);
      w(i, j, k, v) = v == 0 || v == 4 ? 1.0 + 0.4 * value : 1.4 * value;
    }
  });
  return measure_kernel("hllc", Box<3>({2, 2, 2}, {n - 2, n - 2, n - 2}), KOKKOS_LAMBDA(int i, int j, int k) {
    for (int axis = 0; axis < 3; ++axis) {
      const int di = axis == 0, dj = axis == 1, dk = axis == 2;
      double l[5], r[5], f[5];
      for (int v = 0; v < 5; ++v) {
        const double a = w(i - 2 * di, j - 2 * dj, k - 2 * dk, v), b = w(i - di, j - dj, k - dk, v);
        const double c = w(i, j, k, v), d = w(i + di, j + dj, k + dk, v);
        l[v] = b + 0.5 * minmod(b - a, c - b);
        r[v] = c - 0.5 * minmod(c - b, d - c);
      }
      riemann(l, r, axis, f);
      for (int v = 0; v < 5; ++v) flux(i, j, k, axis, v) = f[v];
    }
  }, flux);
}

// ---- wave

Outcome wave() {
  const int n = pick(32, 328);
  View<float***> old("old", n, n, n), now("now", n, n, n), speed("speed", n, n, n), next("next", n, n, n);
  parallel_for("fields", Box<3>({0, 0, 0}, {n, n, n}), KOKKOS_LAMBDA(int i, int j, int k) {
    const int at = (i * n + j) * n + k;
    old(i, j, k) = noise(0, at);
    now(i, j, k) = noise(1, at);
    speed(i, j, k) = noise(2, at);
  });
  const Kokkos::Array<float, 5> c = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
  return measure_kernel("wave", Box<3>({4, 4, 4}, {n - 4, n - 4, n - 4}), KOKKOS_LAMBDA(int i, int j, int k) {
    float laplacian = 3.f * c[0] * now(i, j, k);
    for (int r = 1; r <= 4; ++r)
      laplacian += c[r] * (now(i - r, j, k) + now(i + r, j, k) + now(i, j - r, k) + now(i, j + r, k) +
                           now(i, j, k - r) + now(i, j, k + r));
    next(i, j, k) = 2.f * now(i, j, k) - old(i, j, k) + speed(i, j, k) * laplacian;
  }, next);
}

// ---- fem

KOKKOS_INLINE_FUNCTION int corner(int a, int d) { return (a >> d) & 1; }
KOKKOS_INLINE_FUNCTION double sign(int a, int d) { return 2.0 * corner(a, d) - 1.0; }

Outcome fem() {
  const int side = pick(8, 80), m = side + 1, elements = side * side * side;
  View<double* [3]> x("x", m * m * m);
  View<int* [8]> nodes("nodes", elements);
  View<double* [27]> matrix("matrix", m * m * m);
  parallel_for("x", m * m * m, KOKKOS_LAMBDA(int i) {
    const int site[3] = {i % m, i / m % m, i / (m * m)};
    for (int d = 0; d < 3; ++d) x(i, d) = site[d] + 0.3 * noise(d, i);
  });
  parallel_for("nodes", elements, KOKKOS_LAMBDA(int e) {
    for (int a = 0; a < 8; ++a) {
      const int i = e % side + corner(a, 0), j = e / side % side + corner(a, 1), k = e / (side * side) + corner(a, 2);
      nodes(e, a) = (k * m + j) * m + i;
    }
  });
  auto assemble = KOKKOS_LAMBDA(int e) {
    double xe[8][3], ke[8][8] = {};
    for (int a = 0; a < 8; ++a)
      for (int d = 0; d < 3; ++d) xe[a][d] = x(nodes(e, a), d);
    for (int point = 0; point < 8; ++point) {
      double dn[8][3], jac[3][3] = {}, cofactor[3][3], grad[8][3];
      for (int a = 0; a < 8; ++a) {
        double f[3];
        for (int d = 0; d < 3; ++d) f[d] = 1.0 + 0.5773502691896258 * sign(point, d) * sign(a, d);
        for (int d = 0; d < 3; ++d) {
          dn[a][d] = 0.125 * sign(a, d) * f[(d + 1) % 3] * f[(d + 2) % 3];
          for (int c = 0; c < 3; ++c) jac[d][c] += dn[a][d] * xe[a][c];
        }
      }
      for (int d = 0; d < 3; ++d)
        for (int c = 0; c < 3; ++c) {
          const int d1 = (d + 1) % 3, d2 = (d + 2) % 3, c1 = (c + 1) % 3, c2 = (c + 2) % 3;
          cofactor[d][c] = jac[d1][c1] * jac[d2][c2] - jac[d1][c2] * jac[d2][c1];
        }
      const double weight = 1.0 / (jac[0][0] * cofactor[0][0] + jac[0][1] * cofactor[0][1] + jac[0][2] * cofactor[0][2]);
      for (int a = 0; a < 8; ++a)
        for (int c = 0; c < 3; ++c)
          grad[a][c] = cofactor[0][c] * dn[a][0] + cofactor[1][c] * dn[a][1] + cofactor[2][c] * dn[a][2];
      for (int a = 0; a < 8; ++a)
        for (int b = 0; b < 8; ++b)
          ke[a][b] += weight * (grad[a][0] * grad[b][0] + grad[a][1] * grad[b][1] + grad[a][2] * grad[b][2]);
    }
    for (int a = 0; a < 8; ++a) {
      const int row = nodes(e, a);
      for (int b = 0; b < 8; ++b) {
        int slot = 0;
        for (int d = 0; d < 3; ++d) slot = 3 * slot + 1 + corner(b, d) - corner(a, d);
        Kokkos::atomic_add(&matrix(row, slot), ke[a][b]);
      }
    }
  };
  auto step = [&] {
    Kokkos::deep_copy(Kokkos::DefaultExecutionSpace(), matrix, 0.0);
    parallel_for("fem", elements, assemble);
  };
  return measure(step, [&] { return digest(matrix); });
}

// ---- cg

using Vector = View<double*>;

struct Matrix {
  View<int*> offsets, columns;
  Vector values;
};

Matrix stencil_matrix(int side) {
  std::vector<int> offsets{0}, columns;
  std::vector<double> values;
  for (int row = 0; row < side * side * side; ++row) {
    const int a = row / (side * side), b = row / side % side, c = row % side;
    for (int i = std::max(a - 1, 0); i < std::min(a + 2, side); ++i)
      for (int j = std::max(b - 1, 0); j < std::min(b + 2, side); ++j)
        for (int k = std::max(c - 1, 0); k < std::min(c + 2, side); ++k) {
          columns.push_back((i * side + j) * side + k);
          values.push_back(columns.back() == row ? 26.0 : -1.0);
        }
    offsets.push_back(columns.size());
  }
  return {upload("offsets", offsets), upload("columns", columns), upload("values", values)};
}

void spmv(const Matrix& a, const Vector& x, const Vector& y) {
  parallel_for("spmv", y.size(), KOKKOS_LAMBDA(int row) {
    double sum = 0;
    for (int p = a.offsets(row); p < a.offsets(row + 1); ++p) sum += a.values(p) * x(a.columns(p));
    y(row) = sum;
  });
}

double dot(const Vector& x, const Vector& y) {
  double total = 0;
  parallel_reduce("dot", x.size(), KOKKOS_LAMBDA(int i, double& sum) { sum += x(i) * y(i); }, total);
  return total;
}

void axpby(double a, const Vector& x, double b, const Vector& y) {
  parallel_for("axpby", x.size(), KOKKOS_LAMBDA(int i) { y(i) = a * x(i) + b * y(i); });
}

Outcome cg() {
  const int side = pick(14, 48), n = side * side * side;
  const Matrix a = stencil_matrix(side);
  Vector b("b", n), x("x", n), r("r", n), p("p", n), ap("ap", n);
  parallel_for("b", n, KOKKOS_LAMBDA(int i) { b(i) = noise(0, i); });
  auto solve = [&] {
    Kokkos::deep_copy(x, 0.0);
    Kokkos::deep_copy(r, b);
    Kokkos::deep_copy(p, b);
    double rr = dot(r, r);
    for (int iteration = 0; iteration < 100; ++iteration) {
      spmv(a, p, ap);
      const double alpha = rr / dot(p, ap), before = rr;
      axpby(alpha, p, 1.0, x);
      axpby(-alpha, ap, 1.0, r);
      rr = dot(r, r);
      axpby(1.0, r, rr / before, p);
    }
  };
  return measure(solve, [&] { return digest(x); });
}

// ---- su3

struct Su3 {
  Kokkos::complex<double> e[3][3];
};

KOKKOS_INLINE_FUNCTION Su3 multiply(const Su3& a, const Su3& b) {
  Su3 c{};
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j)
      for (int k = 0; k < 3; ++k) c.e[i][j] += a.e[i][k] * b.e[k][j];
  return c;
}

Outcome su3() {
  const int n = pick(1 << 10, 1 << 20);
  View<Su3*> a("a", n), b("b", n), c("c", n);
  parallel_for("links", n, KOKKOS_LAMBDA(int s) {
    for (int k = 0; k < 9; ++k) {
      a(s).e[k / 3][k % 3] = Kokkos::complex<double>(noise(0, 9 * s + k), noise(1, 9 * s + k));
      b(s).e[k / 3][k % 3] = Kokkos::complex<double>(noise(2, 9 * s + k), noise(3, 9 * s + k));
    }
  });
  auto product = KOKKOS_LAMBDA(int s) { c(s) = multiply(a(s), b(s)); };
  return measure([&] { parallel_for("su3", n, product); }, [&] {
    auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), c);
    Weigher weigher;
    for (int s = 0; s < n; ++s)
      for (const auto& row : host(s).e)
        for (const auto& z : row) weigher.add(z.real()), weigher.add(z.imag());
    return weigher.sum;
  });
}

// ---- flat

Outcome flat() {
  const int nx = pick(150, 5000), ny = pick(100, 4000);
  Vector u("u", nx * ny), next("next", nx * ny);
  parallel_for("u", nx * ny, KOKKOS_LAMBDA(int i) { u(i) = noise(0, i); });
  return measure_kernel("flat", nx * ny, KOKKOS_LAMBDA(int at) {
    const int y = at / nx, x = at % nx;
    const int west = (x + nx - 1) % nx, east = (x + 1) % nx;
    const int south = (y + ny - 1) % ny, north = (y + 1) % ny;
    const double around = u(y * nx + west) + u(y * nx + east) + u(south * nx + x) + u(north * nx + x);
    next(at) = u(at) + 0.2 * (around - 4.0 * u(at));
  }, next);
}

// ---- chain

void oscillate(int n, double dt, const Vector& mass, const Vector& force, const Vector& x, const Vector& v, const Vector& energy) {
  parallel_for("spring", n, KOKKOS_LAMBDA(int i) { force(i) = 1.0 - 4.0 * x(i); });
  parallel_for("drag", n, KOKKOS_LAMBDA(int i) { force(i) -= 0.01 * v(i); });
  parallel_for("accelerate", n, KOKKOS_LAMBDA(int i) { force(i) /= mass(i); });
  parallel_for("kick", n, KOKKOS_LAMBDA(int i) { v(i) += dt * force(i); });
  parallel_for("drift", n, KOKKOS_LAMBDA(int i) { x(i) += dt * v(i); });
  parallel_for("wall", n, KOKKOS_LAMBDA(int i) { x(i) = Kokkos::min(x(i), 1.4); });
  parallel_for("kinetic", n, KOKKOS_LAMBDA(int i) { energy(i) = 0.5 * mass(i) * v(i) * v(i); });
  parallel_for("potential", n, KOKKOS_LAMBDA(int i) { energy(i) += 2.0 * x(i) * x(i); });
}

Outcome chain() {
  const int n = pick(1 << 14, 1 << 22);
  Vector mass("mass", n), force("force", n), x("x", n), v("v", n), energy("energy", n);
  parallel_for("fields", n, KOKKOS_LAMBDA(int i) {
    mass(i) = 0.5 + noise(0, i);
    x(i) = 0.5 + noise(2, i);
    v(i) = 0.5 + noise(3, i);
  });
  return measure([&] { oscillate(n, 0.01, mass, force, x, v, energy); }, [&] { return digest(energy); });
}

// ---- The command line

int main(int argc, char** argv) {
  const std::vector<std::pair<std::string, Outcome (*)()>> all = {
      {"lj", lj},   {"hllc", hllc}, {"wave", wave}, {"fem", fem}, {"cg", cg}, {"su3", su3}, {"flat", flat}, {"chain", chain}};
  std::vector<std::string> names;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i], value = i + 1 < argc ? argv[i + 1] : "";
    if (argument == "--size" && (value == "small" || value == "large")) {
      small_size = value == "small";
      ++i;
    } else if (std::any_of(all.begin(), all.end(), [&](const auto& known) { return known.first == argument; })) {
      names.push_back(argument);
    } else {
      std::fprintf(stderr, "usage: %s [--size small|large] [WORKLOAD]...\n", argv[0]);
      return 2;
    }
  }
  Kokkos::ScopeGuard guard;
  const char* backend = std::string(Kokkos::DefaultExecutionSpace::name()) == "Cuda" ? "cuda" : "cpu";
  for (const auto& [name, workload] : all) {
    if (!names.empty() && std::find(names.begin(), names.end(), name) == names.end()) continue;
    const Outcome outcome = workload();
    std::printf(R"({"workload":"%s","impl":"kokkos","backend":"%s","median_us":%.2f,"checksum":%.15e,"first_us":%.0f})" "\n",
                name.c_str(), backend, outcome.median_us, outcome.checksum, outcome.first_us);
    std::fflush(stdout);
  }
}
