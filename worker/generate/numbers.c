#include "worker/generate/generate.h"

static const double SMALL_RATE = 0.62;
static const double SIZE_RATE = 0.4;
static const double NEGATIVE_RATE = 0.25;
static const double ARBITRARY_RATE = 0.15;

size_t pick_size(Rng *rng)
{
    static const uint16_t sizes[] = {4, 8, 10, 12, 16, 16, 20, 24, 32, 32, 36, 48, 64, 128, 256};
    return sizes[rng_below(rng, COUNT_OF(sizes))] + rng_below(rng, 3) - 1;
}

void write_small_integer(Buffer *text, long long value)
{
    if (value >= 0 && value <= 9)
        buffer_add_byte(text, (char)('0' + value));
    else
        buffer_printf(text, "%lld", value);
}

/* The most negative integer is left out: as a literal it is the negation of one that overflows. */
static long long pick_boundary(Rng *rng)
{
    static const uint8_t bits[] = {7,  8,  10, 11, 15, 16, 20, 24, 28, 30, 31,
                                   31, 32, 32, 53, 60, 61, 62, 62, 63, 63, 63};
    uint64_t power = (uint64_t)1 << bits[rng_below(rng, COUNT_OF(bits))];
    uint64_t value =
        rng_chance(rng, ARBITRARY_RATE) ? rng_below(rng, power) : power + rng_below(rng, 4) - 2;
    return (long long)MIN(value, INT64_MAX);
}

static long long pick_integer(bool wants_small_values, Rng *rng)
{
    static const int8_t small[] = {0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, -1, -1, -2, -3};
    if (rng_chance(rng, SMALL_RATE))
        return small[rng_below(rng, COUNT_OF(small))];
    long long value = wants_small_values || rng_chance(rng, SIZE_RATE) ? (long long)pick_size(rng)
                                                                       : pick_boundary(rng);
    return rng_chance(rng, NEGATIVE_RATE) ? -value : value;
}

void write_integer(Buffer *text, bool wants_small_values, Rng *rng)
{
    write_small_integer(text, pick_integer(wants_small_values, rng));
}

void write_big_integer(Buffer *text, Rng *rng)
{
    static const char *const boundaries[] = {
        "0",
        "1",
        "9223372036854775807",
        "9223372036854775808",
        "18446744073709551615",
        "18446744073709551616",
        "79228162514264337593543950336",
        "340282366920938463463374607431768211455",
    };
    if (rng_chance(rng, NEGATIVE_RATE))
        buffer_add_byte(text, '-');
    if (rng_chance(rng, SMALL_RATE)) {
        buffer_add_string(text, boundaries[rng_below(rng, COUNT_OF(boundaries))]);
        return;
    }
    buffer_add_byte(text, (char)rng_between(rng, '1', '9'));
    for (size_t digits = pick_size(rng); digits > 0; digits--)
        buffer_add_byte(text, (char)rng_between(rng, '0', '9'));
}

void write_float(Buffer *text, bool wants_small_values, Rng *rng)
{
    static const char *const plain[] = {"0.0", "1.0", "0.5", "1.5",
                                        "2.5", "0.1", "3.0", "0.999999"};
    static const char *const extreme[] = {
        "1.0e-7",       "5.0e-324",     "2.2250738585072014e-308", "1.7976931348623157e+308",
        "2147483648.0", "4294967296.5", "9007199254740993.0",      "9.223372036854775808e+18",
        "1.0e+15",      "1.0e+21",      "3.4028235e+38",           "1.0e+100",
    };
    if (rng_chance(rng, NEGATIVE_RATE))
        buffer_add_byte(text, '-');
    if (rng_chance(rng, SMALL_RATE))
        buffer_add_string(text, plain[rng_below(rng, COUNT_OF(plain))]);
    else if (wants_small_values || rng_chance(rng, SIZE_RATE))
        buffer_printf(text, "%zu.%zu", pick_size(rng), rng_below(rng, 1000));
    else
        buffer_add_string(text, extreme[rng_below(rng, COUNT_OF(extreme))]);
}
