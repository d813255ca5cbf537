"""The public mail as plain mailboxes, with the honeypot cut in two by date."""

import lzma
import random
import re
import subprocess
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path

from benchmarks.harness import SHARED

LEGITIMATE = ("bounces", "carriers", "list", "newsletters", "shops")
# Model-labelled from sender, subject and first words, before any was scored: the first 200 of the later half, in a
# seeded order, that pose as an organisation to get logins, payment details, a wallet or a download.
_PHISHING = """
1 4 5 7 8 9 10 11 12 13 15 16 17 20 22 25 26 27 30 31 32 33 34 36 37 41 42 44 45 47 48 50 51 53 57 58 59 61 62 64 65
67 68 70 71 72 73 74 75 76 79 81 83 85 86 87 93 94 95 96 99 100 102 103 104 106 109 110 111 113 114 115 116 121 122
127 128 129 131 133 134 137 140 141 142 143 144 146 148 149 150 151 152 153 154 158 159 160 161 162 164 165 166 168
169 170 172 175 177 178 180 181 184 186 191 193 194 197 199 203 204 206 207 208 209 210 211 212 215 216 217 219 220
222 225 228 232 237 238 239 241 242 244 245 246 247 248 249 250 252 254 256 257 259 262 263 264 265 272 274 277 278
280 281 282 287 288 291 293 294 297 299 303 305 307 308 309 310 311 315 317 320 326 327 328 332 333 334 338 339 340
341 345 346 348 349 351 353 354 355
"""
_SPAMASSASSIN = """
use Mail::SpamAssassin;
my $judge = Mail::SpamAssassin->new({local_tests_only => 1, post_config_text => "use_bayes 0\\ndns_available no\\n"});
for my $path (@ARGV) {
    open my $file, "<", $path or die;
    my $message = $judge->parse(do { local $/; <$file> });
    my $status = $judge->check($message);
    print $status->is_spam ? 1 : 0;
    $status->finish; $message->finish;
}
"""


def _arrival(message: bytes) -> float:
    header = BytesHeaderParser().parsebytes(message)
    for text in (str(header["received"]).rpartition(";")[2], str(header["date"])):
        try:
            return parsedate_to_datetime(text.strip()).timestamp()
        except ValueError, OverflowError:
            continue
    return 0


@cache
def sources() -> dict[str, list[bytes]]:
    """Each source's messages."""
    found = {
        path.name.partition(".")[0]: re.split(rb"(?<=\n)(?=From [^\n]*\n[\w-]+:)", lzma.decompress(path.read_bytes()))
        for path in sorted((SHARED / "mail").glob("*/*.mbox.xz"))
    }
    honeypot = sorted(found.pop("honeypot"), key=_arrival)
    half = len(honeypot) // 2
    return found | {"honeypot, earlier": honeypot[:half], "honeypot, later": honeypot[half:]}


def write_sources(folder: Path) -> dict[str, Path]:
    """All but the honeypot, which no base model trains on, under names that give their class."""
    files = {}
    for name, messages in sources().items():
        if not name.startswith("honeypot"):
            files[name] = folder / f"{'legitimate' if name in LEGITIMATE else 'unwanted'} {name}"
            files[name].write_bytes(b"".join(messages))
    return files


def phishing_sample() -> list[bytes]:
    later = sources()["honeypot, later"]
    order = random.Random(0).sample(range(len(later)), len(later))
    return [later[order[int(place)]] for place in _PHISHING.split()]


def spamassassin(messages: list[bytes], scratch: Path) -> int:
    """How many Debian's SpamAssassin flags, in a namespace that has no network."""
    paths = [scratch / f"{number}.eml" for number in range(len(messages))]
    for path, message in zip(paths, messages, strict=True):
        path.write_bytes(message)
    done = subprocess.run(["unshare", "-n", "perl", "-e", _SPAMASSASSIN, *paths], capture_output=True, check=True)
    return done.stdout.count(b"1")
