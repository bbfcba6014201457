#!/usr/bin/env bash
# Fails if an object built for one instruction set defines a function that the linker may merge
# with another's: check_simd_objects.sh NM OBJECT...
set -euo pipefail
symbols=$("$@" --demangle --defined-only --print-file-name)
grep -q ' T graphrt::cpu::simd::' <<<"$symbols"
! grep ' W ' <<<"$symbols"
