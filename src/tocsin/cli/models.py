"""`tocsin models`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tocsin.cli import learning, serve
from tocsin.detectors import KINDS
from tocsin.errors import TocsinError, require_extra

app = typer.Typer(rich_markup_mode=None)

_SHIPPED = dict(sorted(item for kind in KINDS.values() for item in kind.shipped.items()))
_PUBLISHED = [(kind, kind.published) for kind in KINDS.values() if kind.published]
_LEARNING = [kind.name for kind in KINDS.values() if kind.learns_from_verdicts]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    """List, fetch, inspect and export models."""
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """The models that a scan uses without --model."""
    for name, path in _SHIPPED.items():
        print(f"{name:8}shipped, {path.stat().st_size / 1e6:.1f} MB; `tocsin models show {name}` prints its card")
    for kind, module in _PUBLISHED:
        location = import_module(module).location()
        state = f"at {location}" if location.exists() else "not downloaded; `tocsin models pull` fetches it"
        print(f"{kind.name:8}{import_module(module).NAME}, {state}")


@app.command()
def methods() -> None:
    """The names that --method takes."""
    from tocsin.learn.methods import DEFAULTS, METHODS

    for name, method in sorted(METHODS.items(), key=lambda item: item[1].task, reverse=True):
        remark = " (the default)" if name == DEFAULTS[method.task] else f" (extra: {method.extra})" * bool(method.extra)
        print(f"{name:23}{method.task:12}{method.summary}{remark}")


@app.command()
def pull() -> None:
    """Download the published model for Windows programs, and check its SHA-256."""
    for _, module in _PUBLISHED:
        print(import_module(module).pull())


@app.command()
def show(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, or the name of a shipped model.")],
    format: learning.Format = "text",
) -> None:
    """Print a model's card: its data, split, thresholds and error rates."""
    from tocsin.models import modelfile
    from tocsin.render import figures

    if not (path := Path(model) if Path(model).exists() else _SHIPPED.get(model)):
        raise TocsinError(f"{model}: no such file, and the shipped models with a card are {', '.join(_SHIPPED)}")
    loaded = modelfile.load(path)
    print(figures.as_json(loaded.manifest) if format == "json" else figures.card_text(loaded))


@app.command()
def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model trained with --method mlp.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Ending in .onnx, or .pt2 for torch.export.")
    ],
    half: Annotated[bool, Option("--half", help="Use half precision.")] = False,
) -> None:
    """Write a trained network, with its scaler inside, for use without tocsin."""
    from tocsin.learn.predictor import Predictor
    from tocsin.models import modelfile

    loaded = modelfile.load(model)
    if loaded.manifest.method != "mlp":
        raise TocsinError(f"{model}: only --method mlp can be exported, and this is {loaded.manifest.method}")
    require_extra("neural", "torch", "Exporting a network")
    from tocsin.learn.neural.export import export_network

    predictor = Predictor.from_model(loaded)
    export_network(predictor.estimator, output, predictor.feature_names(), predictor.classes, half=half)


Learning = Annotated[str, Argument(metavar="KIND", help=f"One of {', '.join(_LEARNING)}.")]
Server = Annotated[str, Option("--server", metavar="URL", help="The running service.")]
_USUAL_SERVER = f"http://127.0.0.1:{serve.DEFAULT_PORT}"


@app.command()
def update(kind: Learning, server: Server = _USUAL_SERVER, state: serve.State = None) -> None:
    """Have the running service learn from its verdicts. Exit status 1 means that the update was refused."""
    _ask_service(server, kind, "update", state)


@app.command()
def rollback(kind: Learning, server: Server = _USUAL_SERVER, state: serve.State = None) -> None:
    """Have the running service undo its latest update."""
    _ask_service(server, kind, "rollback", state)


def _ask_service(server: str, kind: str, action: str, state: Path | None) -> None:
    import json
    from urllib.request import ProxyHandler, Request, build_opener

    from tocsin.render.inert import visible
    from tocsin.service.config import read_token, usual_state

    if kind not in _LEARNING:
        raise TocsinError(f"only these kinds learn from verdicts: {', '.join(_LEARNING)}")
    url = f"{server.rstrip('/')}/v1/models/{kind}/{action}"
    token = read_token(state or usual_state())
    try:
        request = Request(url, method="POST")
        request.add_unredirected_header("Authorization", f"Bearer {token}")
        with build_opener(ProxyHandler({})).open(request, timeout=600) as reply:
            outcome = json.load(reply)
    except (OSError, ValueError) as error:
        raise TocsinError(f"{url}: {getattr(error, 'reason', error)}") from error
    print(*map(visible, [outcome["detail"], *outcome.get("doubted", ())]), sep="\n")
    raise typer.Exit(0 if outcome["changed"] else 1)
