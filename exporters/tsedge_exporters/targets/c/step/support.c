/* Functions for the formulas of a step. support.py cuts this file at its empty lines, so no function may hold one, and
 * each must come after those that it calls. */

static inline float larger(float a, float b) {
    return a < b ? b : a;
}

static inline float smaller(float a, float b) {
    return a > b ? b : a;
}

static inline float clamp(float x, float low, float high) {
    return smaller(larger(x, low), high);
}

static inline float squared(float x) {
    return x * x;
}

static inline float sign(float x) {
    return (float)(x > 0.0f) - (float)(x < 0.0f);
}

static inline float multiply_add(float sum, float a, float b) {
#if defined(__GNUC__) && defined(__FP_FAST_FMAF)
    return __builtin_fmaf(a, b, sum); /* one instruction, which a strict -std=c99 would not choose */
#else
    return sum + a * b;
#endif
}

/* As expf, within two roundings: 2 to the n, times e to a small rest. Neither this nor the activations that call it
 * have a branch, which would keep a compiler from using vectors. */
static inline float exponential(float x) {
    const int32_t bits_of_104 = 0x42D00000; /* beyond which the result is 0 or infinite */
    union { float value; int32_t bits; } size, first_half, second_half;
    size.value = fabsf(x);
    size.bits = size.bits < bits_of_104 ? size.bits : bits_of_104;
    const float limited = copysignf(size.value, x);
    const int32_t n_plus_254 = (int32_t)(limited * 1.44269504f + 254.5f); /* a float's exponent has a bias of 127 */
    const float n = (float)n_plus_254 - 254.0f;
    const float rest = limited - n * 0.693359375f + n * 2.12194440e-4f; /* ln 2, in two parts */
    float series = rest * (1.0f / 720) + 1.0f / 120;
    series = series * rest + 1.0f / 24;
    series = series * rest + 1.0f / 6;
    series = series * rest + 0.5f;
    series = series * rest + 1.0f;
    series = series * rest + 1.0f;
    first_half.bits = (n_plus_254 >> 1) << 23; /* 2 to the n may be no float, but its halves are */
    second_half.bits = (n_plus_254 - (n_plus_254 >> 1)) << 23;
    return series * first_half.value * second_half.value;
}

static inline float elu(float x, float alpha) {
    const float negative_part = 0.5f * x - 0.5f * fabsf(x);
    return (x - negative_part) + alpha * (exponential(negative_part) - 1.0f);
}

static inline float leaky_relu(float x, float slope) {
    return x < 0.0f ? slope * x : x;
}

static inline float above_threshold(float x, float threshold) {
    return x > threshold ? x : 0.0f;
}

static inline float sigmoid(float x) {
    const float small = exponential(-fabsf(x));
    return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

static inline float hyperbolic_tangent(float x) {
    const float small = exponential(-2.0f * fabsf(x));
    return copysignf((1.0f - small) / (1.0f + small), x);
}

static inline float softplus(float x) {
    return larger(x, 0.0f) + log1pf(exponential(-fabsf(x)));
}

static inline float softsign(float x) {
    return x / (1.0f + fabsf(x));
}

static inline float mish(float x) {
    return x * hyperbolic_tangent(softplus(x));
}

static inline float hard_swish(float x) {
    return x * clamp(x * (1.0f / 6) + 0.5f, 0.0f, 1.0f);
}

static inline int32_t larger_integer(int32_t a, int32_t b) {
    return a < b ? b : a;
}

static inline int32_t smaller_integer(int32_t a, int32_t b) {
    return a > b ? b : a;
}

static inline int32_t absolute_integer(int32_t x) {
    return x < 0 ? -x : x;
}

static inline int64_t squared_integer(int32_t x) {
    return (int64_t)x * x;
}

/* x times a fraction that is counted in steps of 2 to the -32. */
static inline int32_t times_fraction(int32_t x, int32_t fraction) {
    return (int32_t)(((int64_t)x * fraction) >> 32);
}

static inline int32_t leaky_relu_integer(int32_t x, int32_t quarter_slope) {
    return x < 0 ? times_fraction(4 * x, quarter_slope) : x;
}

static inline int16_t saturate(int32_t x) {
    return (int16_t)smaller_integer(larger_integer(x, INT16_MIN), INT16_MAX);
}

static inline int16_t round_and_saturate(float x) {
    const float shifted = x + 32768.5f; /* where it is positive, cutting off the fraction rounds down */
    return (int16_t)((int32_t)smaller(shifted > 0.0f ? shifted : 0.0f, 65535.0f) - 32768);
}

/* A function of x, between the two nearest entries of its table. They are 2 to the `shift` apart, around entry 128. */
static inline int32_t interpolate(int32_t x, const int16_t *table, int shift) {
    const int32_t from_first = smaller_integer(larger_integer(x + ((int32_t)128 << shift), 0), ((int32_t)256 << shift) - 1);
    const int16_t *below = table + (from_first >> shift);
    const int32_t beyond = from_first & (((int32_t)1 << shift) - 1);
    return below[0] + ((((int32_t)below[1] - below[0]) * beyond) >> shift);
}
