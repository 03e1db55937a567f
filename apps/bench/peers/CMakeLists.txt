# The peers, against a Kokkos that is already installed. See ../README.md.
cmake_minimum_required(VERSION 3.24)
project(granum_peers CXX)

find_package(Kokkos 4.6 REQUIRED)
add_executable(kokkos_bench kokkos_bench.cpp)
target_link_libraries(kokkos_bench Kokkos::kokkos)

add_executable(kokkos_untuned kokkos_untuned.cpp)
target_link_libraries(kokkos_untuned Kokkos::kokkos)

add_executable(kokkos_untuned_fast_math kokkos_untuned.cpp)
target_compile_options(kokkos_untuned_fast_math PRIVATE -ffast-math)
target_link_libraries(kokkos_untuned_fast_math Kokkos::kokkos)

find_package(ArborX 2 QUIET)
if(ArborX_FOUND)
  add_executable(numerics_neighbours numerics_neighbours.cpp)
  target_link_libraries(numerics_neighbours ArborX::ArborX)
endif()
