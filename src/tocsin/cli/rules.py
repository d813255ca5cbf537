"""`tocsin rules`."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from tocsin.phrases import counted
from tocsin.render.inert import visible

if TYPE_CHECKING:
    from tocsin.rules.sigma.compiled import Bundle

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    """List the Sigma rules in use, and fetch SigmaHQ's."""
    if context.invoked_subcommand is None:
        list_rules()


def _summary(bundle: Bundle) -> str:
    parts = [counted(len(bundle.detections) + len(bundle.correlations), "rule")]
    parts += [counted(len(bundle.filters), "filter")] if bundle.filters else []
    return ", ".join(parts + ([f"and {bundle.foreign:,} for other logs than Windows'"] if bundle.foreign else []))


@app.command("list")
def list_rules(
    rules: Annotated[list[str] | None, Option(metavar="PATH", help="Also these, as for `scan`.")] = None,
    each: Annotated[bool, Option("--each", help="Give every rule's id, points, title and author.")] = False,
) -> None:
    """The rules that a scan uses, and those that cannot run."""
    from tocsin.rules import library, sigmahq

    in_use, pulled = library.load(rules or ()), library.published()
    print(f"built in  {_summary(library.builtin())}")
    state = f"{_summary(pulled)}, at {sigmahq.location()}" if pulled else "not installed; `tocsin rules pull` adds them"
    print(f"SigmaHQ   {state}")
    if rules:
        print(f"yours     {_summary(library.own(rules))}")
    for failure in in_use.failures:
        print(visible(f"cannot run: {': '.join(filter(None, (failure.file, failure.name, failure.cause)))}"))
    for rule in in_use.rules if each else ():
        print("\t".join(map(visible, (rule.id, f"{rule.points:g}", rule.title, rule.author))))


@app.command()
def pull(
    origin: Annotated[
        str | None, Option("--from", metavar="URL|FILE", help="A mirror or a copy of the repository's tar archive.")
    ] = None,
) -> None:
    """Download SigmaHQ's rules at a pinned commit, and check their digest. Scans use them from then on."""
    from tocsin.rules import library, sigmahq

    logging.getLogger("tocsin").info("fetching %s (%s)", origin or sigmahq.URL, sigmahq.LICENCE)
    sigmahq.pull(origin or sigmahq.URL)
    library.published()
    list_rules()
