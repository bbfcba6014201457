#include "io/text/numbers.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace graphrt::io {
namespace {

// Spreadsheets write a number below this in full. R shortens smaller ones, but only exactly.
constexpr int64_t kFirstRounded = 100'000'000'000;

bool Skip(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::find_if_not(text.begin(), text.end(), IsDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

std::optional<Decimal> TakeApart(std::string_view text, char decimal) {
  constexpr int64_t kFarthest = 1 << 30;  // More digits than a line can hold.
  Decimal number{.negative = text.starts_with('-')};
  Skip(text, "+-");
  number.whole = TakeDigits(text);
  if (Skip(text, {&decimal, 1})) number.fraction = TakeDigits(text);
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  if (Skip(text, "eE")) {
    const bool down = text.starts_with('-');
    Skip(text, "+-");
    const std::string_view digits = TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    for (const char c : digits)
      number.exponent = std::min(number.exponent * 10 + (c - '0'), kFarthest);
    if (down) number.exponent = -number.exponent;
  }
  if (!text.empty()) return std::nullopt;
  return number;
}

}  // namespace

Whole ParseWhole(std::string_view text, char decimal) {
  const std::optional<Decimal> number = TakeApart(text, decimal);
  if (!number) return {Whole::kNoNumber};
  int64_t places = std::ssize(number->whole) + number->exponent;  // Left before the point.
  int64_t value = 0;
  const auto push = [&](int digit) {
    return !__builtin_mul_overflow(value, 10, &value) &&
           !__builtin_add_overflow(value, number->negative ? -digit : digit, &value);
  };
  for (const std::string_view digits : {number->whole, number->fraction}) {
    for (const char c : digits) {
      if (places-- > 0) {
        if (!push(c - '0')) return {Whole::kHuge};
      } else if (c != '0') {
        return {Whole::kFraction};
      }
    }
  }
  if (places <= 0 || value == 0) return {Whole::kExact, value};
  for (; places > 0; --places) {
    if (!push(0)) return {Whole::kRounded};
  }
  return {value > -kFirstRounded && value < kFirstRounded ? Whole::kExact : Whole::kRounded, value};
}

bool IsNumber(std::string_view text) { return TakeApart(text, '.') || TakeApart(text, ','); }

std::optional<double> ParseReal(std::string_view text, char decimal) {
  std::string plain(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  for (char& c : plain) {
    if (c == '.' && decimal != '.') return std::nullopt;
    if (c == decimal) c = '.';
    if (c == 'D' || c == 'd') c = 'e';
  }
  double value = 0;
  const auto [end, failure] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (end != plain.data() + plain.size()) return std::nullopt;
  if (failure == std::errc()) return value;
  const std::optional<Decimal> number = TakeApart(plain, '.');
  if (number && std::ssize(number->whole) + number->exponent < 0)
    return number->negative ? -0.0 : 0.0;
  return std::nullopt;
}

bool MayBeGrouped(std::string_view number) {
  Skip(number, "+-");
  const std::string_view first = TakeDigits(number);
  return !first.empty() && first.size() <= 3 && first[0] != '0' && Skip(number, ".,") &&
         TakeDigits(number).size() == 3 && number.empty();
}

}  // namespace graphrt::io
