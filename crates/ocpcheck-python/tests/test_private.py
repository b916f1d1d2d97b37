"""No report, note, warning or exception holds a document's free text."""

import io
import json
import random
import warnings

import pytest
from support import EXAMPLE, TESTDATA, line

import ocpcheck

CANARY = "QZXJ"
SENTENCE = f"{CANARY}, then {CANARY}"
FREE_TEXT = {"title", "detail", "reason", "path", "note", "definition"}
# A sentence in one of these breaks the schema, and is then too much like free text to be shown.
WORDS = {"status", "tier", "at", "started_at", "ocp", "digest", "profile"}
DAMAGE = [f"\nBearer {SENTENCE}\n", f'\n{{"msg": "{CANARY}"}}\n', "\0" * 20, f"/* {CANARY} */"]


def plant(value, rng):
    if isinstance(value, list):
        return [plant(item, rng) for item in value]
    if not isinstance(value, dict):
        return value
    hidden = {key for key in value if key in FREE_TEXT or (key in WORDS and rng.random() < 0.2)}
    members = {key: SENTENCE if key in hidden else plant(member, rng) for key, member in value.items()}
    return members | ({"ext": {"com.example.prompt": CANARY}, "unknown": CANARY} if "id" in value else {})


def documents(rng):
    for path in [EXAMPLE, *sorted((TESTDATA / "rules").glob("E[12]*.fail.ocp.json"))]:
        text = json.dumps(plant(json.loads(path.read_text()), rng), indent=rng.choice([None, 1]))
        at = rng.randrange(len(text))
        yield from (text.encode(), text[:at].encode(), (text[:at] + rng.choice(DAMAGE) + text[at:]).encode())


def texts(report):
    return [
        str(report),
        repr(report),
        json.dumps(report.to_dict()),
        *report.notes,
        str(getattr(report, "salvaged", "")),
    ]


def test_no_report_shows_a_canary(tmp_path):
    shown = []
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for number, data in enumerate(documents(random.Random(1))):
            (tmp_path / f"{number}.ocp.json").write_bytes(data)
            shown += texts(ocpcheck.validate(data, pedantic=True)) + texts(ocpcheck.validate(data, journal=True))
            shown += texts(ocpcheck.migrate(data, io.BytesIO()))
            shown += texts(ocpcheck.salvage(data, io.BytesIO(), drop_invalid=True))
        rejects = io.BytesIO()
        for report in [*ocpcheck.validate_all(tmp_path), *ocpcheck.filter(tmp_path, io.BytesIO(), rejects)]:
            shown += texts(report)
    shown += [str(warning.message) for warning in warned]
    assert [text for text in shown if CANARY[:2] in text] == []
    assert any("a string of 15 characters" in text for text in shown)
    assert CANARY.encode() in rejects.getvalue()


def test_no_exception_shows_a_canary(tmp_path):
    with pytest.raises(ValueError) as refused, ocpcheck.Journal(tmp_path / "a.ocp.journal") as journal:
        journal.append(msg=SENTENCE)
    with pytest.raises(ValueError) as malformed:
        ocpcheck.salvage(line(), io.BytesIO(), header=f'{{"run": {CANARY}}}'.encode())
    assert CANARY[:2] not in f"{refused.value} {malformed.value}"
