# cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(smoothing LANGUAGES CXX)

option(USE_FORTRAN "Build the program in Fortran too" ON)
option(USE_CUDA "Keep the field of the program in C++ on a GPU" OFF)
set(CARGO_TARGET_DIR "${CMAKE_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
set(CARGO_PROFILE release CACHE STRING "`release` or `dev`")

# Cargo knows what is out of date, so it runs in every build.
find_program(CARGO cargo REQUIRED)
string(REGEX REPLACE "^dev$" debug folder "${CARGO_PROFILE}")
set(library "${CARGO_TARGET_DIR}/${folder}/${CMAKE_SHARED_LIBRARY_PREFIX}smoothing${CMAKE_SHARED_LIBRARY_SUFFIX}")
add_custom_target(cargo_build
    COMMAND "${CARGO}" build --profile "${CARGO_PROFILE}" --target-dir "${CARGO_TARGET_DIR}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    BYPRODUCTS "${library}"
    VERBATIM)
add_library(smoothing SHARED IMPORTED)
set_target_properties(smoothing PROPERTIES IMPORTED_LOCATION "${library}" IMPORTED_NO_SONAME ON)
if(WIN32)
    set_target_properties(smoothing PROPERTIES IMPORTED_IMPLIB "${library}.lib")
endif()
add_dependencies(smoothing cargo_build)

enable_testing()

add_executable(from_cpp main.cpp)
target_compile_features(from_cpp PRIVATE cxx_std_17)
target_link_libraries(from_cpp PRIVATE smoothing)
if(USE_CUDA)
    find_package(CUDAToolkit REQUIRED)
    target_compile_definitions(from_cpp PRIVATE USE_CUDA)
    target_link_libraries(from_cpp PRIVATE CUDA::cudart)
endif()
add_test(NAME from_cpp COMMAND from_cpp)

if(USE_FORTRAN)
    enable_language(Fortran)
    add_executable(from_fortran smoothing.f90 main.f90)
    target_link_libraries(from_fortran PRIVATE smoothing)
    add_test(NAME from_fortran COMMAND from_fortran)
endif()
