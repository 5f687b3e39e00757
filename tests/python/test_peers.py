"""The comparison with other libraries, in bench/peers, without those libraries or a GPU."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from peers.crew import LIBRARIES
from peers.libraries.with_numpy import NumPy
from peers.problems import PROBLEMS
from peers.reference import PERIOD, Reference
from peers.results import Results, Row
from peers.summary import summarise
from peers.tables import markdown

# The cases whose shape is not a matrix's.
SHAPES = {
    (
        3 * PERIOD + 8,
    ): "triad chain add add_f16 add_u8 cast_u8_f32 offset offset_u8 step2 "
    "reverse sum_all max_abs_diff cumsum fir31 stack_last histogram histogram_one_bin "
    "bincount weighted_bincount filter gelu_bf16 swiglu_f16 rand randn randn_fast "
    "horner_f64 matmul_3x3",
    (301,): "nbody layer_norm_bf16 cross_entropy",
    (
        29,
        31,
        37,
    ): "stencil7 permute_3d sum_middle stencil27 star25 max_pool max_pool3x3",
    (3, 5, 101, 103): "nchw_nhwc image_prep sum_channels batch_norm",
    (3, 4, 5, 6, 7, 8): "permute_6d",
}

# Answers as ndcuda_bench does for one row that ran and one that failed.
RECORDED_BENCH = """
import json, sys
rows = [
    {"name": "host/transpose/iterations:1/manual_time", "label": "31x47",
     "real_time": 2.0, "time_unit": "us", "GB/s": 5.828, "share": 0},
    {"name": "host/triad/iterations:1/manual_time", "error_message": "element (3) is 0"},
]
print(*(row["name"] + " " for row in rows), sep="\\n")
for argument in sys.argv:
    if argument.startswith("--benchmark_out="):
        with open(argument.partition("=")[2], "w") as out:
            json.dump({"benchmarks": rows}, out)
"""


def sample_results() -> Results:
    def row(case: str, variant: str, **seconds: float) -> Row:
        return Row(case, variant, [8], 100, seconds)

    return Results(
        "a GPU",
        100.0,
        {"torch": "2.0", "jax": "0.1"},
        layouts=[
            row("triad", "round", ndcuda=1, torch=2, jax=4),
            row("triad", "ragged1", ndcuda=1, torch=2, jax=9),
            row("triad", "ragged2", ndcuda=1, torch=9, jax=8),
            row("crop", "round", ndcuda=2, torch=1, jax=4),
            row("crop", "ragged1", ndcuda=2, torch=2, jax=4),
        ],
        work=[
            row("sobel", "ragged1", ndcuda=1, torch=4, jax=2),
            row("filter", "ragged1", ndcuda=2, torch=1),
        ],
        scaling=[
            row("add", "1024", ndcuda=4e-6, torch=8e-6),
            row("add", str(16 << 30), ndcuda=0.02),
        ],
    )


def compare(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-B", "-m", "peers", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("case", PROBLEMS)
def test_the_reference_accepts_numpy_and_nothing_else(case: str) -> None:
    shape = next((each for each in SHAPES if case in SHAPES[each].split()), (131, 203))
    problem = PROBLEMS[case](*shape)
    if problem.dtype == "bfloat16":  # which NumPy lacks
        problem = replace(problem, dtype="float32")
    reference = Reference(problem)
    peer = NumPy(on_gpu=False)
    result = peer.statements[case](*map(peer.make, reference.problem.inputs))
    found = peer.inspect(result, reference.positions)
    reference.check(found)
    for wrong in (
        replace(found, sample=found.sample * 1.5 + 1),
        replace(found, sample=found.sample * np.nan),
        replace(found, shape=(*found.shape, 1)),
        replace(found, is_row_major=False),
    ):
        with pytest.raises(ValueError):
            reference.check(wrong)


def test_the_fastest_peer_is_picked_for_each_shape_and_cases_count_once() -> None:
    results = sample_results()
    summaries = summarise(results, results.layouts)
    assert summaries["round"].overall.lead == pytest.approx(1)
    assert summaries["ragged"].cases["triad"].lead == pytest.approx(4)
    assert summaries["ragged"].overall.lead == pytest.approx(2)
    assert summaries["ragged"].overall.shares["ndcuda"] == pytest.approx(0.5**0.5)


def test_a_missing_time_of_ours_gives_no_mean() -> None:
    results = sample_results()
    del results.layouts[1].seconds["ndcuda"]
    assert summarise(results, results.layouts)["ragged"].overall.lead is None
    assert "On ragged shapes there is no geometric mean" in markdown(results)


def test_the_tables_come_from_the_json_alone(tmp_path: Path) -> None:
    sample_results().save(tmp_path / "saved.json")
    text = markdown(Results.load(tmp_path / "saved.json"))
    assert text == markdown(sample_results())
    assert "| crop | 0.50 | **1.00** | 0.25 | 0.50 |" in text
    assert "2.000 times the speed of the fastest peer (target: 1.10)" in text
    assert "| 1 KiB | 4.0 | 8.0 |\n| 16 GiB | 20000.0 | - |" in text


def test_real_work_names_the_cases_that_a_peer_wins() -> None:
    text = markdown(sample_results())
    assert "| filter | 0.50 | **1.00** | - | 0.50 |" in text
    assert "1.000 times the speed of the fastest peer (target: 1.30)" in text
    assert "More than 5% behind: filter (0.50)." in text


def test_programs_lead_over_the_fastest_peer_with_each_kind_of_loop() -> None:
    def row(case: str, **seconds: float) -> Row:
        return Row(case, "whole", [8], seconds=seconds)

    rows = [
        row("vadv", ndcuda=0.001, ndcuda_plain=0.002, torch=0.008, jax=0.016),
        row("durbin", ndcuda=2, ndcuda_plain=0.5, torch=3, jax=1),
    ]
    text = markdown(Results("a GPU", programs=rows))
    assert "| vadv | 1.00 | 2.00 | 8.00 | 16.0 | 8.00 | 4.00 |" in text
    assert "2.00 (target: 1.80) with `iterate`, and 2.83 (target: 1.10) with" in text
    assert "More than 10% behind: durbin (0.50)." in text


def test_the_charts_are_drawn_for_light_and_dark_pages(tmp_path: Path) -> None:
    pytest.importorskip("matplotlib")
    from peers.charts import write_charts

    write_charts(sample_results(), tmp_path)
    roots = [ElementTree.parse(path).getroot() for path in tmp_path.iterdir()]
    assert [root.tag.endswith("svg") for root in roots] == [True] * 6


def test_a_run_times_a_peer_on_the_shapes_of_ndcuda(tmp_path: Path) -> None:
    (tmp_path / "bench.py").write_text(RECORDED_BENCH)
    bench = tmp_path / "bench"
    bench.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$0.py" "$@"\n')
    os.chmod(bench, 0o755)
    run = compare("--bench", bench, "--out", tmp_path, "--device=cpu", "--peers=numpy")
    assert run.returncode == 1, run.stderr
    assert "- ndcuda on triad/round: element (3) is 0" in run.stdout
    row = json.loads((tmp_path / "results.json").read_text())["layouts"][0]
    assert (row["shape"], row["useful_bytes"]) == ([31, 47], 8 * 31 * 47)
    assert row["seconds"]["numpy"] > 0


def test_a_library_is_asked_only_for_cases_that_it_has() -> None:
    assert set(NumPy.statements) == set(PROBLEMS)
    assert all(set(each.lacks) <= set(PROBLEMS) for each in LIBRARIES.values())


def test_an_unknown_case_is_refused(tmp_path: Path) -> None:
    run = compare("--out", tmp_path, "--cases", "triad,quad")
    assert run.returncode == 2
    assert '"quad" is not one of triad, chain' in run.stderr
