"""`driftlint diff`: picks the two versions of each contract or model, and compares them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from driftlint.api.diff_specs import diff_specs
from driftlint.baseline.suppressions import Suppressions
from driftlint.config import Api, FoundApi
from driftlint.core.errors import UnusableInput
from driftlint.core.protobuf import is_proto_file
from driftlint.core.report import SEVERITIES, Coverage, Report
from driftlint.core.wording import listed
from driftlint.documents.git import Revision, open_revision
from driftlint.documents.sources import is_in_registry, is_path, is_url
from driftlint.options import Options, Paths, names_in
from driftlint.spec import Contract
from driftlint.workspace.contracts import discover, workspace_at
from driftlint.workspace.removed_apps import moved_and_removed
from driftlint.workspace.versions import FileVersion, version_named

_IF_INTENDED = "If the break is intended, commit with SKIP=driftlint-diff."


def diff(
    old: str | Path | None = None,
    new: str | Path | None = None,
    traffic: Paths = (),
    *,
    against: str | None = None,
    options: Options | None = None,
) -> Report:
    """Compare two contracts or two models, either of which may be `GITREF:PATH`.

    One path, or else all that is configured or found, is compared with itself at `against` or HEAD.
    """
    options = (options or Options()).for_run()
    if new is None and old is not None and _is_project(Path(old), options):
        old, options = None, options.within(old)
    options.require_a_rule("diff", {"diff"})
    logs, suppressions = names_in(traffic), Suppressions(options)
    if old is None and new is None:
        reports = list(_diff_configured(against or "HEAD", logs, suppressions))
    else:
        named = [version_named(str(each)) for each in (old, new) if each is not None]
        reports = list(_diff_named(*_old_and_new(named, against), logs, suppressions))
    report = suppressions.close(_joined(reports, options))
    if old is None and against is None and report.fails():  # as the hook runs it
        return replace(report, remarks=(*report.remarks, _IF_INTENDED))
    return report


def _is_project(folder: Path, options: Options) -> bool:
    """Whether a path is a folder with an app in it, and so not a folder of models."""
    project = workspace_at(folder, options).project if folder.is_dir() else None
    return bool(project and any(map(project.is_in_focus, project.entry_files)))


def _old_and_new(named: list[FileVersion], against: str | None) -> tuple[FileVersion, FileVersion]:
    first = named[0]
    if against and (len(named) > 1 or first.revision):
        raise UnusableInput("--against names the old version, and so does an argument. Drop one.")
    if len(named) > 1:
        return first, named[1]
    if is_in_registry(first.path):
        raise UnusableInput(
            "A model in a registry has no old version in git. Name both versions, as in "
            "`driftlint diff models:/NAME@champion models:/NAME@challenger`."
        )
    revision = first.revision or open_revision(against or "HEAD")
    return replace(first, revision=revision), replace(first, revision=None)


def _diff_named(
    old: FileVersion, new: FileVersion, traffic: tuple[str, ...], suppressions: Suppressions
) -> Iterator[Report]:
    if not new.exists:
        remedy = "Check the path; a git ref goes in --against."
        raise UnusableInput(f"{new}: no such file or folder. {remedy}")
    is_same_path = os.path.abspath(old.path) == os.path.abspath(new.path)  # noqa: PTH100
    if not old.exists and not (
        old.revision and is_same_path and old.revision.could_track(old.path)
    ):
        raise UnusableInput(f"{old}: no such file or folder. Check the path.")
    if old.holds_protos or new.holds_protos:
        yield from _diff_folders(old, new, traffic, suppressions)
    elif new.is_spec:
        yield _diff_named_contracts(old, new, traffic, suppressions)
    else:
        yield _filtered(_diff_named_models(old, new, traffic), Api(""), suppressions)


def _diff_folders(
    old: FileVersion, new: FileVersion, traffic: tuple[str, ...], suppressions: Suppressions
) -> Iterator[Report]:
    """Yield a report for the `.proto` files of two folders, and one for any models beside them."""
    from driftlint.api.diff_models import diff_models
    from driftlint.workspace.committed_models import holds_models

    has_models = old.exists and not (old.is_spec or new.is_spec) and holds_models(new)
    if has_models:
        yield _filtered(diff_models(old, new), Api(""), suppressions)
    if old.revision and old.path == new.path and not old.holds_protos:
        yield _skipped(f"the .proto files in {new}, which are new since {old.revision.name}")
        return
    try:
        yield _diff_named_contracts(old, new, traffic, suppressions)
    except UnusableInput as error:
        if traffic or not has_models:
            raise
        yield _skipped(f"the .proto files in {new}, which cannot be compared", str(error))


def _diff_named_contracts(
    old: FileVersion, new: FileVersion, traffic: tuple[str, ...], suppressions: Suppressions
) -> Report:
    for each in (old, new):
        if each.exists and not (each.is_spec or each.holds_protos):
            other = new if each is old else old
            raise UnusableInput(
                f"{each}: not a contract, which {other} is. Give two contracts or two models."
            )
    [api] = suppressions.options.apis(new.path, (), ())
    return _diff_contracts(
        old, new, structs.replace(api, traffic=traffic), suppressions, may_be_broken=False
    )


def _diff_contracts(
    old: FileVersion, new: FileVersion, api: Api, suppressions: Suppressions, *, may_be_broken: bool
) -> Report:
    remote_refs = suppressions.options.remote_refs or api.remote_refs
    after = new.contract(remote_refs, suppressions.options.cache.get("project"))
    if old.revision and not old.exists:
        if (former := old.revision.former_name(old.path)) is None:
            return _skipped(f"{new}, which is new since {old.revision.name}")
        old = replace(old, path=former)
    try:
        before = old.contract(remote_refs)
        error = _unparsed(after, before, hides_all=not after.operations_with_input)
        if not error and (old_error := _unparsed(before, after, hides_all=False)):
            raise UnusableInput(old.shown(old_error))
    except UnusableInput as problem:
        if not may_be_broken:
            raise
        return _skipped(f"{new}, as its old version cannot be read", str(problem))
    if error:
        raise UnusableInput(f"{new.shown(error)}. The app imports it, so {new} was not compared.")
    if before.protos and after.protos:
        from driftlint.api.diff_protos import diff_protos

        report = diff_protos(old, before, after, api, suppressions)
    else:
        report = diff_specs(old, before, after, api, suppressions)
    if new.revision:  # so that nobody looks for its lines in the working tree
        shown = (
            replace(each, location=replace(each.location, file=new.shown(each.location.file)))
            for each in report.findings
        )
        return replace(report, findings=tuple(shown))
    return report


def _unparsed(one: Contract, other: Contract, *, hides_all: bool) -> str | None:
    """Return the error of a file that does not parse, and so keeps two apps from being compared.

    It may only have a newer grammar. So it counts if it `hides_all`, or if the other version parses
    and has fewer places that cannot be worked out.
    """
    own, theirs = (e.source.unparsed if e.source and e.is_lowered else {} for e in (one, other))
    unknown, known = (len(e.source.gaps) if e.source else 0 for e in (one, other))
    hides_more = unknown - len(own) > known - len(theirs)
    hiding = (e for path, e in own.items() if hides_all or (hides_more and path not in theirs))
    return next(hiding, None)


def _diff_named_models(old: FileVersion, new: FileVersion, traffic: tuple[str, ...]) -> Report:
    from driftlint.api.diff_models import diff_models

    if old.exists and old.is_spec:
        raise UnusableInput(
            f"{new}: not a contract, which {old} is. Give two contracts or two models."
        )
    if traffic:
        raise UnusableInput(
            "--traffic needs two specs. To compare a log with a model, run "
            "`driftlint check SPEC --model MODEL --traffic LOG`."
        )
    if old.revision and not old.exists:
        return _skipped(f"{new}, which is new since {old.revision.name}")
    return diff_models(old, new)


def _diff_configured(
    against: str, traffic: tuple[str, ...], suppressions: Suppressions
) -> Iterator[Report]:
    """Yield a report for each configured or found contract and model, compared with a commit.

    An unreadable old version is skipped, so that it cannot block the commit that fixes it.
    """
    options = suppressions.options
    try:
        found = () if options.config.api else discover(options, needs_model=False).apis
    except UnusableInput as error:
        raise UnusableInput(f"Nothing to compare. Name OLD and NEW.\n{error}") from None
    apis, revision = options.apis(None, (), traffic, found), open_revision(against)
    is_local = {api: _is_in_git(FileVersion.of(api.spec).path, revision) for api in apis}
    if not any(is_local.values()):
        raise UnusableInput(
            "No configured spec is kept in this repository, so none has an old version. "
            "Commit one, or name OLD and NEW."
        )
    former: dict[FileVersion, FileVersion] = {}
    if found:
        present = [FileVersion.of(api.spec) for api in apis]
        former, removals = moved_and_removed(present, revision, Path(options.folder or "."))
        yield from (Report((each,), Coverage()) for each in removals)
        yield from _diff_other_protos(present, revision, suppressions)
    for api in apis:
        if is_local[api]:
            new = FileVersion.of(api.spec)
            sides = former.get(new) or replace(new, revision=revision), new
            yield _diff_contracts(
                *sides, structs.replace(api, traffic=traffic), suppressions, may_be_broken=True
            )
        else:
            yield _skipped(f"{FileVersion(api.spec)}, which is not kept in this repository")
    owners = {pattern: api for api in apis for pattern in api.models}
    for pattern, api in owners.items():
        if not is_url(pattern):
            yield _filtered(_diff_configured_model(pattern, revision), api, suppressions)
    if not owners and revision.commit:
        yield from _changed_models(revision, Path(options.folder or "."))


def _changed_models(revision: Revision, folder: Path) -> Iterator[Report]:
    """Yield a remark on the models that have changed, where no API names any to compare."""
    from driftlint.models import has_model_name

    if changed := [each.as_posix() for each in revision.changed(folder) if has_model_name(each)]:
        remedy = "`driftlint check` holds the contract against it"
        yield _skipped(f"the change to {listed(changed, 3)} ({remedy})")


def _diff_other_protos(
    found: Sequence[FileVersion], revision: Revision, suppressions: Suppressions
) -> Iterator[Report]:
    """Yield a report for each gRPC service that is not among the found contracts, or is gone.

    One that cannot be read is skipped, as nobody has asked for it.
    """
    folder = Path(suppressions.options.folder or ".")
    changed = revision.changed(folder) if revision.commit else ()
    if not (protos := [each for each in changed if is_proto_file(each.name)]):
        return
    from driftlint.workspace.other_protos import other_protos

    project = workspace_at(folder, suppressions.options).project
    others, removals = other_protos(project, [Path(e.path) for e in found], protos, revision)
    if removals:
        yield _filtered(Report(tuple(removals), Coverage()), Api(""), suppressions)
    for path in map(Path.as_posix, others):
        sides = FileVersion(path, revision), FileVersion(path)
        try:
            yield _diff_contracts(*sides, FoundApi(path), suppressions, may_be_broken=True)
        except UnusableInput as error:
            yield _skipped(f"{path}, which cannot be compared", str(error))


def _filtered(report: Report, api: Api, suppressions: Suppressions) -> Report:
    return replace(report, findings=suppressions.left(report.findings, "diff", api, None))


def _is_in_git(spec: str, revision: Revision) -> bool:
    """Whether a spec can have an old version in the repository.

    A missing file counts, so that its reader reports it.
    """
    return is_path(spec) and (revision.could_track(spec) or not Path(spec).exists())


def _diff_configured_model(pattern: str, revision: Revision) -> Report:
    from driftlint.api.diff_models import diff_models
    from driftlint.workspace.committed_models import committed_files, glob_base, ignored_models

    path = glob_base(pattern)
    if revision.kind(path) is None:
        return _skipped(f"{pattern}, which {revision.name} does not hold")
    files = committed_files(revision, pattern)
    # Models can be large, and most commits leave them alone.
    changed = revision.changed(Path(os.path.commonpath([path, *files]) or "."))
    if not any(files.get(file) or file.is_relative_to(path) for file in changed):
        if ignored := ignored_models(pattern, revision):
            return _skipped(f"{listed(ignored, 3)}, which git ignores")
        return Report((), Coverage(checked=(f"{pattern} (unchanged)",)))
    try:
        return diff_models(FileVersion(pattern, revision), FileVersion(pattern))
    except UnusableInput as error:
        if not str(error).startswith(f"{revision.name}:"):
            raise
        return _skipped(f"{pattern}, as its old version cannot be compared", str(error))


def _skipped(what: str, *details: str) -> Report:
    return Report((), Coverage(not_checked=(what,), details=details))


def _joined(reports: Sequence[Report], options: Options) -> Report:
    """Merge reports into one, in which findings keep their rank within each severity."""
    findings = [
        settled
        for report in reports
        for each in report.findings
        for settled in options.settle([each])
    ]
    parts = [report.coverage for report in reports]
    logged = max(parts, key=lambda part: part.records)
    coverage = replace(
        logged,
        checked=tuple(phrase for part in parts for phrase in part.checked),
        not_checked=tuple(phrase for part in parts for phrase in part.not_checked),
        details=tuple(phrase for part in parts for phrase in part.details),
    )
    return Report(
        tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))),
        coverage,
        overview=next((report.overview for report in reports if report.overview), None),
        command="diff",
    )
