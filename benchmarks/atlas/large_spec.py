"""A 3 MB spec: Atlas's operations and schemas many times over, with prose as real specs have."""

import re
from pathlib import Path

from benchmarks.atlas.logs import SPEC
from benchmarks.atlas.requests import Dice

SIZE = 3_000_000


def write_large_spec(path: Path) -> Path:
    head, paths, responses, schemas = re.split(
        r"(?m)^(?:paths|components|  schemas):\n", SPEC.read_text(encoding="utf-8")
    )
    dice = Dice(1)
    described = re.sub(
        r"(?m)^( +)type: object$",
        lambda line: f"{line[0]}\n{line[1]}description: {dice.text(15, 40)}",
        schemas,
    )
    copies = range(SIZE // len(paths + described))
    all_paths = "".join(_renamed(paths, copy) for copy in copies)
    all_schemas = "".join(
        re.sub(r"(?m)^    (\w+):$", rf"    \g<1>{copy}:", _renamed(described, copy))
        for copy in copies
    )
    text = f"{head}paths:\n{all_paths}components:\n{responses}  schemas:\n{all_schemas}"
    path.write_text(text, encoding="utf-8")
    return path


def _renamed(text: str, copy: int) -> str:
    return re.sub(r"schemas/\w+|operationId: \w+|/v1", rf"\g<0>{copy}", text)
