"""Runs one target, in the environment that has atheris. An input is files by name, marshalled.

A crash is saved as a folder of those files with its traceback, once for each place that raises,
and the run goes on.
"""

import hashlib
import marshal
import mimetypes
import os
import random
import shutil
import signal
import sys
import traceback
from pathlib import Path

import atheris

HANG_CPU_SECONDS = 5
MAX_MEMORY_MB = 1500
MAX_INPUT_BYTES = 100_000


class Hang(BaseException):
    pass


class Trespass(BaseException):
    """Raised before a connection is opened, or a file outside the run's folder."""


def confine(folder):
    ours = (folder, Path(__file__).parent, Path(__file__).parents[2] / "rules", *sys.path[1:])
    allowed = tuple(map(str, (*ours, sys.prefix, os.devnull)))

    def audit(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen"):
            raise Trespass(event)
        if event == "open" and not isinstance(arguments[0], int):
            path = os.path.normpath(Path.cwd() / os.fsdecode(arguments[0]))
            if not path.startswith(allowed):
                raise Trespass(path)

    mimetypes.init()  # reads the system's tables, which openapi-spec-validator sets off
    sys.addaudithook(audit)


def write_files(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def save_crash(error, files, folder):
    frames = traceback.extract_tb(error.__traceback__)
    last = ([each for each in frames if "/driftlint/" in each.filename] or frames)[-1]
    module = "-".join(Path(last.filename).with_suffix("").parts[-2:])
    crash = folder / f"{type(error).__name__}-{module}-{last.name.strip('<>')}"
    if not crash.exists():
        write_files(files, crash)
        (crash / "traceback.txt").write_text(
            "".join(traceback.format_exception(error)), errors="backslashreplace"
        )


def hang(*_):
    raise Hang


def fuzz(name, seconds, folder, *seed_folders):
    from driftlint.core.errors import UnusableInput
    from tests.atheris_targets.mutations import mutated
    from tests.atheris_targets.targets import TARGETS

    target, folder = TARGETS[name], Path(folder)
    corpus, crashes, work = (folder / each for each in ("corpus", "crashes", "work"))
    seeds = [files for each in seed_folders for files in target.seeds(Path(each))]
    seeds = [files for files in seeds if len(marshal.dumps(files)) < MAX_INPUT_BYTES // 2]
    write_files({hashlib.sha1(b).hexdigest(): b for b in map(marshal.dumps, seeds)}, corpus)
    # What crashed before is tried first, so that only what still crashes is listed.
    shutil.rmtree(crashes, ignore_errors=True)
    crashes.mkdir()
    (work / ".git").mkdir(parents=True, exist_ok=True)  # where the search for settings ends
    os.chdir(work)

    def run(data):
        if not data:
            return
        files, modules = marshal.loads(data), len(sys.modules)
        for path in work.glob("[!.]*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        write_files(files, work)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
            target.run(files)
        except UnusableInput:
            pass
        except BaseException as error:  # a panic in a Rust library is no Exception
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            if isinstance(error, KeyboardInterrupt):
                raise
            if not (isinstance(error, Hang) and len(sys.modules) > modules):
                known = len(list(crashes.iterdir()))
                save_crash(error, files, crashes)
                if len(list(crashes.iterdir())) > known:
                    (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        files = marshal.loads(data) if data else chance.choice(seeds)
        changed = marshal.dumps(mutated(files, chance.choice(seeds), target, chance))
        return changed if len(changed) <= max_size else data

    signal.signal(signal.SIGVTALRM, hang)
    confine(folder)
    flags = {
        "max_total_time": seconds,
        "max_len": MAX_INPUT_BYTES,
        "timeout": 12 * HANG_CPU_SECONDS,  # for a hang in native code
        "rss_limit_mb": MAX_MEMORY_MB,
        "cross_over": 0,
        "report_slow_units": 12 * HANG_CPU_SECONDS,
        "artifact_prefix": f"{crashes}/",
    }
    arguments = [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, run, custom_mutator=mutate)
    atheris.Fuzz()


with atheris.instrument_imports(include=["driftlint"]):
    fuzz(*sys.argv[1:])
