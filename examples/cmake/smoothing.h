/* The functions of src/lib.rs.
 *
 * Those that can fail give 0 or a code, and write a message of at most `capacity` bytes that ends with a zero. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SMOOTHING_INVALID_INPUT = 1, SMOOTHING_UNAVAILABLE = 2, SMOOTHING_FAULT = 4 };

typedef struct SmoothingQueue SmoothingQueue;

/* Element (i, j) is start[i * strides[0] + j * strides[1]], in the memory of the queue's device. */
typedef struct {
    double *start;
    size_t shape[2];
    ptrdiff_t strides[2];
} SmoothingMatrix;

/* `device` is a name such as "cpu" or "cuda:0". `stream` is one of that device which outlasts the queue, or null. */
int smoothing_open(SmoothingQueue **queue, const char *device, void *stream, char *message, size_t capacity);

/* Sets each inner element of `to` to the mean of its four neighbours in `from`. On a GPU the kernel is queued on the stream,
 * and both matrices must last until it has run. */
int smoothing_apply(const SmoothingQueue *queue, const SmoothingMatrix *to, const SmoothingMatrix *from, char *message,
                    size_t capacity);

void smoothing_close(SmoothingQueue *queue);

#ifdef __cplusplus
}
#endif
