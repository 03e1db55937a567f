// The neighbour searches of granum-numerics-bench, by ArborX 2 on Kokkos's default device.
#include <ArborX.hpp>
#include <Kokkos_Core.hpp>
#include <detail/ArborX_NeighborList.hpp>

#include "bench_common.hpp"

namespace {

using Space = Kokkos::DefaultExecutionSpace;
using Point = ArborX::Point<3, float>;
using Points = Kokkos::View<Point*, Space::memory_space>;
using Integers = Kokkos::View<int*, Space::memory_space>;
namespace extra = ArborX::Experimental;

constexpr int kPoints = 1000000;
constexpr int kNearest = 10;
constexpr int kClusters = 64;

struct Cloud {
  const char* name;
  bool is_clustered;
  float radius;
};

// The second million points of a cloud are the queries.
Points scatter(const Cloud& cloud, int first) {
  Points points("points", kPoints);
  const auto host = Kokkos::create_mirror_view(points);
  for (int i = 0; i < kPoints; ++i) {
    const bench::u32 cluster = bench::hash(10, first + i) % kClusters;
    for (int axis = 0; axis < 3; ++axis) {
      const double uniform = bench::unit(1 + axis, first + i);
      const double spread = (uniform + bench::unit(4 + axis, first + i) - 1) / (16 << cluster % 3);
      host(i)[axis] = float(cloud.is_clustered ? bench::unit(7 + axis, cluster) + spread : uniform);
    }
  }
  Kokkos::deep_copy(points, host);
  return points;
}

struct WriteIndex {
  template <class Query, class Value, class Output>
  KOKKOS_FUNCTION void operator()(const Query&, const Value& value, const Output& output) const {
    output(int(value.index));
  }
};

struct Count {
  Integers counts;

  template <class Query, class Value>
  KOKKOS_FUNCTION void operator()(const Query& query, const Value&) const {
    ++counts(ArborX::getData(query));
  }
};

template <class Work>
void report(const char* search, const Cloud& cloud, const char* impl, Work work) {
  size_t found = 0;
  const double us = bench::median_us([&] {
    found = work();
    Kokkos::fence();
  });
  std::printf(R"({"workload":"%s_%s","impl":"%s","backend":"%s","median_us":%.3f,"found":%zu})"
              "\n",
              search, cloud.name, impl, Space::name(), us, found);
  std::fflush(stdout);
}

void run(const Cloud& cloud) {
  const Space space;
  const Points points = scatter(cloud, 0);
  const Points queries = scatter(cloud, kPoints);
  const auto build = [&] { return ArborX::BoundingVolumeHierarchy(space, extra::attach_indices(points)); };
  report("tree_build", cloud, "arborx", [&] { return build().size(); });

  const auto tree = build();
  const auto spheres = extra::make_intersects(queries, cloud.radius);
  Integers offsets("offsets", 0);
  Integers indices("indices", 0);
  // With a buffer that is long enough for every row, ArborX walks the tree once instead of twice.
  for (const int buffer : {0, cloud.is_clustered ? 512 : 80}) {
    report("tree_radius", cloud, buffer == 0 ? "arborx" : "arborx_buffer", [&] {
      tree.query(space, spheres, WriteIndex{}, indices, offsets, extra::TraversalPolicy().setBufferSize(buffer));
      return indices.size();
    });
  }

  const Integers counts("counts", kPoints);
  report("tree_count", cloud, "arborx", [&] {
    Kokkos::deep_copy(space, counts, 0);
    tree.query(space, extra::attach_indices<int>(spheres), Count{counts});
    return counts.size();
  });
  report("tree_nearest", cloud, "arborx", [&] {
    tree.query(space, extra::make_nearest(queries, kNearest), WriteIndex{}, indices, offsets);
    return indices.size();
  });
  report("verlet_full", cloud, "arborx", [&] {
    extra::findFullNeighborList(space, points, cloud.radius, offsets, indices);
    return indices.size();
  });
  report("verlet_half", cloud, "arborx", [&] {
    extra::findHalfNeighborList(space, points, cloud.radius, offsets, indices);
    return indices.size();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  run({"uniform", false, 0.02f});
  run({"clustered", true, 0.0025f});
}
