/* SPDX-License-Identifier: MIT */
/* Functions of the ELEMENTWISE and ROW instructions. Without a comment, each is ONNX's namesake. */
#ifndef VNPU_HW_TENSOR_FUNCTIONS_H
#define VNPU_HW_TENSOR_FUNCTIONS_H

/*
 * Bits 6 and 7 of the number are the count of inputs minus one. [i] marks a function that also has
 * an integer form, and [I] one that has no other. Integers wrap, and a divisor of zero is bad
 * data (see VNPU_TENSOR_TRY). A test gives 1 or 0, in any output format.
 */
enum vnpu_function {
    VNPU_FN_IDENTITY = 0, /* [i] */
    VNPU_FN_RELU = 1,     /* [i] */
    VNPU_FN_CLAMP = 2,    /* min(max(a, alpha), beta) */
    VNPU_FN_ABS = 3,      /* [i] */
    VNPU_FN_NEG = 4,      /* [i] */
    VNPU_FN_SIGN = 5,     /* [i] */
    VNPU_FN_FLOOR = 6,
    VNPU_FN_CEIL = 7,
    VNPU_FN_ROUND = 8,
    VNPU_FN_AFFINE = 9, /* alpha * a + beta */
    VNPU_FN_RECIPROCAL = 10,
    VNPU_FN_SQRT = 11,
    VNPU_FN_RSQRT = 12,
    VNPU_FN_EXP = 13,
    VNPU_FN_ERF = 14,
    VNPU_FN_TANH = 15,
    VNPU_FN_SIGMOID = 16,
    VNPU_FN_SWISH = 17, /* a * sigmoid(alpha * a); SiLU with alpha 1 */
    VNPU_FN_GELU = 18,
    VNPU_FN_GELU_TANH = 19,
    VNPU_FN_LEAKY_RELU = 20,       /* alpha */
    VNPU_FN_THRESHOLDED_RELU = 21, /* alpha */
    VNPU_FN_HARD_SIGMOID = 22,     /* alpha, beta */
    VNPU_FN_HARD_SWISH = 23,
    VNPU_FN_SOFTSIGN = 24,
    VNPU_FN_SHRINK = 25,  /* alpha is lambda, beta is bias */
    VNPU_FN_IS_NAN = 26,  /* [i] */
    VNPU_FN_IS_INF = 27,  /* detects +infinity if alpha != 0, and -infinity if beta != 0 */
    VNPU_FN_NOT = 28,     /* [i] a == 0 */
    VNPU_FN_BIT_NOT = 29, /* [I] */

    /* Bit 5 marks the slow functions, which count as more work. */
    VNPU_FN_LOG = 32,
    VNPU_FN_SOFTPLUS = 33,
    VNPU_FN_MISH = 34,
    VNPU_FN_ELU = 35,  /* alpha */
    VNPU_FN_SELU = 36, /* alpha; beta is gamma */
    VNPU_FN_CELU = 37, /* alpha */
    VNPU_FN_SIN = 38,
    VNPU_FN_COS = 39,
    VNPU_FN_TAN = 40,
    VNPU_FN_ASIN = 41,
    VNPU_FN_ACOS = 42,
    VNPU_FN_ATAN = 43,
    VNPU_FN_SINH = 44,
    VNPU_FN_COSH = 45,
    VNPU_FN_ASINH = 46,
    VNPU_FN_ACOSH = 47,
    VNPU_FN_ATANH = 48,

    VNPU_FN_ADD = 64,           /* [i] */
    VNPU_FN_SUB = 65,           /* [i] */
    VNPU_FN_MUL = 66,           /* [i] */
    VNPU_FN_DIV = 67,           /* [i] integers truncate */
    VNPU_FN_MIN = 68,           /* [i] NaN if either is */
    VNPU_FN_MAX = 69,           /* [i] NaN if either is */
    VNPU_FN_PRELU = 70,         /* [i] */
    VNPU_FN_SWIGLU = 71,        /* a * sigmoid(a) * b */
    VNPU_FN_EQUAL = 72,         /* [i] */
    VNPU_FN_NOT_EQUAL = 73,     /* [i] */
    VNPU_FN_LESS = 74,          /* [i] */
    VNPU_FN_LESS_EQUAL = 75,    /* [i] */
    VNPU_FN_GREATER = 76,       /* [i] */
    VNPU_FN_GREATER_EQUAL = 77, /* [i] */
    VNPU_FN_BIT_AND = 78,       /* [I] and And, Or and Xor of BOOL */
    VNPU_FN_BIT_OR = 79,        /* [I] */
    VNPU_FN_BIT_XOR = 80,       /* [I] */
    VNPU_FN_SHIFT_LEFT = 81,    /* [I] b outside [0, 63] shifts every bit out */
    VNPU_FN_SHIFT_RIGHT = 82,   /* [I] likewise */

    VNPU_FN_POW = 96,  /* [i] a negative integer exponent truncates the quotient */
    VNPU_FN_MOD = 97,  /* [i] with the sign of b */
    VNPU_FN_FMOD = 98, /* [i] with the sign of a */

    VNPU_FN_SELECT = 128,  /* [i] a ? b : c */
    VNPU_FN_MUL_ADD = 129, /* [i] a * b + c */
    VNPU_FN_CLIP = 130,    /* [i] min(max(a, b), c) */
    /* NaN is quantised to the lowest value. */
    VNPU_FN_QUANTIZE = 131,    /* round_to_even(a / b) + c, saturated to `out`: 8 or 16 bits */
    VNPU_FN_DEQUANTIZE = 132,  /* (a - c) * b. In both, c is optional */
    VNPU_FN_ROUNDED_SUM = 133, /* round_to_even(alpha * a + beta * b + c): adds quantised values */
};

#define VNPU_FN_INPUTS(function)  ((((function) >> 6) & 3) + 1)
#define VNPU_FN_IS_SLOW(function) (((function)&32) != 0)
#define VNPU_FN_IS_BETWEEN(function, first, last) \
    ((function) - (unsigned)VNPU_FN_##first <= (unsigned)(VNPU_FN_##last - VNPU_FN_##first))
#define VNPU_FN_IS_DEFINED(function)                                                               \
    (VNPU_FN_IS_BETWEEN(function, IDENTITY, BIT_NOT) ||                                            \
     VNPU_FN_IS_BETWEEN(function, LOG, ATANH) || VNPU_FN_IS_BETWEEN(function, ADD, SHIFT_RIGHT) || \
     VNPU_FN_IS_BETWEEN(function, POW, FMOD) || VNPU_FN_IS_BETWEEN(function, SELECT, ROUNDED_SUM))

/* Whether the integer form can divide by zero. */
#define VNPU_FN_DIVIDES(function) \
    ((function) == VNPU_FN_DIV || ((function) >= VNPU_FN_POW && (function) <= VNPU_FN_FMOD))

/*
 * Reductions give one value a row. For an empty row it is their identity in the format of the
 * arithmetic. [i] is as above.
 */
enum vnpu_row_function {
    VNPU_ROW_SUM = 0,         /* [i] */
    VNPU_ROW_MEAN = 1,        /* [i] truncated; its sum does not wrap */
    VNPU_ROW_PROD = 2,        /* [i] */
    VNPU_ROW_MAX = 3,         /* [i] NaN if any is */
    VNPU_ROW_MIN = 4,         /* [i] NaN if any is */
    VNPU_ROW_SUM_SQUARES = 5, /* [i] */
    VNPU_ROW_L1 = 6,          /* [i] */
    VNPU_ROW_L2 = 7,
    VNPU_ROW_LOG_SUM = 8,
    VNPU_ROW_LOG_SUM_EXP = 9,
    VNPU_ROW_ARGMAX = 10, /* [i] NaN wins; -1 for an empty row */
    VNPU_ROW_ARGMIN = 11, /* [i] likewise */

    /* These give a whole row. Negative strides scan backwards. */
    VNPU_ROW_CUMSUM = 32,      /* [i] */
    VNPU_ROW_CUMPROD = 33,     /* [i] */
    VNPU_ROW_SOFTMAX = 34,     /* of alpha * in + bias */
    VNPU_ROW_LOG_SOFTMAX = 35, /* of alpha * in + bias */
    VNPU_ROW_LAYER_NORM = 36,  /* (in - mean) / sqrt(variance + alpha) * scale + bias */
    VNPU_ROW_RMS_NORM = 37,    /* in / sqrt(mean of squares + alpha) * scale + bias */
};

#define VNPU_ROW_IS_REDUCTION(function) ((function) < VNPU_ROW_CUMSUM)

#endif
