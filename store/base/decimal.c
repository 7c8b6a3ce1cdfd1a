/* A finite double is an integer times a power of two. Both conversions multiply
 * that integer by the first 128 bits of a power of ten, and read the decimal
 * digits off the top of the product.
 *
 * decimal_shortest() follows Giulietti's Schubfach method: scaled so, the
 * interval of numbers that read back as x holds at least one integer and at
 * most one multiple of ten, so there are only four candidates.
 *
 * decimal_scientific() knows its product to within two units of the 64th bit
 * after the point. When that cannot tell which way to round, it asks printf. */
#include "store/base/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/base/bytes.h"

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023 + FRACTION_BITS,

    LEAST_POWER = -300,
    GREATEST_POWER = 335,
    BIG_LIMBS = 40, /* of 32 bits: 10^335 fits, and 128 bits beside 10^300 */

    SCIENTIFIC_PLACES = 10,
    LEAST_PLAIN_EXPONENT = -5, /* 0.00001, but 1e-06 */
    GREATEST_PLAIN_EXPONENT = 16,
};

#define TEN_TO_8 UINT64_C(100000000)
#define TEN_TO_10 UINT64_C(10000000000)
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

struct wide {
    uint64_t high, low;
};

/* digits * base^exponent, in base two or ten. */
struct scaled {
    uint64_t digits;
    int exponent;
};

/* ---- Powers of ten ---- */

/* The first 128 bits of each, rounded up. Written only before main(). */
static struct wide powers[GREATEST_POWER - LEAST_POWER + 1];

static struct wide first_bits(const uint32_t *limbs, bool inexact)
{
    int top = BIG_LIMBS - 1;
    uint64_t words[4];

    while (limbs[top] == 0)
        top--;
    const int shift = __builtin_clz(limbs[top]);
    for (int i = 0; i < 4; i++) {
        const uint64_t pair =
            (uint64_t)limbs[top - i] << 32 | limbs[top - i - 1];

        words[i] = pair << shift >> 32;
    }
    inexact |= (uint32_t)(limbs[top - 4] << shift) != 0;
    for (int i = top - 5; i >= 0; i--)
        inexact |= limbs[i] != 0;
    /* No power's low half is all ones, so rounding up never carries. */
    return (struct wide){ words[0] << 32 | words[1],
                          (words[2] << 32 | words[3]) + inexact };
}

/* Powers of five have the same bits as those of ten, and are shorter. */
__attribute__((constructor)) static void compute_powers(void)
{
    uint32_t rising[BIG_LIMBS] = { [4] = 1 };
    uint32_t falling[BIG_LIMBS] = { [BIG_LIMBS - 1] = 1 };

    for (int power = 0; power <= GREATEST_POWER; power++) {
        uint64_t carry = 0;

        powers[power - LEAST_POWER] = first_bits(rising, false);
        for (int i = 0; i < BIG_LIMBS; i++, carry >>= 32) {
            carry += (uint64_t)rising[i] * 5;
            rising[i] = (uint32_t)carry;
        }
    }
    for (int power = -1; power >= LEAST_POWER; power--) {
        uint64_t rest = 0;

        for (int i = BIG_LIMBS - 1; i >= 0; i--, rest %= 5) {
            rest = rest << 32 | falling[i];
            falling[i] = (uint32_t)(rest / 5);
        }
        powers[power - LEAST_POWER] = first_bits(falling, true);
    }
}

/* Logarithms in fixed point, exact over the exponents that doubles have. */
static int floor_log2_of_ten_to(int n)
{
    return (n * 1741647) >> 19;
}

static int floor_log10_of_two_to(int n, bool three_quarters)
{
    return (n * 1262611 - (three_quarters ? 524031 : 0)) >> 22;
}

static inline struct wide multiply(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    const __uint128_t product = (__uint128_t)a * b;

    return (struct wide){ (uint64_t)(product >> 64), (uint64_t)product };
#else
    const uint64_t a0 = (uint32_t)a, a1 = a >> 32;
    const uint64_t b0 = (uint32_t)b, b1 = b >> 32;
    const uint64_t first = a1 * b0 + (a0 * b0 >> 32);
    const uint64_t second = a0 * b1 + (uint32_t)first;

    return (struct wide){ a1 * b1 + (first >> 32) + (second >> 32), a * b };
#endif
}

/* The top 128 of the product's 192 bits. */
static inline struct wide times_ten_to(uint64_t n, int power)
{
    const struct wide factor = powers[power - LEAST_POWER];
    const uint64_t middle = multiply(n, factor.low).high;
    struct wide product = multiply(n, factor.high);

    product.low += middle;
    product.high += product.low < middle;
    return product;
}

/* ---- Digits ---- */

/* The eight digits of n < 10^8, a byte each, the first lowest. Each line halves
 * all groups of digits at once, dividing by multiplying. */
static inline uint64_t eight_digits(uint32_t n)
{
    const uint64_t fours = n / 10000 | (uint64_t)(n % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

    return tens | (twos - tens * 10) << 8;
}

static inline void store_digits(char *at, uint64_t digits)
{
    const uint64_t text = htole64(digits | EIGHT_ZEROS);

    memcpy(at, &text, sizeof text);
}

static inline char *write_leading(char *at, uint32_t n)
{
    const uint64_t digits = eight_digits(n);
    const int zeros = n ? __builtin_ctzll(digits) / 8 : 7;

    store_digits(at, digits >> 8 * zeros);
    return at + 8 - zeros;
}

static inline char *write_eight(char *at, uint64_t n)
{
    store_digits(at, eight_digits((uint32_t)n));
    return at + 8;
}

char *decimal_unsigned(char *at, uint64_t n)
{
    if (n < TEN_TO_8)
        return write_leading(at, (uint32_t)n);
    const uint64_t upper = n / TEN_TO_8;
    if (upper < TEN_TO_8) {
        at = write_leading(at, (uint32_t)upper);
    } else {
        at = write_leading(at, (uint32_t)(upper / TEN_TO_8));
        at = write_eight(at, upper % TEN_TO_8);
    }
    return write_eight(at, n % TEN_TO_8);
}

char *decimal_signed(char *at, int64_t n)
{
    *at = '-';
    return decimal_unsigned(at + (n < 0), n < 0 ? -(uint64_t)n : (uint64_t)n);
}

static inline char *write_exponent(char *at, int exponent)
{
    unsigned n = (unsigned)abs(exponent);

    *at++ = 'e';
    *at++ = exponent < 0 ? '-' : '+';
    if (n >= 100) {
        *at++ = (char)('0' + n / 100);
        n %= 100;
    }
    *at++ = (char)('0' + n / 10);
    *at++ = (char)('0' + n % 10);
    return at;
}

static inline char *write_sign(char *at, double x)
{
    *at = '-';
    return at + (bits_of_double(x) >> 63);
}

/* |x| in base two, exactly. */
static inline struct scaled take_apart(double x)
{
    const uint64_t one = UINT64_C(1) << FRACTION_BITS;
    const uint64_t bits = bits_of_double(x);
    const int biased = (int)(bits >> FRACTION_BITS & 0x7ff);

    if (biased == 0)
        return (struct scaled){ bits & (one - 1), 1 - EXPONENT_BIAS };
    return (struct scaled){ one | (bits & (one - 1)), biased - EXPONENT_BIAS };
}

/* ---- The shortest text ---- */

/* The whole part of a product, made odd if it has a fraction, so that it
 * compares with even numbers as the exact product would. */
static inline uint64_t rounded_to_odd(uint64_t n, int power)
{
    const struct wide product = times_ten_to(n, power);

    return product.high | (product.low > 1);
}

static struct scaled shortest_digits(struct scaled x)
{
    /* Below a power of two, the neighbour is half as far. */
    const bool lopsided = x.digits == UINT64_C(1) << FRACTION_BITS &&
                          x.exponent > 1 - EXPONENT_BIAS;
    const int exponent = floor_log10_of_two_to(x.exponent, lopsided);
    const int shift = x.exponent + floor_log2_of_ten_to(-exponent) + 1;

    /* In quarters. A tie reads as the even double, which so owns its bounds. */
    const uint64_t odd = x.digits & 1;
    const uint64_t quarters = 4 * x.digits;
    const uint64_t least =
        rounded_to_odd((quarters - 2 + lopsided) << shift, -exponent) + odd;
    const uint64_t exact = rounded_to_odd(quarters << shift, -exponent);
    const uint64_t most =
        rounded_to_odd((quarters + 2) << shift, -exponent) - odd;

    const uint64_t tens = exact / 40;
    if (tens > 0 && least <= 40 * tens)
        return (struct scaled){ tens, exponent + 1 };
    if (tens > 0 && 40 * tens + 40 <= most)
        return (struct scaled){ tens + 1, exponent + 1 };

    const uint64_t below = exact / 4;
    const bool nearer_above = exact % 4 + (below & 1) > 2;
    const bool above =
        least > 4 * below || (nearer_above && 4 * below + 4 <= most);
    return (struct scaled){ below + above, exponent };
}

static inline void drop_zeros(struct scaled *x, uint64_t power, int count)
{
    if (x->digits % power == 0) {
        x->digits /= power;
        x->exponent += count;
    }
}

/* x has no zero at its end. */
static char *write_decimal(char *at, struct scaled x)
{
    /* One place on, which leaves room for a point. */
    char *end = decimal_unsigned(at + 1, x.digits);
    const int count = (int)(end - at) - 1;
    const int whole = count + x.exponent;

    if (whole - 1 < LEAST_PLAIN_EXPONENT ||
        whole - 1 > GREATEST_PLAIN_EXPONENT) {
        at[0] = at[1];
        at[1] = '.';
        return write_exponent(count > 1 ? end : at + 1, whole - 1);
    }
    if (whole <= 0) {
        memcpy(at, "0.000000", 8);
        return decimal_unsigned(at + 2 - whole, x.digits);
    }
    if (x.exponent >= 0) {
        end = decimal_unsigned(at, x.digits);
        memset(end, '0', (size_t)x.exponent);
        return end + x.exponent;
    }
    char carried = '.';
    for (int i = whole; i >= 0; i--) {
        const char moved = at[i];

        at[i] = carried;
        carried = moved;
    }
    return end;
}

static char *write_word(char *at, const char word[static 3])
{
    memcpy(at, word, 3);
    return at + 3;
}

char *decimal_shortest(char *at, double x)
{
    if (isnan(x))
        return write_word(at, "nan");
    at = write_sign(at, x);
    x = fabs(x);
    if (isinf(x))
        return write_word(at, "inf");
    if (x < 0x1p53 && (double)(int64_t)x == x)
        return decimal_unsigned(at, (uint64_t)(int64_t)x);

    struct scaled decimal = shortest_digits(take_apart(x));
    if (decimal.digits % 10 == 0) {
        drop_zeros(&decimal, TEN_TO_8, 8);
        drop_zeros(&decimal, TEN_TO_8, 8);
        drop_zeros(&decimal, 10000, 4);
        drop_zeros(&decimal, 100, 2);
        drop_zeros(&decimal, 10, 1);
    }
    return write_decimal(at, decimal);
}

/* ---- Eleven digits ---- */

/* x * 10^power, with the point between the halves. x fills its 64 bits. */
static inline struct wide fixed_point(struct scaled x, int power)
{
    const struct wide product = times_ten_to(x.digits, power);
    const int shift = -(x.exponent + floor_log2_of_ten_to(power) + 1);

    return (struct wide){ product.high >> shift,
                          product.high << (64 - shift) | product.low >> shift };
}

/* Takes only digits from printf, so that its locale does not matter. */
__attribute__((cold)) static struct scaled ask_printf(double x)
{
    char text[2 * DECIMAL_MAX];
    const char *at = text;
    uint64_t digits = 0;

    snprintf(text, sizeof text, "%.*e", SCIENTIFIC_PLACES, x);
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            digits = digits * 10 + (uint64_t)(*at - '0');
    return (struct scaled){ digits, (int)strtol(at + 1, NULL, 10) };
}

/* The eleven digits of a nonzero x, and the exponent of the first. */
static inline struct scaled eleven_digits(double x)
{
    const uint64_t half = UINT64_C(1) << 63;
    struct scaled binary = take_apart(x);
    const int spare = __builtin_clzll(binary.digits);

    binary.digits <<= spare;
    binary.exponent -= spare;

    /* The estimate is right, or one too low. */
    int exponent = floor_log10_of_two_to(binary.exponent + 63, false);
    struct wide product = fixed_point(binary, SCIENTIFIC_PLACES - exponent);
    if (product.high >= 10 * TEN_TO_10)
        product = fixed_point(binary, SCIENTIFIC_PLACES - ++exponent);

    if (product.low - (half - 2) <= 4)
        return ask_printf(x);
    const uint64_t digits = product.high + (product.low > half);
    if (digits == 10 * TEN_TO_10)
        return (struct scaled){ TEN_TO_10, exponent + 1 };
    return (struct scaled){ digits, exponent };
}

char *decimal_scientific(char *at, double x)
{
    const struct scaled decimal =
        x == 0 ? (struct scaled){ 0 } : eleven_digits(x);
    const uint32_t first_three = (uint32_t)(decimal.digits / TEN_TO_8);

    at = write_sign(at, x);
    at[0] = (char)('0' + first_three / 100);
    at[1] = '.';
    at[2] = (char)('0' + first_three / 10 % 10);
    at[3] = (char)('0' + first_three % 10);
    at = write_eight(at + 4, decimal.digits % TEN_TO_8);
    return write_exponent(at, decimal.exponent);
}
