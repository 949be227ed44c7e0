// Assertions for the test programs, which `bindings/tests/test_c.py` runs.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "openacre.hpp"

#define EXPECT(condition)                                                                                      \
    do {                                                                                                       \
        if (!(condition)) {                                                                                    \
            std::fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, openacre_last_error()); \
            std::_Exit(1);                                                                                     \
        }                                                                                                      \
    } while (false)

#define EXPECT_NEAR(value, expected, slack) EXPECT(std::fabs((value) - (expected)) <= (slack))

#define EXPECT_REFUSED(call, status, words) \
    EXPECT((call) == OPENACRE_STATUS_##status && std::strstr(openacre_last_error(), words))
