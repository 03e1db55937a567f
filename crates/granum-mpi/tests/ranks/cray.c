// Loaded in front of an MPI, this answers for GPUs as Cray MPICH does, and tells the buffers of long messages.

#include <mpi.h>
#include <stdio.h>

int MPIX_GPU_query_support(int kind, int* is_supported) {
  *is_supported = 1;
  return MPI_SUCCESS;
}

static void tell(const void* buffer, int count) {
  if (count >= 1000) printf("\nMPI gets %p\n", buffer);
  fflush(stdout);
}

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  tell(buffer, count);
  return PMPI_Isend(buffer, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  tell(buffer, count);
  return PMPI_Irecv(buffer, count, type, from, tag, comm, request);
}
