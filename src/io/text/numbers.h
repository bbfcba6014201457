// Numbers as people and programs write them.
#ifndef GRAPHRT_SRC_IO_TEXT_NUMBERS_H_
#define GRAPHRT_SRC_IO_TEXT_NUMBERS_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace graphrt::io {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

struct Whole {
  enum Kind : uint8_t {
    kExact,
    kFraction,
    kHuge,     // Beyond int64.
    kRounded,  // Like 1.23457E+11, which is all that a spreadsheet keeps of a long id.
    kNoNumber,
  };
  Kind kind;
  int64_t value = 0;
};

// Takes 7, +007, 7.0 and 7.000e+00, with no rounding.
Whole ParseWhole(std::string_view text, char decimal);

// With either decimal mark.
bool IsNumber(std::string_view text);

// Correctly rounded. Also takes inf, nan and Fortran's 1D+3, but nothing too large for a double.
std::optional<double> ParseReal(std::string_view text, char decimal);

// Whether the mark in some number could as well separate thousands, as in 1,234.
bool MayBeGrouped(std::string_view number);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_TEXT_NUMBERS_H_
