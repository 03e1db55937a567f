
#define HAS_F64
#define FMIN fmin
#define FMAX fmax
// Both C++ and ptxas delete a loop that has no effect, even if it never ends. This ticks a profiler's counter, which is
// an effect that costs one instruction and no memory access.
#define KEEP_LOOP() asm volatile("pmevent 15;")

// The mask of this thread's group, without the threads that the block does not have.
INLINE u32 group(u32 width, u32 threads) {
  u32 mask = ~0u >> (32 - width) << (THREAD & 31 & ~(width - 1));
  return threads % width && THREAD / 32 == threads / 32 ? mask & ((1u << threads % 32) - 1) : mask;
}
#define GROUP_BARRIER(width) __syncwarp(group(width, THREADS))
#define GROUP_VOTE(width, condition) __any_sync(group(width, THREADS), condition)
#define SHUFFLE(width, value, from) __shfl_sync(group(width, THREADS), value, from, width)
