
// Outside CUDA, `fmin` and `fmax` may return a signalling NaN where Rust ignores it.
#ifndef FMIN
#define FMIN(a, b) (a < b || b != b ? a : b)
#define FMAX(a, b) (a > b || b != b ? a : b)
#endif
#define EXTREMES(T, real, bits) \
  INLINE T least_##T(T a, T b) { return a == b ? real(bits(a) | bits(b)) : FMIN(a, b); } \
  INLINE T greatest_##T(T a, T b) { return a == b ? real(bits(a) & bits(b)) : FMAX(a, b); }
EXTREMES(f32, as_float, as_uint)
#ifdef HAS_F64
EXTREMES(f64, as_double, as_ulong)
#endif

// NVIDIA's compiler merges the loads of two branches into one through a chosen pointer. If either array is only read,
// it then takes that load to be of constant memory, and moves it past stores to the other. A value that passes through
// an empty instruction which names its array is merged with no other array's.
#ifdef PTX
#define UNMERGED(value, T, constraint, array) { T kept = value; asm("/* " #array " */" : constraint(kept)); value = kept; }
#else
#define UNMERGED(value, T, constraint, array)
#endif

// The same value, of which NVIDIA's compiler knows nothing. It miscounts the trips of a loop that compares related integers.
#ifdef PTX
INLINE u32 hidden32(u32 x) { asm("" : "+r"(x)); return x; }
INLINE u64 hidden64(u64 x) { asm("" : "+l"(x)); return x; }
#else
#define hidden32(x) (x)
#define hidden64(x) (x)
#endif

// ptxas takes a loop with a volatile load for a wait on other threads, and lets a warp fall apart in it. A plain load
// behind a fence is as fresh, because the fence empties the processor's cache. The sleep gives the rest of the warp a turn,
// in which one of its threads may have the fault.
#ifdef PTX_WARPS
INLINE u32 poll(GLOBAL u32* flag) {
  u32 value;
  asm volatile("nanosleep.u32 32; fence.acq_rel.gpu; ld.u32 %0, [%1];" : "=r"(value) : "l"(flag));
  return value;
}
#else
#define poll(flag) *(volatile GLOBAL u32*)(flag)
#endif

// Bytes and halves are exchanged within their word. All memory is padded to whole words.
#define EXCHANGE(SPACE, T) INLINE T exchange_##SPACE##_##T(SPACE T* at, T expected, T value) { \
  u32 skip = (size_t)at & 3, shift = 8 * skip, mask = (u32)(T)~0u << shift; \
  SPACE u32* word = (SPACE u32*)((SPACE char*)at - skip); \
  for (u32 seen = *(volatile SPACE u32*)word;;) { \
    if ((T)(seen >> shift) != expected) return seen >> shift; \
    u32 found = atomic_cmpxchg(word, seen, (seen & ~mask) | (u32)value << shift); \
    if (found == seen) return expected; \
    seen = found; \
  } \
}
EXCHANGE(GLOBAL, u8) EXCHANGE(GLOBAL, u16) EXCHANGE(LOCAL, u8) EXCHANGE(LOCAL, u16)

// A run is a row of active lanes with one key. Its first lane gets the join of their values, and the others `neutral`.
#ifdef ACTIVE_LANES
#define COMBINE(name, op) template <u32 warp, class Key, class T> INLINE T combine_##name(Key key, T value, T neutral) { \
  Lanes active = ACTIVE_LANES(); \
  u32 lane = THREAD % WARP_LANES(warp); \
  bool follows = (FROM_BELOW(active, key) == key) & (active << 1 >> lane & 1); \
  Lanes followers = BALLOT(active, follows); \
  if (followers == 0) return value; \
  u32 rest = LOWEST_LANE(~(followers >> lane >> 1)); \
  for (u32 distance = 1; distance < WARP_LANES(warp); distance *= 2) { \
    T other = FROM_ABOVE(active, value, distance); \
    if (distance <= rest) value = value op other; \
  } \
  return follows ? neutral : value; \
}
COMBINE(Add, +) COMBINE(And, &) COMBINE(Or, |) COMBINE(Xor, ^)
#define COMBINED(name, key, value, neutral) combine_##name<WARP>(key, value, neutral)
#endif
