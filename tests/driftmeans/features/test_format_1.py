import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from driftmeans.model import Model
from tests.pipeline import run
from tests.uploads import read

RELEASED = Path(__file__).parents[2] / "released" / "format_1"
DOCUMENT = json.loads((RELEASED / "exported_model.json").read_text())
SAID = json.loads((RELEASED / "replies.json").read_text())["finished"]["every kind of column"]


def test_a_migrated_model_gives_the_same_distances_and_no_warning_on_its_own_rows():
    model = Model.model_validate_json(Model.model_validate(DOCUMENT).model_dump_json())
    found = model.predict(read(RELEASED / "people.csv", training_layout=model.encoder.layout))
    assert model.version == 2
    assert found.distances == pytest.approx(SAID["predict"]["distances"], rel=1e-14)
    assert [warning.code for warning in found.warnings] == ["blank-features"]


def test_a_job_that_matches_it_keeps_its_space_and_its_segments():
    model, table = Model.model_validate(DOCUMENT), read(RELEASED / "people.csv")
    rows = [
        dict(zip(table.names, row, strict=True))
        for row in zip(*map(table.cells, table.names), strict=True)
    ]
    outcome = run(rows, reference=model)
    assert outcome.centroids.scaling.divisor == DOCUMENT["encoder"]["divisor"]
    assert outcome.labels.tolist() == SAID["labels"]["labels"]


@pytest.mark.parametrize(
    "damage", [{"fill": [0]}, {"divisor": [0] * 7}, {"inputs": []}, {"layout": {"names": ["a"]}}]
)
def test_a_damaged_one_is_refused(damage):
    with pytest.raises(ValidationError):
        Model.model_validate(DOCUMENT | {"encoder": DOCUMENT["encoder"] | damage})
