"""`tocsin serve`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tocsin.cli import shared
from tocsin.errors import require_extra
from tocsin.options import Reach

DEFAULT_PORT = 8747
State = Annotated[
    Path | None, Option("--state", metavar="FOLDER", help="For the token, the SQLite database and updated models.")
]


@shared.with_scan_options(Reach.SCAN, lambda option: option.name in shared.OF_ONE_RUN or option.flag.intrusive)
def command(
    scan: dict[str, Any],
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = DEFAULT_PORT,
    allowed_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name by which clients reach the service. Repeatable.")
    ] = None,
    certificate: Annotated[
        Path | None, Option(exists=True, metavar="FILE", help="Serve HTTPS with this PEM file.")
    ] = None,
    key: Annotated[
        Path | None, Option(exists=True, metavar="FILE", help="Its private key, if in another file.")
    ] = None,
    state: State = None,
    database: Annotated[
        str | None, Option(metavar="URL", help="postgresql://USER@HOST/NAME instead of SQLite.")
    ] = None,
    max_upload: Annotated[int, Option(min=1, metavar="MIB", help="The largest request with files.")] = 512,
    rate_limit: Annotated[float, Option(min=0.1, metavar="N", help="Requests a second from one client.")] = 200,
    workers: Annotated[int, Option(min=1, metavar="N", help="Processes that scan uploads.")] = 2,
) -> None:
    """Run the HTTP API and the review page."""
    for module in ("fastapi", "uvicorn", "sqlalchemy", "alembic", "prometheus_client", "python_multipart"):
        require_extra("server", module, "The service")
    from tocsin.service.app import serve
    from tocsin.service.config import Config, usual_state

    config = Config(
        state=state or usual_state(),
        database=database,
        allowed_hosts=tuple(allowed_host or ()),
        upload_bytes=max_upload << 20,
        rate=rate_limit,
        workers=workers,
        scan=scan,
    )
    serve(config, host, port, certificate, key)
