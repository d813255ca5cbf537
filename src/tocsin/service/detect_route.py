"""`/detect`: the one-number answer on a Windows program that other scanners' clients expect."""

from fastapi import APIRouter, HTTPException, Request, Response

from tocsin.detectors.pe import KIND
from tocsin.service.messages import Detection, answer, documented
from tocsin.service.scan_routes import scan_uploads

router = APIRouter(tags=["Scanning"])


@router.post("/detect", **documented(Detection, uploads=True))
async def detect(request: Request) -> Response:
    """Judge one uploaded Windows program. One that cannot be assessed in full is an error, unless it is flagged."""
    report = await scan_uploads(request, 1)
    programs = [finding for finding in report.findings if finding.kind == KIND.name]
    is_whole = all(record.status in ("assessed", "ignored") for record in report.coverage)
    if len(programs) == 1 and (is_whole or programs[0].flagged):
        return answer(Detection(programs[0].score, programs[0].flagged))
    if not programs and is_whole and [record.kind for record in report.coverage] == [KIND.name]:
        return answer(Detection(0.0, False))  # It is on the allow list.
    causes = [record.notes[0] for record in report.coverage if record.notes and record.status != "assessed"]
    raise HTTPException(422, f"not assessed: {causes[0] if causes else 'the upload is not one Windows program'}")
