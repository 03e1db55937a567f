
// The correctly rounded reciprocal and root of a number that is far from the ends of the type. These are the steps
// that ptxas takes, without its branch for other numbers.
#ifdef PTX
INLINE f32 moderate_recip(f32 x) {
  f32 estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
  return fma(fma(-x, estimate, 1.0f), estimate, estimate);
}
INLINE f32 moderate_sqrt(f32 x) {
  f32 estimate;
  // The sum changes only zero, whose estimate would be infinite.
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x + 0x1p-126f));
  f32 root = x * estimate;
  return fma(fma(-root, root, x), 0.5f * estimate, root);
}
#else
#define moderate_recip(x) (1.0f / (x))
#define moderate_sqrt sqrt
#endif

// An `f64` in the code takes two instructions each time that it is used, and one in constant memory at most one.
#ifdef __CUDACC_RTC__
template <u64 BITS> __constant__ u64 banked = BITS;
#endif
