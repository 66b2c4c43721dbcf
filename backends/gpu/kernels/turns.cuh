// The butterflies of fft.cuh, with twiddles that stay in registers.
#pragma once
#include "words.cuh"

// The twiddle cosine (1 + i tangent). In this form a forward butterfly takes six instructions.
struct alignas(16) Turn {
    double cosine, tangent;

    // `is_odd` multiplies the twiddle by i.
    template <bool INVERSE>
    INLINE void butterfly(double2& low, double2& high, bool is_odd) const {
        const double c = cosine, t = tangent;
        const double2 a = low, b = high;
        if (INVERSE) {
            const double2 d = {a.x - b.x, a.y - b.y};
            const double2 p = {fma(t, d.y, d.x), fma(-t, d.x, d.y)};
            low = {a.x + b.x, a.y + b.y};
            high = is_odd ? double2{c * p.y, -c * p.x} : double2{c * p.x, c * p.y};
        } else {
            const double2 q = {fma(-t, b.y, b.x), fma(t, b.x, b.y)};
            const double2 p = is_odd ? double2{-q.y, q.x} : q;
            low = {fma(c, p.x, a.x), fma(c, p.y, a.y)};
            high = {fma(-c, p.x, a.x), fma(-c, p.y, a.y)};
        }
    }
};

// The twiddles of BITS levels below a node: its own, and then those of the even descendants.
template <u32 BITS>
struct Turns {
    Turn turns[1 << (BITS - 1)];

    static INLINE Turns below(const double2* twiddles, u32 node) {
        const auto turn = [&](u32 at) {
            return Turn{twiddles[at].x, twiddles[at].y / twiddles[at].x};
        };
        Turns all = {{turn(node)}};
        UNROLLED(level, BITS - 1) {
            UNROLLED(pair, 1u << level) {
                all.turns[(1 << level) + pair] = turn((node << (level + 1)) + 2 * pair);
            }
        }
        return all;
    }

    // Two levels, from depth `top` down or back up to it, on the four points from `first` that
    // they join.
    template <bool INVERSE>
    INLINE void quartet(double2 (&x)[1 << BITS], u32 top = 0, u32 first = 0) const {
        UNROLLED(step, 2) {
            const u32 depth = top + (INVERSE ? 1 - step : step), span = 1u << (BITS - 1 - depth);
            UNROLLED(pair, 2) {
                const u32 low = first + pair * (depth == top ? span / 2 : span * 2);
                const u32 child = low / span / 2;
                const Turn turn = turns[((1 << depth) + child) / 2];
                turn.butterfly<INVERSE>(x[low], x[low + span], child & 1);
            }
        }
    }
};

// Four levels, from `load(i)` to `store(i, point)`. Quartets start as their points arrive, and
// are stored as they end, so that shared memory works beside the arithmetic.
template <bool INVERSE, class Load, class Store>
INLINE void pass(const Turns<4>& turns, Load load, Store store) {
    const auto index = [](bool is_top, u32 quartet, u32 i) {
        return is_top ? quartet + 4 * i : 4 * quartet + i;
    };
    double2 x[16];
    UNROLLED(q, 4) { UNROLLED(i, 4) x[index(!INVERSE, q, i)] = load(index(!INVERSE, q, i)); }
    UNROLLED(q, 4) turns.quartet<INVERSE>(x, INVERSE ? 2 : 0, index(!INVERSE, q, 0));
    UNROLLED(q, 4) {
        turns.quartet<INVERSE>(x, INVERSE ? 0 : 2, index(INVERSE, q, 0));
        UNROLLED(i, 4) store(index(INVERSE, q, i), x[index(INVERSE, q, i)]);
    }
}

// The twiddles below the root, at 8, 4, 2, 10, 1, 9, 5 and 13 times pi / 32.
__constant__ Turns<4> FIRST_TURNS = {{{0x1.6a09e667f3bcdp-1, 0x1.fffffffffffffp-1},
                                      {0x1.d906bcf328d46p-1, 0x1.a827999fcef32p-2},
                                      {0x1.f6297cff75cb0p-1, 0x1.975f5e0553158p-3},
                                      {0x1.1c73b39ae68c8p-1, 0x1.7f218e25a7462p+0},
                                      {0x1.fd88da3d12526p-1, 0x1.936bb8c5b2da2p-4},
                                      {0x1.44cf325091dd6p-1, 0x1.37efd8d87607ep+0},
                                      {0x1.c38b2f180bdb1p-1, 0x1.11ab7190834ebp-1},
                                      {0x1.294062ed59f06p-2, 0x1.a5f59e90600dcp+1}}};
