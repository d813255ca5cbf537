"""Inert files of each format. Their names are reserved ones, and nothing in them is ever run."""

import io
import struct
import zipfile
import zlib

import pycdlib
import pypdf
import zxingcpp
from PIL import Image
from pypdf.generic import DictionaryObject, NameObject, TextStringObject

from tests.compound_file import compound_file

RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def shortcut(target, arguments="", icon=""):
    """MS-SHLLINK: a header that says that a relative path, arguments and an icon follow, in Unicode."""
    header = bytes.fromhex("4c0000000114020000000000c000000000000046") + struct.pack("<I36xI12x", 0xE8, 1)
    texts = (text.encode("utf-16-le") for text in (target, arguments, icon))
    return header + b"".join(struct.pack("<H", len(text) // 2) + text for text in texts) + bytes(4)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def word(body="<w:t>Minutes of the meeting</w:t>", outside=None, members=None):
    """`outside` is a relationship's type and target."""
    related = '<Relationship Id="r1" Type="{}/{}" Target="{}" TargetMode="External"/>'
    return zipped(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
            "word/document.xml": f"<w:document><w:body><w:p><w:r>{body}</w:r></w:p></w:body></w:document>",
            "word/_rels/document.xml.rels": related.format(RELATIONSHIP, *outside) if outside else "<Relationships/>",
            **(members or {}),
        }
    )


def macro_module(source):
    """One chunk that uses no copies (MS-OVBA 2.4.1)."""
    text = f'Attribute VB_Name = "A"\r\n{source}'.encode()
    chunk = b"".join(b"\0" + text[at : at + 8] for at in range(0, len(text), 8))
    return b"compiled form" + struct.pack("<BH", 1, 0xB000 | len(chunk) - 1) + chunk


def packaged(name, content):
    path = name.encode() + b"\0"
    body = b"\x02\0" + path + path + struct.pack("<HHI", 0, 3, len(path)) + path + struct.pack("<I", len(content))
    return compound_file({"\x01Ole10Native": struct.pack("<I", len(body + content)) + body + content})


def _pdf_object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(key): _pdf_object(inner) for key, inner in value.items()})
    return NameObject(value) if value.startswith("/") else TextStringObject(value)


def pdf(action=None, attachment=None, password=None):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(200, 200)
    if action:
        writer.root_object[NameObject("/OpenAction")] = _pdf_object(action)
    if attachment:
        writer.add_attachment(*attachment)
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf_of_pages(*texts):
    writer = pypdf.PdfWriter()
    for text in texts:
        page, drawing = writer.add_blank_page(900, 200), pypdf.generic.DecodedStreamObject()
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
        page[NameObject("/Resources")] = _pdf_object({"/Font": {"/F": font}})
        drawing.set_data(f"BT /F 9 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(drawing)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def qr_code(text, format="PNG"):
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode).to_image(scale=6)
    Image.frombytes("L", code.shape[::-1], bytes(code)).save(buffer := io.BytesIO(), format)
    return buffer.getvalue()


def disc_image(name, content, **schemes):
    image, schemes = pycdlib.PyCdlib(), schemes or {"joliet": 3}
    image.new(**schemes)
    image.add_fp(io.BytesIO(content), len(content), "/A.;1", **{f"{scheme}_path": f"/{name}" for scheme in schemes})
    image.write_fp(buffer := io.BytesIO())
    return buffer.getvalue()


def rar(name, content):
    """RAR 4, with the member stored as it is."""

    def block(sort, flags, body):
        block = struct.pack("<BHH", sort, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(block) & 0xFFFF) + block

    facts = struct.pack("<IIBIIBBHI", len(content), len(content), 2, zlib.crc32(content), 0, 20, 0x30, len(name), 32)
    return b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6)) + block(0x74, 0x8000, facts + name.encode()) + content
