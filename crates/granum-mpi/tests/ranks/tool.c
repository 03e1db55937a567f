// A Kokkos tool that joins its counts over all ranks when it ends, as space-time-stack does.

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

static int kernels;

void kokkosp_begin_parallel_reduce(const char* name, uint32_t device, uint64_t* number) { ++kernels; }

void kokkosp_finalize_library(void) {
  MPI_Allreduce(MPI_IN_PLACE, &kernels, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("\nthe tool saw %d reductions\n", kernels);
}
