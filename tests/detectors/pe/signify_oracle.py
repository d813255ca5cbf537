"""Print EMBER2024's Authenticode columns for each file in a folder, as signify 0.7 reads them.

It runs in a process of its own because signify changes asn1crypto's global tables.
"""

import json
import sys
from pathlib import Path
from unittest.mock import MagicMock

# Only needed to verify, and they fail to import with OpenSSL 3.
for module in ("oscrypto", "certvalidator", "certvalidator.errors"):
    sys.modules[module] = MagicMock()


def columns(path):
    from signify.authenticode import SignedPEFile
    from signify.exceptions import ParseError

    seen, failed, self_signed = [], 0, 0
    try:
        with path.open("rb") as file:
            for signature in SignedPEFile(file).iter_signed_datas():
                seen.append(signature)
                self_signed |= any([cert.issuer == cert.subject for cert in signature.certificates[:-1]])  # noqa: C419
    except ParseError, ValueError, KeyError:
        failed = 1
    stamps = [signature.signer_info.countersigner for signature in seen]
    return {
        "num_certs": len(seen),
        "self_signed": int(self_signed),
        "empty_program_name": int(any(signature.signer_info.program_name is None for signature in seen)),
        "no_countersigner": int(None in stamps),
        "parse_error": failed,
        "chain_max_depth": max([0, *(len(signature.certificates) for signature in seen)]),
        "latest_signing_time": max([0, *(stamp.signing_time.timestamp() for stamp in stamps if stamp)]),
    }


if __name__ == "__main__":
    results = {}
    for path in Path(sys.argv[1]).iterdir():
        try:
            results[path.name] = columns(path)
        except TypeError, AttributeError, NotImplementedError, OverflowError:
            # The reference extractor crashes here, so the format gives such a file no value.
            continue
    json.dump(results, sys.stdout)
