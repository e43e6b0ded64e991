import pytest

from driftlint.evidence.collect.common_words import in_common_words


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "'NoneType' object has no attribute 'lower'",
            "'NoneType' object has no attribute 'lower'",
        ),
        ("list index out of range", "list index out of range"),
        ("model version 2026-12 is not loaded", "model version … is not loaded"),
        ("cannot parse 'the model is long'", "cannot parse …"),
        ("cannot parse {'a': 'is not'} as a list", "cannot parse …"),
        ("invalid input: Alex is not in the list of workers", "invalid input: …"),
        ("cannot process input my sister is not in the database", ""),
        ("no value for key asthma", "no value for key …"),
        ("Alex has asthma", ""),
        ("patient is 47", ""),
    ],
)
def test_only_common_words_are_shown(message, shown):
    assert in_common_words(message) == shown
