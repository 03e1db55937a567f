// The kernels of `granum-natural divergent`, for ISPC, with the same operations in the same order.
// Each exported function does one piece of the work; ispc_divergent.cpp shares the pieces among threads.

// ---- mandelbrot

static inline int escape_time(float re, float im, uniform int limit) {
  float x = re, y = im;
  int count = 0;
  for (; count < limit; ++count) {
    if (x * x + y * y > 4.0f) break;
    // A lane that has left the loop needs neither value again, so these assignments need no mask.
    unmasked {
      const float next_x = x * x - y * y + re;
      y = 2.0f * x * y + im;
      x = next_x;
    }
  }
  return count;
}

export void mandelbrot_row(uniform int row, uniform int width, uniform float pixel, uniform int limit,
                           uniform int counts[]) {
  foreach (column = 0 ... width) {
    counts[column] = escape_time((float)column * pixel - 2.0f, (uniform float)row * pixel - 1.0f, limit);
  }
}

// ---- rays

static const uniform int max_bounces = 8;
static const uniform float nearest = 1e-3f;
static const uniform float faintest = 0.1f;

struct Vector {
  float x, y, z;
};

struct Sphere {
  Vector centre;
  float radius, albedo;
};

static inline Vector vector(float x, float y, float z) {
  const Vector v = {x, y, z};
  return v;
}

static inline float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vector plus(Vector a, Vector b) { return vector(a.x + b.x, a.y + b.y, a.z + b.z); }
static inline Vector minus(Vector a, Vector b) { return vector(a.x - b.x, a.y - b.y, a.z - b.z); }
static inline Vector times(Vector a, float factor) { return vector(a.x * factor, a.y * factor, a.z * factor); }

// The sphere that a ray meets first, or -1. Nested `if`s, unlike `continue`, keep the loop and its loads uniform.
static inline int first_hit(const uniform Sphere spheres[], uniform int count, Vector origin, Vector direction,
                            float& least) {
  int hit = -1;
  least = 3.4e38f;
  for (uniform int s = 0; s < count; ++s) {
    const uniform Sphere sphere = spheres[s];
    const Vector to_centre = minus(sphere.centre, origin);
    const float along = dot(to_centre, direction);
    if (along > 0.0f) {
      const float discriminant = along * along - dot(to_centre, to_centre) + sphere.radius * sphere.radius;
      if (discriminant > 0.0f) {
        const float distance = along - sqrt(discriminant);
        if (distance > nearest && distance < least) {
          least = distance;
          hit = s;
        }
      }
    }
  }
  return hit;
}

static inline float trace(const uniform Sphere spheres[], uniform int count, Vector direction) {
  Vector origin = vector(0.0f, 0.0f, 0.0f);
  float light = 1.0f;
  for (uniform int bounce = 0; bounce < max_bounces; ++bounce) {
    float distance;
    const int s = first_hit(spheres, count, origin, direction, distance);
    if (s < 0) return light * (0.6f + 0.4f * direction.y);
#pragma ignore warning(perf)
    const Sphere sphere = spheres[s];
    light *= sphere.albedo;
    if (light < faintest) break;
    origin = plus(origin, times(direction, distance));
    const Vector normal = times(minus(origin, sphere.centre), 1.0f / sphere.radius);
    direction = minus(direction, times(normal, 2.0f * dot(direction, normal)));
  }
  return 0.0f;
}

export void rays_row(uniform int row, uniform int edge, uniform float pixel, const uniform Sphere spheres[],
                     uniform int count, uniform float image[]) {
  foreach (column = 0 ... edge) {
    const Vector towards = vector((float)column * pixel - 0.5f, 0.5f - (uniform float)row * pixel, 1.0f);
    image[column] = trace(spheres, count, times(towards, 1.0f / sqrt(dot(towards, towards))));
  }
}

// ---- riemann

static const uniform double gravity = 9.81d;
static const uniform double tolerance = 1.0d-12;
static const uniform int max_steps = 50;

static inline void wave(double depth, double outer, double outer_celerity, double& change, double& slope) {
  if (depth <= outer) {
    const double celerity = sqrt(gravity * depth);
    change = 2.0d * (celerity - outer_celerity);
    slope = gravity / celerity;
  } else {
    const double root = sqrt(0.5d * gravity * (depth + outer) / (depth * outer));
    change = (depth - outer) * root;
    slope = root - gravity * (depth - outer) / (4.0d * depth * depth * root);
  }
}

static inline double middle_depth(double left, double right, double separation) {
  const double left_celerity = sqrt(gravity * left);
  const double right_celerity = sqrt(gravity * right);
  const double celerity = 0.5d * (left_celerity + right_celerity) - 0.25d * separation;
  if (celerity <= 0.0d) return 0.0d;
  double depth = celerity * celerity / gravity;
  for (uniform int step = 0; step < max_steps; ++step) {
    double left_change, left_slope, right_change, right_slope;
    wave(depth, left, left_celerity, left_change, left_slope);
    wave(depth, right, right_celerity, right_change, right_slope);
    const double correction = (left_change + right_change + separation) / (left_slope + right_slope);
    if (correction * correction <= tolerance * tolerance * depth * depth) break;
    depth = correction < depth ? depth - correction : 0.5d * depth;
  }
  return depth;
}

export void riemann_range(uniform int begin, uniform int end, const uniform double left[], const uniform double right[],
                          const uniform double separation[], uniform double middle[]) {
  foreach (i = begin ... end) {
    middle[i] = middle_depth(left[i], right[i], separation[i]);
  }
}
