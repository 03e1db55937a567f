// The short names and the untimed helpers of the Kokkos programs.
#pragma once

#include <Kokkos_Core.hpp>

#include "bench_common.hpp"

namespace bench {

using Kokkos::parallel_for;
using Kokkos::parallel_reduce;
using Kokkos::View;

using Space = Kokkos::DefaultExecutionSpace;
using Teams = Kokkos::TeamPolicy<>;
using Team = Teams::member_type;
template <int Rank>
using MDRange = Kokkos::MDRangePolicy<Kokkos::Rank<Rank>>;
template <class Data>
using Scratch = View<Data, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;

constexpr bool kOnGpu = !Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible;

// The element at a row-major position, whatever the layout of the view.
template <class V>
KOKKOS_FUNCTION typename V::reference_type element(const V& view, u32 position) {
  u32 index[6] = {};
  for (int axis = int(V::rank) - 1; axis >= 0; --axis) {
    index[axis] = position % u32(view.extent(axis));
    position /= u32(view.extent(axis));
  }
  return view.access(index[0], index[1], index[2], index[3], index[4], index[5]);
}

// Views are first touched in parallel so that host pages land near their users.
template <class V, class... Extents>
V uninitialized(Extents... extents) {
  return V(Kokkos::view_alloc("bench", Kokkos::WithoutInitializing), extents...);
}

template <class V>
void fill_values(const V& view, u32 stream) {
  parallel_for(view.size(), KOKKOS_LAMBDA(u32 p) { element(view, p) = value(stream, p); });
}

template <class V, class... Extents>
V input(u32 stream, Extents... extents) {
  const V view = uninitialized<V>(extents...);
  fill_values(view, stream);
  return view;
}

template <class V, class... Extents>
V output(Extents... extents) {
  const V view = uninitialized<V>(extents...);
  Kokkos::deep_copy(view, kPoison);
  return view;
}

template <class T>
View<T*> upload(const std::vector<T>& host) {
  const auto view = output<View<T*>>(host.size());
  Kokkos::deep_copy(view, View<const T*, Kokkos::HostSpace>(host.data(), host.size()));
  return view;
}

template <class V>
u64 checksum(const V& view) {
  u64 total = 0;
  parallel_reduce(
      view.size(), KOKKOS_LAMBDA(u32 p, u64 & sum) { sum += share(p, i64(element(view, p))); },
      total);
  return total;
}

template <class Run>
double time_fenced(Run run) {
  Kokkos::fence();
  return median_us([&] {
    run();
    Kokkos::fence();
  });
}

}  // namespace bench
