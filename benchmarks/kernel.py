"""K-Means from the same start for the same iterations, beside its peers and the machine's limits.

python -m benchmarks.kernel [--without-avx512]
"""

import argparse
import os
import statistics
import time
import timeit
from operator import attrgetter

import numpy as np

from benchmarks import peers
from benchmarks.cases import print_header, print_row
from benchmarks.peers import Run

SHAPES = [
    (284_807, 30, 2),
    (284_807, 30, 10),
    (284_807, 30, 100),
    (100_000, 2, 100),
    (1_000_000, 8, 20),
    (100_000, 384, 256),
]
STEPS, REPEATS = 20, 3
seconds_of = attrgetter("seconds")
PEERS = {
    "Lloyd": peers.sklearn_steps,
    "Elkan": peers.elkan_steps,
    "intelex": peers.intelex_steps,
    "faiss": peers.faiss_steps,
}
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,-avx512f",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def overlapping(n: int, d: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of unit noise whose neighbours are about 3 apart, and k rows to start from."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((k, d), np.float32) * np.float32(
        3 * k ** (1 / d) / (2 * d) ** 0.5
    )
    rows = centres[random.integers(k, size=n)] + random.standard_normal((n, d), np.float32)
    return rows, rows[random.choice(n, k, replace=False)]


def ours(rows: np.ndarray, start: np.ndarray, steps: int, threads: int | None = None) -> Run:
    from driftmeans.kernels.control import Control
    from driftmeans.search.fitting import fit
    from driftmeans.search.plan import SearchPlan

    plan, started = SearchPlan(algorithm="kmeans", max_iter=steps), time.perf_counter()
    result = fit(rows, len(start), plan, start=start, control=Control(threads=threads))
    return Run(time.perf_counter() - started, result.centroids)


def machine_limits() -> tuple[float, float]:
    """float32 GFLOP/s of multiply-adds in registers, and GB/s of reading memory, on all cores."""
    import numba

    from driftmeans.kernels.simd import TILE, fma, lane_sum, splat
    from driftmeans.kernels.threads import available_cores, run_parallel

    @numba.njit(nogil=True)
    def burn(rounds, x):
        a, b, c, d, e, f = (
            splat(x),
            splat(x + x),
            splat(-x),
            splat(x * x),
            splat(x / x),
            splat(x - x),
        )
        for _ in range(rounds):
            a, b, c = fma(a, x, x), fma(b, x, x), fma(c, x, x)
            d, e, f = fma(d, x, x), fma(e, x, x), fma(f, x, x)
        return lane_sum(a + b + c + d + e + f)

    def fastest(task) -> float:
        return min(timeit.repeat(lambda: run_parallel(task, cores), number=1, repeat=7))

    cores, rounds = available_cores(), 20_000_000
    memory = np.ones((cores, 2**26), np.float32)
    flops = cores * rounds * 12 * TILE / fastest(lambda _: burn(rounds, np.float32(0.5)))
    return flops / 1e9, memory.nbytes / fastest(lambda core: memory[core].max()) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-avx512", action="store_true")
    limited = parser.parse_args().without_avx512
    own = [dict(os.environ) | (WITHOUT_AVX512 if limited else {})]
    with peers.process(own[0]) as call:
        print("Machine: {:.0f} GFLOP/s in float32, {:.0f} GB/s".format(*call(machine_limits)))
    figures = ("Ratio", "GFLOP/s", "GB/s", "Second core", "Inertia apart")
    print_header("Rows × features, k", "Ours, ms", *PEERS, *figures)
    ratios = []
    for n, d, k in SHAPES:
        rows, start = overlapping(n, d, k)
        # Nobody may be timed on iterations after convergence, which some would skip.
        steps = min(STEPS, peers.sklearn_steps(rows, start, STEPS + 1).iterations - 1)
        calls = [(rows, start, steps)] * REPEATS
        mine, alone = (
            min(peers.best_of(ours, [(*call, threads) for call in calls], own), key=seconds_of)
            for threads in (None, 1)
        )
        theirs = [
            min(peers.best_of(peer, calls, own if limited else None), key=seconds_of)
            for peer in PEERS.values()
        ]
        reached = peers.inertia(rows, mine.centroids)
        apart = abs(peers.inertia(rows, min(theirs, key=seconds_of).centroids) / reached - 1)
        ratios.append(min(map(seconds_of, theirs)) / mine.seconds)
        passes = (steps + 1) / mine.seconds / 1e9
        print_row(
            f"{n:,} × {d}, {k}" + (f" ({steps} iterations)" if steps < STEPS else ""),
            *(f"{run.seconds * 1e3:,.1f}" for run in (mine, *theirs)),
            f"**{ratios[-1]:.1f}**",
            f"{2 * n * d * k * passes:,.0f}",
            f"{rows.nbytes * passes:.0f}",
            f"{alone.seconds / mine.seconds:.2f}×",
            f"{apart:.0e}",
        )
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
