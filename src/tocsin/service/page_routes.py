"""The page and the extension. Neither holds any data, so they need no token."""

import io
import zipfile
from html import escape
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from tocsin.detectors import KINDS
from tocsin.render.card import WEIGHTS_EXPLAINED, card_css

router = APIRouter(include_in_schema=False)

STATIC = Path(__file__).with_name("static")
# A wheel has the extension in the package, and a clone at its top.
_EXTENSION_FOLDERS = Path(__file__).with_name("extension"), Path(__file__).parents[3] / "extension"


@router.get("/")
def page() -> Response:
    text = (STATIC / "index.html").read_text(encoding="utf-8")
    kinds = "".join(f"<option>{name}</option>" for name in sorted(KINDS))
    return HTMLResponse(text.replace("<!-- kinds -->", kinds).replace("<!-- weights -->", escape(WEIGHTS_EXPLAINED)))


@router.get("/docs")
def api_page() -> Response:
    """FastAPI's own page would load its scripts from another site."""
    return RedirectResponse("/#api")


@router.get("/static/card.css")
def card_styles() -> Response:
    return Response(card_css(), media_type="text/css")


@router.get("/extension.zip")
def extension() -> Response:
    folder, content = next(filter(Path.is_dir, _EXTENSION_FOLDERS)), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, path.name)
    saving = {"Content-Disposition": 'attachment; filename="tocsin-extension.zip"'}
    return Response(content.getvalue(), media_type="application/zip", headers=saving)
