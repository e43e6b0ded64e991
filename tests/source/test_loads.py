"""Which file an app serves. The retrained model is the one that shows a finding."""

import json

import pytest
from source.kit import DUMPED, app, check, model, project, write
from support.cli import driftlint as command

import driftlint

STALE = ["stale-enum vehicle drone"]
LOADS = {
    "relative": 'model = joblib.load("store/v2/eta.pkl")',
    "from the file": """
        ROOT = Path(__file__).resolve().parent.parent
        model = joblib.load(ROOT / "store" / "v2" / "eta.pkl")
    """,
    "os.path": """
        HERE = os.path.dirname(os.path.abspath(__file__))
        with open(os.path.join(HERE, "..", "store", "v2", "eta.pkl"), "rb") as file:
            model = pickle.load(file)
    """,
    "another module's constant": """
        from service.paths import VERSION
        model = joblib.load(f"store/v{VERSION}/eta.pkl")
    """,
    "an environment variable's default": """
        model = joblib.load(os.getenv("MODEL", "store/v2/eta.pkl"))
    """,
    "an environment variable that the image sets": 'model = joblib.load(os.environ["ETA_FILE"])',
    "settings": """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            model_dir: Path = Path("store/v2")
        model = joblib.load(Settings().model_dir / "eta.pkl")
    """,
    "a path in the container": 'model = joblib.load("/srv/app/store/v2/eta.pkl")',
    "a Windows path": r'model = joblib.load("store\\v2\\eta.pkl")',
    "the newest version": 'model = joblib.load(sorted(Path("store").glob("*/eta.pkl"))[-1])',
    "a format": 'model = joblib.load("%s/v%d/eta.pkl" % ("store", 2))',
    "a helper": """
        def load(name, version="v2"):
            return joblib.load(Path("store") / version / f"{name}.pkl")
        model = load("eta")
    """,
    "at start-up": """
        model = None
        @app.on_event("startup")
        def start():
            global model
            model = joblib.load("store/v2/eta.pkl")
    """,
    "a lazy wrapper": """
        class Forecaster:
            _fitted = None
            def predict(self, rows):
                if self._fitted is None:
                    self._fitted = joblib.load("store/v2/eta.pkl")
                return self._fitted.predict(rows)
        model = Forecaster()
    """,
    "a module that is named as a library's is": """
        from resources import FOLDER
        model = joblib.load(f"file://{FOLDER}/eta.pkl")
    """,
    "a booster if there is one": """
        import xgboost
        if os.path.exists("best.json"):
            model = xgboost.XGBClassifier()
            model.load_model("best.json")
        else:
            model = joblib.load("store/v2/eta.pkl")
    """,
    "the first of several that exists": """
        places = [Path(f"store/v{n}/eta.pkl") for n in (4, 3, 2)]
        model = joblib.load(next((each for each in places if each.exists()), None))
    """,
    "an unpickler of its own": """
        class Renaming(pickle.Unpickler):
            def find_class(self, module, name): ...
        model = Renaming(open("store/v2/eta.pkl", "rb")).load()
    """,
    "a pickle that is no model beside it": """
        import cache
        session = pickle.loads(cache.get("session"))
        model = pickle.loads(Path("store/v2/eta.pkl").read_bytes())
    """,
    "the first place that has it": """
        try:
            model = joblib.load("best.pkl")
        except FileNotFoundError:
            model = joblib.load("store/v2/eta.pkl")
    """,
}


@pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
def test_the_file_that_is_loaded_is_the_one_that_is_checked(tmp_path, load):
    files = {
        "service/main.py": app(model=None, setup=load),
        "service/resources.py": "FOLDER = 'store/v2'",
        "service/paths.py": "VERSION = 2",
        "Dockerfile": "ENV ETA_FILE=/srv/store/v2/eta.pkl",
        "store/v1/eta.pkl": model("pipeline"),
        "store/v2/eta.pkl": model("retrained"),
    }
    assert check(write(tmp_path, files)) == STALE


def test_a_lifespan_and_a_dependency_lead_to_the_model(tmp_path):
    setup = """
        from contextlib import asynccontextmanager
        @asynccontextmanager
        async def lifespan(app):
            app.state.model = joblib.load("retrained.joblib")
            yield
        def served(request: Request):
            return request.app.state.model
        app = FastAPI(lifespan=lifespan)
    """
    source = app(model=None, setup=setup).replace("app = FastAPI()\n", "")
    source = source.replace("d: Delivery", "d: Delivery, model=Depends(served)")
    assert check(project(tmp_path, source)) == STALE


LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


@pytest.mark.parametrize(
    ("path", "files", "cause"),
    [
        ('"eta.pkl"', {}, "is not in the project"),
        ('"eta.pkl"', {"eta.pkl.dvc": "outs: []"}, "DVC"),
        ('"eta.pkl"', {"eta.pkl": LFS_POINTER}, "LFS"),
        ('"eta.pkl"', {"eta.pkl": model("pipeline").read_bytes()[:900]}, "cannot be read"),
        ('"eta.pkl"', {"eta.pkl": b""}, "cannot be read"),
        ('"s3://bucket/eta.pkl"', {}, "outside the project"),
        ('os.environ["MODEL"]', {}, "does not say which file"),
        ("None", {}, "does not say which file"),
    ],
)
def test_a_served_model_that_was_not_read_never_passes(tmp_path, path, files, cause):
    source = app(model=None, setup=f"model = joblib.load({path})")
    [finding] = driftlint.check(write(tmp_path, {"main.py": source, **files})).findings
    assert (finding.rule, finding.severity) == ("unguarded-model", "error")
    assert cause in finding.message
    assert "joblib.load" in finding.location.source_line


@pytest.mark.parametrize("path", ["../outside.joblib", "{outside}", "link.joblib"])
def test_a_path_that_leads_out_of_the_project_is_not_followed(tmp_path, path):
    outside = write(tmp_path, {"outside.joblib": model("retrained")}) / "outside.joblib"
    load = f"model = joblib.load({path.format(outside=outside)!r})"
    folder = write(tmp_path / "project", {"main.py": app(model=None, setup=load)})
    (folder / "link.joblib").symlink_to(outside)
    assert check(folder) == ["unguarded-model"]


def test_a_snapshot_stands_in_for_a_model_that_is_kept_elsewhere(tmp_path):
    snapshot = command("inspect", model("retrained"), "--format", "json").out
    files = {
        "main.py": app(model=None, setup='model = joblib.load("/mnt/eta.pkl")'),
        "model-snapshot.json": snapshot,
        "driftlint.toml": '[[api]]\nspec = "main.py"\nmodels = ["model-snapshot.json"]',
    }
    assert check(write(tmp_path, files)) == STALE
    assert check(write(tmp_path, {"eta.pkl": model("retrained")})) == STALE


def test_a_configured_model_that_is_not_the_served_one_fails(tmp_path):
    project(tmp_path, app(model="retrained"), **{"old.joblib": model("pipeline")})
    write(tmp_path, {"driftlint.toml": '[[api]]\nspec = "main.py"\nmodels = ["old.joblib"]'})
    assert check(tmp_path) == [*STALE, "unguarded-model"]


def test_the_next_model_can_be_tried_before_it_is_served(tmp_path):
    assert check(project(tmp_path, app()), model("retrained")) == [*STALE, "unguarded-model?"]


def test_a_new_version_beside_the_configured_one_fails(tmp_path):
    spec = driftlint.export(project(tmp_path / "app", app()))
    files = {
        "openapi.json": json.dumps(spec),
        "models/v1/model.joblib": model("pipeline"),
        "driftlint.toml": '[[api]]\nspec = "openapi.json"\nmodels = ["models/v1/model.joblib"]',
    }
    assert check(folder := write(tmp_path / "spec", files)) == []
    assert check(write(folder, {"models/v2/model.joblib": model("retrained")})) == [
        "unguarded-model"
    ]


def test_a_settings_file_that_does_not_parse_is_named(tmp_path):
    load = 'import yaml\nmodel = joblib.load(yaml.safe_load(open("settings.yaml"))["path"])'
    files = {"main.py": app(model=None, setup=load), "settings.yaml": "path: [eta.pkl"}
    report = driftlint.check(write(tmp_path, files))
    assert [each.rule for each in report.findings] == ["unguarded-model"]
    assert "settings.yaml" in " ".join(report.coverage.not_checked)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("early\nlate\non_time\n", []),
        ("\ufeffearly\r\nlate\r\non_time\r\n \r\n\r\n", []),
        ("early\nlate\n", ["model-conflict"]),
    ],
)
def test_a_file_of_class_names_must_fit_the_model(tmp_path, labels, expected):
    setup = 'NAMES = [line.strip() for line in open("labels.txt")]'
    source = app("NAMES[model.predict([[d.distance_km, d.parcels]])[0]]", "numbered", setup)
    assert check(project(tmp_path, source, **{"labels.txt": labels.encode()})) == expected


def test_a_model_that_an_unknown_library_loads_is_named(tmp_path):
    source = app(setup='import edge\nsecond = edge.Interpreter(model_path="eta.tflite")')
    report = driftlint.check(project(tmp_path, source, **{"eta.tflite": ""}))
    assert "eta.tflite, which `Interpreter` loads at" in " ".join(report.coverage.not_checked)


def test_a_model_that_is_used_only_if_it_is_there_is_a_warning(tmp_path):
    setup = """
        models = {"basic": model}
        if os.path.exists("tuned.pkl"):
            models["tuned"] = joblib.load("tuned.pkl")
    """
    handler = f'model = models["tuned"] if "tuned" in models else models["basic"]\n{DUMPED}'
    both = f'if "tuned" in models:\n    models["tuned"].predict([[d.parcels]])\n{DUMPED}'
    assert check(project(tmp_path, app(handler, setup=setup))) == []
    assert check(project(tmp_path, app(both, setup=setup))) == ["unguarded-model?"]


@pytest.mark.parametrize(
    "name", ['{"a": "estimator.joblib"}.get(d.kind, "estimator.joblib")', 'f"{d.kind}.joblib"']
)
def test_a_file_that_the_request_chooses_is_not_taken_for_a_scaler(tmp_path, name):
    row = 'joblib.load("prepare.joblib").transform(pd.DataFrame([d.model_dump()]))'
    source = app(f"joblib.load({name}).predict({row})", None, kind="str")
    others = {f"{each}.joblib": model(each) for each in ("scaler", "estimator")}
    assert check(project(tmp_path, source, **others)) == []


def test_no_value_of_a_dotenv_file_reaches_the_report(tmp_path):
    load = "model = joblib.load(f\"https://store.test/eta.pkl?key={os.getenv('TOKEN')}\")"
    files = {"main.py": app(DUMPED, None, load), ".env": "TOKEN=hunter2-secret"}
    run = command("check", "--verbose", cwd=write(tmp_path, files))
    assert run.code == 1
    assert "hunter2" not in run.out + run.err
