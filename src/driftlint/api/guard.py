"""Works out which served models a run has not checked."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from driftlint.api.git import is_left_out
from driftlint.core.declaration import Model
from driftlint.core.names import stem_of
from driftlint.core.serving import Load, Serving, Unguarded
from driftlint.models.files import name_from


def unguarded_loads(
    serving: Serving,
    given: Sequence[str],
    models: Sequence[Model],
    *,
    is_configured: bool,
    is_bound: bool,
) -> Iterator[Unguarded]:
    """Yields the files that an app loads, and that are unreadable or not the given ones.

    `given` are the paths and patterns that `models` were read from.
    """
    sources = {model.source for model in models}
    read = {Path(load.path).name for load in serving.loads if not load.problem}
    is_replaced = is_bound and bool(models)
    for load in serving.loads:
        if load.problem and (load.stand_in in sources or (is_replaced and not load.is_estimator)):
            continue
        if load.problem and (load.is_called or Path(load.path).name not in read):
            is_mild = is_bound and (not load.is_called or is_left_out(load.path))
            reason = "unread" if load.path else "unnamed"
            yield Unguarded(load.path, reason, load.clause, load.problem, load.stand_in, is_mild)  # type: ignore[arg-type]
        elif models and load.is_estimator and not _is_given(load, given, models):
            yield Unguarded(
                load.path,
                "unlisted" if is_configured else "replaced",
                load.clause,
                is_mild=not is_configured,
            )


def unchecked_siblings(
    given: Sequence[str], others: Sequence[str], models: Sequence[Model]
) -> Iterator[Unguarded]:
    """Yields the other versions of a configured model that lie beside it.

    `others` are the models that the configuration lists for its other APIs.
    """
    from driftlint.models import find_models

    for path in (Path(each) for each in given if Path(each).exists()):
        own = next((model for model in models if _is_within(Path(model.source), path)), None)
        parts = [part for part in (path, path.parent) if part.name and part.name != ".."]
        for part in parts if own else ():
            for sibling in sorted(part.parent.iterdir()):
                is_version = sibling.suffix == part.suffix and stem_of(sibling.stem) == stem_of(
                    part.stem
                )
                if sibling != part and (
                    is_version
                    or (
                        part.is_dir()
                        and sibling.is_dir()
                        and not stem_of(part.name) + stem_of(sibling.name)
                    )
                ):
                    found = find_models(sibling) if sibling.is_dir() else [sibling]
                    unlisted = (
                        each
                        for each in found
                        if not any(_is_matched(each, pattern) for pattern in (*given, *others))
                    )
                    yield from (Unguarded(each.as_posix(), "sibling") for each in unlisted)


def _is_given(load: Load, given: Sequence[str], models: Sequence[Model]) -> bool:
    path = Path(load.path)
    # An export or a snapshot has the model's name, and is another kind of file.
    is_export = any(
        model.name == name_from(path) and Path(model.source).suffix != path.suffix
        for model in models
    )
    return (
        is_export
        or any(_is_matched(path, pattern) for pattern in given)
        or any(_is_within(Path(m.source), path) for m in models)
    )


def _is_matched(path: Path, pattern: str) -> bool:
    return any(
        _is_within(path, Path(match)) for match in (pattern, *glob.glob(pattern, recursive=True))
    )  # noqa: PTH207


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
