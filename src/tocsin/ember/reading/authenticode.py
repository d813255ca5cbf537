"""The structure of a program's Authenticode signatures, as columns of the model.

EMBER2024 read signatures with signify 0.7, so what counts as a parse error follows that library's rules: a field
that it decodes must decode here.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from asn1crypto import cms, core, tsp, x509

from tocsin.ember.features.ember import SIGNATURE_COLUMNS
from tocsin.ember.reading import authenticode_types as spc

_DIGESTS = ("md5", "sha1", "sha256", "sha384", "sha512")
_CONTENT_TYPE, _DIGEST, _SIGNING_TIME, _COUNTERSIGNATURE = (f"1.2.840.113549.1.9.{last}" for last in (3, 4, 5, 6))
_TIMESTAMP_INFO = "1.2.840.113549.1.9.16.1.4"
_MICROSOFT = "1.3.6.1.4.1.311"
_INDIRECT_DATA, _STATEMENT, _OPUS, _IMAGE_DATA = (f"{_MICROSOFT}.2.1.{last}" for last in (4, 11, 12, 15))
_NESTED, _TIMESTAMP_TOKEN = f"{_MICROSOFT}.2.4.1", f"{_MICROSOFT}.3.3.1"
_EXTENSIONS = {f"{_MICROSOFT}.2.1.10": spc.AgencyInformation, f"{_MICROSOFT}.2.1.27": spc.FinancialCriteria}

Attributes = dict[str, list[Any]]


class Signature(NamedTuple):
    program_name: str | None
    countersigned_at: float | None
    certificates: list[bytes]
    signer_serial: int


class Authenticode(NamedTuple):
    columns: dict[str, float]
    signer: str | None
    """The name on the first signer's certificate, which anyone can write there."""


def _expect(condition: object) -> None:
    if not condition:
        raise ValueError("not a well-formed Authenticode signature")


def _decode(structure: Any, *fields: str) -> list[Any]:
    return [structure[name].native for name in fields]


def _check_digest(algorithm: Any) -> None:
    name, parameters = _decode(algorithm, "algorithm", "parameters")
    _expect(name in _DIGESTS and not parameters)


@lru_cache(maxsize=512)
def _certificate(encoded: bytes) -> Any:
    """The decoded body of a certificate. A few authorities' certificates are in most signatures."""
    certificate = x509.Certificate.load(encoded)
    _decode(certificate, "signature_algorithm", "signature_value")
    body = certificate["tbs_certificate"]
    _decode(body, "version", "serial_number", "extensions")
    _ = body["issuer"], body["subject"]
    _decode(body["validity"], "not_before", "not_after")
    _decode(body["subject_public_key_info"]["algorithm"], "algorithm", "parameters")
    body["subject_public_key_info"]["public_key"].dump()
    for extension in body["extensions"]:
        if layout := _EXTENSIONS.get(extension["extn_id"].dotted):
            _ = layout.load(bytes(extension["extn_value"])).native
    return body


def _name_parts(name: Any) -> list[tuple[str, Any]]:
    return [(part[0]["type"].dotted, part[0]["value"].native) for part in name.chosen]


def _single(attributes: Attributes, oid: str) -> Any:
    """The value of an attribute that may have only one, or None where it is absent."""
    if oid not in attributes:
        return None
    (value,) = attributes[oid]
    return value


def _signer(info: Any, content_type: str | None) -> tuple[Attributes, Attributes, float | None]:
    """Signed and unsigned attributes, and the time of the countersignature."""
    _expect(info["sid"].name == "issuer_and_serial_number")
    _ = info["sid"].chosen["issuer"], _decode(info["sid"].chosen, "serial_number")
    signed, unsigned = (
        {attribute["type"].dotted: list(attribute["values"]) for attribute in info[name]}
        for name in ("signed_attrs", "unsigned_attrs")
    )
    _decode(info["signature_algorithm"], "algorithm")
    _decode(info, "signature")
    _check_digest(info["digest_algorithm"])
    _expect(_CONTENT_TYPE in signed and _DIGEST in signed)
    _ = [_single(signed, oid).native for oid in (_DIGEST, _SIGNING_TIME) if oid in signed]
    _expect(content_type in (_single(signed, _CONTENT_TYPE).dotted, None))
    if (countersigner := _single(unsigned, _COUNTERSIGNATURE)) is None:
        return signed, unsigned, None
    return signed, unsigned, _signer(countersigner, None)[0][_SIGNING_TIME][0].native.timestamp()


def _signed_data(envelope: Any, content_type: str, layout: type) -> tuple[Any, Any, list[bytes]]:
    """A PKCS #7 envelope's signed data, its content and its certificates."""
    _expect(envelope["content_type"].native == "signed_data")
    signed_data = envelope["content"]
    (digest,) = signed_data["digest_algorithms"]
    _check_digest(digest)
    wrapper = signed_data["encap_content_info"]
    _expect(wrapper["content_type"].dotted == content_type and len(signed_data["signer_infos"]) == 1)
    content = wrapper["content"]
    if isinstance(content, core.ParsableOctetString | core.Any):
        content = content.parse(layout)
    certificates = [choice.chosen.dump() for choice in signed_data["certificates"] if choice.name == "certificate"]
    for certificate in certificates:
        _certificate(certificate)
    return signed_data, content, certificates


def _timestamp(token: Any) -> float:
    signed_data, info, _ = _signed_data(token, _TIMESTAMP_INFO, tsp.TSTInfo)
    _signer(signed_data["signer_infos"][0], _TIMESTAMP_INFO)
    version, time, *_ = _decode(info, "version", "gen_time", "policy", "serial_number", "accuracy")
    _expect(version == "v1")
    _ = getattr(info["tsa"], "chosen", None)
    _check_digest(info["message_imprint"]["hash_algorithm"])
    _decode(info["message_imprint"], "hashed_message")
    return float(time.timestamp())


def _signatures(envelope: Any) -> list[Signature]:
    """A signature, then those nested in it."""
    signed_data, content, certificates = _signed_data(envelope, _INDIRECT_DATA, spc.IndirectData)
    _expect(content["data"]["type"].dotted == _IMAGE_DATA and not signed_data["crls"])
    _decode(content["data"]["value"], "flags", "file")
    _check_digest(content["message_digest"]["digest_algorithm"])
    _decode(content["message_digest"], "digest")
    info = signed_data["signer_infos"][0]
    signed, unsigned, countersigned_at = _signer(info, _INDIRECT_DATA)
    if (statement := _single(signed, _STATEMENT)) is not None:
        _ = spc.Statement.load(statement.dump()).native
    program_name = None
    if (opus := _single(signed, _OPUS)) is not None:
        program_name = _decode(spc.Opus.load(opus.dump()), "program_name", "more_info", "publisher_info")[0]
    if (token := _single(unsigned, _TIMESTAMP_TOKEN)) is not None:
        _expect(countersigned_at is None)
        countersigned_at = _timestamp(token)
    own = Signature(program_name, countersigned_at, certificates, info["sid"].chosen["serial_number"].native)
    return [own, *(signature for nested in unsigned.get(_NESTED, []) for signature in _signatures(nested))]


def _envelopes(data: bytes, pe: Any) -> Iterator[bytes]:
    """The PKCS #7 entries of the certificate table. A malformed table counts as ending there, not as an error."""
    header, header_size = pe.OPTIONAL_HEADER, pe.FILE_HEADER.SizeOfOptionalHeader
    entry = {0x10B: 128, 0x20B: 144}.get(header.Magic)
    header_end = header.get_file_offset() + header_size
    if entry is None or header.NumberOfRvaAndSizes < 5 or header_size < entry + 8 or header_end > len(data):
        return
    position, size = struct.unpack_from("<II", data, header.get_file_offset() + entry)
    end = position + size
    while header_end <= position < end <= len(data) and position + 8 <= len(data):
        length, revision, kind = struct.unpack_from("<IHH", data, position)
        if length <= 8 or position + length > end or revision != 0x200:
            return
        if kind == 2:
            yield data[position + 8 : position + length]
        position += length + -length % 8


def _signer_name(signature: Signature) -> str | None:
    for body in map(_certificate, signature.certificates):
        if body["serial_number"].native == signature.signer_serial:
            try:
                names = body["subject"].native
            except ValueError, TypeError:
                return None
            return str(names.get("common_name") or names.get("organization_name") or "") or None
    return None


def read_authenticode(data: bytes, pe: Any) -> Authenticode:
    columns: dict[str, float] = dict.fromkeys(SIGNATURE_COLUMNS, 0)
    signer = None
    try:
        for envelope in _envelopes(data, pe):
            for signature in _signatures(cms.ContentInfo.load(envelope)):
                columns["num_certs"] += 1
                if signature.program_name is None:
                    columns["empty_program_name"] = 1
                if signature.countersigned_at is None:
                    columns["no_countersigner"] = 1
                else:
                    columns["latest_signing_time"] = max(columns["latest_signing_time"], signature.countersigned_at)
                    columns["signing_time_diff"] = signature.countersigned_at - pe.FILE_HEADER.TimeDateStamp
                columns["chain_max_depth"] = max(columns["chain_max_depth"], len(signature.certificates))
                # The format never looks at the last certificate.
                for body in map(_certificate, signature.certificates[:-1]):
                    if _name_parts(body["issuer"]) == _name_parts(body["subject"]):
                        columns["self_signed"] = 1
                signer = signer or _signer_name(signature)
    except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
        columns["parse_error"] = 1
    return Authenticode(columns, signer)
