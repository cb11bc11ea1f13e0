"""The published hybrid's experiment through the HTTP API, harder cases, and an ablation.

python -m benchmarks.published DATA_FOLDER [--seeds 10]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean, pstdev

from benchmarks.cases import (
    Case,
    print_header,
    print_row,
    read_set,
    reference_cases,
    results,
    upload,
)
from benchmarks.harness import Service

PUBLISHED = {"iris": 3, "wdbc": 2, "creditcard": 2}
HARDER = ("ionosphere", "u1060", "pcb3038", "segmentation", "pageblocks")
METHODS = {
    f"{variant} {name}": {"variant": variant, "algorithm": algorithm}
    for variant in ("classic", "tuned")
    for name, algorithm in [
        ("K-Means", "kmeans"),
        ("PSO-KMeans", "pso-kmeans"),
        ("RDPSO-KMeans", "rdpso-kmeans"),
    ]
}


def spread(values: list[float], form: str) -> str:
    deviation = pstdev(values) if pstdev(values) > 1e-9 * abs(mean(values)) else 0
    return f"{mean(values):{form}} ± {deviation:.2g}"


def gaps(found: list[dict], case: Case) -> str:
    percents = [100 * (result["metrics"]["inertia"] / case.reference - 1) for result in found]
    milliseconds = 1e3 * mean(result["fit_seconds"] for result in found)
    return f"{mean(percents):z.3f} ± {pstdev(percents):.3f} in {milliseconds:,.0f}"


def experiment(service: Service, folder: Path, seeds: int) -> None:
    print_header("Set, k", "Method", "Time, ms", "Xie-Beni", "Inertia", "F-measure", left=2)
    for name, k in PUBLISHED.items():
        dataset = upload(service, read_set(folder, name).write_csv().encode())
        for method, options in METHODS.items():
            found = results(service, dataset, seeds, k=k, scale="none", **options)
            scores = (("xie_beni", ".5f"), ("inertia", ".7g"), ("f_measure", ".4f"))
            print_row(
                f"{name}, {k}",
                method,
                spread([1e3 * result["fit_seconds"] for result in found], ".1f"),
                *(
                    spread([result["metrics"][score] for result in found], form)
                    for score, form in scores
                ),
            )


def harder(service: Service, cases: list[Case], seeds: int) -> None:
    print_header("Case, k", *METHODS)
    for case in cases:
        dataset = upload(service, case.rows)
        found = (
            results(service, dataset, seeds, k=case.k, **options) for options in METHODS.values()
        )
        print_row(f"{case.name}, {case.k}", *(gaps(each, case) for each in found))


def ablation(service: Service, cases: list[Case], seeds: int, effort: str) -> None:
    """The swarms and the lone particle get the same number of turns, of the same work each.

    Restarts have no turns, so they get the time that the swarm took.
    """
    print_header(f"Case, k; {effort}", "Restarts", "Relocation alone", "with PSO", "with RDPSO")
    for case in cases:
        dataset, common = upload(service, case.rows), {"k": case.k, "effort": effort}
        resolved = service.run(json={"dataset_id": dataset, **common})["options"]
        turns = resolved["particles"] * resolved["iterations"]
        rdpso = results(service, dataset, seeds, **common)
        seconds = mean(result["fit_seconds"] for result in rdpso)
        rivals = [
            {"algorithm": "kmeans", "restarts": 1_000_000, "time_limit": seconds},
            {"particles": 1, "iterations": turns},
            {"algorithm": "pso-kmeans"},
        ]
        found = [results(service, dataset, seeds, **common, **options) for options in rivals]
        print_row(f"{case.name}, {case.k}", *(gaps(each, case) for each in [*found, rdpso]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    cases = [case for case in reference_cases(arguments.folder) if case.name in HARDER]
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        experiment(service, arguments.folder, arguments.seeds)
        harder(service, cases, arguments.seeds)
        for effort in ("balanced", "thorough"):
            ablation(service, cases, arguments.seeds, effort)


if __name__ == "__main__":
    main()
