import pytest

from driftmeans.features.answer_scales import positions_on_scale


@pytest.mark.parametrize(
    "expected",
    [
        {"Strongly disagree": 1, "Disagree": 2, "Neutral": 3, "Agree": 4, "Strongly agree": 5},
        {"disagree": 2, "AGREE": 4, "Agree": 4},
        {"Somewhat disagree": 2, "Neither agree nor disagree": 3, "Strongly Agree": 5},
        {"Strongly disagree": 1, "Somewhat agree": 5, "Agree": 6},
        {"Very dissatisfied": 1, "Satisfied": 4, "Very satisfied": 5},
        {"Not at all important": 1, "Slightly important": 2, "Very important": 4},
        {"Never": 1, "Sometimes": 3, "Always": 5},
        {"Never": 1, "Once a year": 2, "Once a month": 3, "Once a week": 4},
        {"Poor": 1, "Fair": 2, "Good": 3, "Very good": 4, "Excellent": 5},
        {"low": 1, "medium": 2, "high": 3, "very_high": 4},
        {"En desacuerdo": 2, "De acuerdo": 4, "Totalmente de acuerdo": 5},
        {"1 - Hate it": 1, "2": 2, "4 - Like it": 4, "5 - Love it": 5},
        {"1. Nie": 1, "2) Selten": 2, "3=Oft": 3, "4 (Immer)": 4},
        {"Nope (1)": 1, "Maybe (2)": 2, "Sure (3)": 3},
        {"Under 18": 1, "18-24": 2, "25 to 34": 3, "35 – 64": 4, "65+": 5},
        {"Less than $25,000": 1, "$25,000 - $49,999": 2, "$50k-$100k": 3, "$100,000 or more": 4},
        {"< 1 year": 1, "1 year": 2, "2 years": 3, "10+ years": 4},
        {"Very unreliable": 1, "Unreliable": 2, "Neutral": 3, "Reliable": 4},
        {"Very inaccurate": 1, "Moderately inaccurate": 2, "Moderately accurate": 4},
        {"Not true at all": 1, "Somewhat true": 3, "Mostly true": 4, "Completely true": 6},
        {"Not at all likely": 1, "Unlikely": 2, "Likely": 4, "Extremely likely": 5},
        {"Disagree strongly": 1, "Disagree": 2, "Agree": 4, "Agree strongly": 5},
        {"Never": 1, "Less than once a month": 2, "Monthly": 3, "2-3 times a month": 4},
        {"Every three months": 1, "Once or twice a week": 2, "Almost daily": 3, "Every day": 4},
        {"0": 1, "1-2 times": 2, "3-10 times": 3, "More than 10 times": 4},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_answers_on_a_scale_keep_their_order(expected):
    found = positions_on_scale(sorted(expected))
    assert {answer: found[answer] for answer in expected} == expected


@pytest.mark.parametrize(
    "answers",
    [
        ["red", "green", "blue"],
        ["S", "M"],
        ["Agree", "Disagree", "Oslo"],
        ["1 - Sales", "1 - Support", "2 - Legal"],
        ["10 - North", "20 - South", "30 - West"],
        ["2-1", "3-0", "1-1"],
        ["3M", "7Up", "1A"],
        ["12 Oak", "40 Elm", "77 Pine"],
        ["Very Wood", "Stone", "Wood"],
        ["Weekly", "Monthly", "Prepaid"],
    ],
)
def test_other_values_have_no_order(answers):
    assert positions_on_scale(answers) is None
