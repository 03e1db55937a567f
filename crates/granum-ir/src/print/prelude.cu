typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
#define INLINE static __device__ __forceinline__
extern __shared__ __align__(16) char chip[];

// The mask of this thread's group of W, without the threads that the block does not have.
template <u32 W> INLINE u32 group() {
  u32 mask = ~0u >> (32 - W) << (threadIdx.x & 31 & ~(W - 1));
  return THREADS % W && threadIdx.x / 32 == THREADS / 32 ? mask & ((1u << THREADS % 32) - 1) : mask;
}

INLINE u32 bits(float x) { return __float_as_uint(x); }
INLINE u64 bits(double x) { return __double_as_longlong(x); }
INLINE float real(u32 x) { return __uint_as_float(x); }
INLINE double real(u64 x) { return __longlong_as_double(x); }
template <class T> INLINE T least(T a, T b) { return a == b ? real(bits(a) | bits(b)) : fmin(a, b); }
template <class T> INLINE T greatest(T a, T b) { return a == b ? real(bits(a) & bits(b)) : fmax(a, b); }

template <class T> INLINE T exchange(T* at, T expected, T value) { return atomicCAS(at, expected, value); }
// Bytes and halves are exchanged within their word. All memory is padded to whole words.
template <class T> INLINE T exchange_part(T* at, T expected, T value) {
  u32 skip = (u64)at & 3, shift = 8 * skip, mask = (u32)(T)~0u << shift;
  u32* word = (u32*)((char*)at - skip);
  for (u32 seen = *(volatile u32*)word;;) {
    if ((T)(seen >> shift) != expected) return seen >> shift;
    u32 found = atomicCAS(word, seen, (seen & ~mask) | (u32)value << shift);
    if (found == seen) return expected;
    seen = found;
  }
}
INLINE u8 exchange(u8* at, u8 expected, u8 value) { return exchange_part(at, expected, value); }
INLINE u16 exchange(u16* at, u16 expected, u16 value) { return exchange_part(at, expected, value); }
