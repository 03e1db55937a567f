// Smooths one component of a field into the other, in padded rows. With USE_CUDA the field is on a GPU, and the kernel runs
// between two copies on this program's stream.

#include "smoothing.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef USE_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

constexpr size_t ROWS = 50;
constexpr size_t COLUMNS = 30;
constexpr ptrdiff_t COMPONENTS = 2;
constexpr ptrdiff_t PITCH = 64;

char message[512];

void require(bool holds, const char *what) {
    if (!holds) {
        std::fprintf(stderr, "failed: %s. %s\n", what, message);
        std::exit(EXIT_FAILURE);
    }
}

size_t at(size_t i, size_t j, size_t component) { return i * PITCH + j * COMPONENTS + component; }

// `field` is in the memory of the device.
void smooth_and_misuse(const char *device, void *stream, double *field) {
    SmoothingQueue *queue;
    require(smoothing_open(&queue, device, stream, message, sizeof message) == 0, "opening the device");
    const SmoothingMatrix from{field + at(0, 0, 0), {ROWS, COLUMNS}, {PITCH, COMPONENTS}};
    const SmoothingMatrix to{field + at(0, 0, 1), {ROWS, COLUMNS}, {PITCH, COMPONENTS}};
    require(smoothing_apply(queue, &to, &from, message, sizeof message) == 0, "smoothing");

    require(smoothing_apply(queue, &to, &to, message, sizeof message) == SMOOTHING_INVALID_INPUT, "refusing an overlap");
    std::printf("in place: %s\n", message);
    // It has no rows, so no index writes anything.
    const SmoothingMatrix too_small{from.start, {0, COLUMNS}, {PITCH, COMPONENTS}};
    require(smoothing_apply(queue, &to, &too_small, message, sizeof message) == SMOOTHING_FAULT, "finding a bad index");
    std::printf("from too small a matrix: %s\n", message);
    smoothing_close(queue);
}

} // namespace

int main() {
    std::vector<double> field(ROWS * PITCH);
    for (size_t k = 0; k < field.size(); k++) {
        field[k] = static_cast<double>(k * k % 101);
    }
    std::vector<double> expected = field;
    for (size_t i = 1; i + 1 < ROWS; i++) {
        for (size_t j = 1; j + 1 < COLUMNS; j++) {
            const double sum = field[at(i - 1, j, 0)] + field[at(i + 1, j, 0)] + field[at(i, j - 1, 0)] + field[at(i, j + 1, 0)];
            expected[at(i, j, 1)] = 0.25 * sum;
        }
    }

#ifdef USE_CUDA
    const size_t bytes = field.size() * sizeof(double);
    cudaStream_t stream;
    void *memory;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess, "making a stream");
    require(cudaMalloc(&memory, bytes) == cudaSuccess, "allocating");
    require(cudaMemcpyAsync(memory, field.data(), bytes, cudaMemcpyHostToDevice, stream) == cudaSuccess, "uploading");
    smooth_and_misuse("cuda:0", stream, static_cast<double *>(memory));
    require(cudaMemcpyAsync(field.data(), memory, bytes, cudaMemcpyDeviceToHost, stream) == cudaSuccess, "downloading");
    require(cudaStreamSynchronize(stream) == cudaSuccess, "waiting");
    cudaFree(memory);
    cudaStreamDestroy(stream);
#else
    smooth_and_misuse("cpu", nullptr, field.data());
#endif

    require(field == expected, "giving the values of the loop in C++, and leaving the rest alone");
    std::puts("C++: the field is right");
}
