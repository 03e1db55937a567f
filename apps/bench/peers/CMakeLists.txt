# The peers, against a Kokkos that is already installed. See ../README.md.
cmake_minimum_required(VERSION 3.24)
project(granum_peers CXX)

find_package(Kokkos 4.6 REQUIRED)
add_executable(kokkos_bench kokkos_bench.cpp)
target_link_libraries(kokkos_bench Kokkos::kokkos)
