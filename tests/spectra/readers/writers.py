"""Small simulated files in each format, for the tests and as seeds for the fuzzer."""

import io
import struct
import zipfile

import numpy as np
import openpyxl

VALUES = [0.25, 0.5, -0.125, 0.75]


def workbook(*sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Sheet {index + 1}")
        sheet.sheet_state = "hidden" if index in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods(rows):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        return f'<table:table-cell office:value-type="float" office:value="{value}">'

    lines = ("".join(cell(value) + "</table:table-cell>" for value in row) for row in rows)
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": "<office:document-content><office:body><office:spreadsheet><table:table "
            f'table:name="Scans">{table}</table:table></office:spreadsheet></office:body>'
            "</office:document-content>",
        }
    )


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


def jcamp(table="1100 10 20\n1104 30 45", form="XYDATA= (X++(Y..Y))", title="wheat", **labels):
    usual = {"XUNITS": "NANOMETERS", "YUNITS": "ABSORBANCE", "FIRSTX": 1100, "LASTX": 1106}
    records = {**usual, "NPOINTS": 4, **labels}
    header = "".join(f"##{label}= {value}\n" for label, value in records.items())
    return f"##TITLE= {title}\n{header}##{form}\n{table}\n##END=\n".encode()


def linked(*blocks):
    header = f"##TITLE= set\n##DATA TYPE= LINK\n##BLOCKS= {len(blocks)}\n".encode()
    return header + b"".join(blocks) + b"##END=\n"


def spc(scans=(VALUES,), *, form="f4", order="<", x_kind=3, y_kind=2, axis=None, own_axes=False):
    """Integer forms are scaled by an exponent of 1."""
    exponent = -128 if form == "f4" else 1
    flags = (form == "i2") | 0x04 * (len(scans) > 1) | 0x80 * (axis is not None) | 0x40 * own_axes
    version = 0x4B if order == "<" else 0x4C
    fields = (flags, version, exponent, len(scans[0]), 1100, 1106, len(scans), x_kind, y_kind)
    content = struct.pack(order + "BBxbIddIBB", *fields).ljust(512, b"\0")
    positions = b"" if axis is None else np.array(axis, order + "f4").tobytes()
    content += b"" if own_axes else positions
    for values in scans:
        content += struct.pack(order + "xb14xI12x", exponent, len(values))
        content += positions if own_axes else b""
        scale = 1 if form == "f4" else 2 ** (8 * int(form[1]) - exponent)
        content += (np.array(values) * scale).astype(order + form).tobytes()
    return content


def opus_parameters(**parameters):
    block = b""
    for key, value in parameters.items():
        if isinstance(value, str):
            form, packed = 2, value.encode("latin-1").ljust(32, b"\0")
        else:
            form, packed = (
                (0, struct.pack("<i", value)) if key == "NPT" else (1, struct.pack("<d", value))
            )
        block += struct.pack("<4sHH", key.encode(), form, len(packed) // 2) + packed
    return block + b"END\0\0\0\0\0"


def opus(results=None, name="wheat", points=4):
    """`results` maps a block's type to its values."""
    blocks = {0xA0: opus_parameters(SNM=name), 0x20: opus_parameters(SRN="4711")}
    for kind, values in (results or {0x100F: VALUES}).items():
        blocks[kind] = np.array(values, "<f4").tobytes()
        blocks[kind | 0x10] = opus_parameters(
            NPT=points,
            FXV=9000,
            LXV=8976,
            CSF=1,
            DXU="WN",
            DAT="02/01/2027",
            TIM="09:30:00 (GMT+1)",
        )
    directory, start = b"", 24 + 12 * len(blocks)
    for kind, block in blocks.items():
        directory += struct.pack("<III", kind, len(block) // 4, start)
        start += len(block)
    header = b"\n\n\xfe\xfe" + struct.pack("<dIII", 920622, 24, len(blocks), len(blocks))
    return header + directory + b"".join(blocks.values())


def omnic(title=b"wheat", x_kind=1, y_kind=17):
    description = struct.pack("<4xIIIff", len(VALUES), x_kind, y_kind, 9000, 8976)
    header = b"Spectral Data File".ljust(30, b"\0") + struct.pack("<264sHI4x", title, 2, 0)
    directory = struct.pack("<HII6xHII6x", 2, 336, 24, 3, 360, 4 * len(VALUES))
    return header + directory + description + np.array(VALUES, "<f4").tobytes()


def ocean(settings=""):
    return (
        f"SpectraSuite Data File\r\nUser: José\r\nSpectrometers: NQ5100\r\n{settings}"
        "Number of Pixels in Processed Spectrum: 3\r\n"
        ">>>>>Begin Processed Spectral Data<<<<<\r\n900,5\t0,1\r\n902,5\t0,2\r\n904,5\t0,35\r\n"
        ">>>>>End Processed Spectral Data<<<<<\r\n"
    ).encode("cp1252")


def nirscan():
    return (
        b"Method:,Column 1,,\nSystem Temp hundredths:,2587,,\nSerial Number:,6100014,,\n"
        b"Scan Config Name:,Column 1,,\nNumber of Measurement points:,3,,\n"
        b"Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)\n"
        b"901.5,0.2,90000.0,56786.0\n905.4,0.3,100000.0,50119.0\n909.3,0.4,110000.0,43792.0\n"
    )


def foss(samples=(("wheat", VALUES, [12.5, 0, 1.1]),), deleted=(), names=("Protein", "Oil", "Ash")):
    """Two detectors of two points each."""
    header = struct.pack("<5H", 2, len(samples) - len(deleted), len(deleted), 4, len(names))
    header = header.ljust(151, b"\0") + struct.pack("<9sH2H36xH", b"3013", 2, 2, 2, 1)
    header += struct.pack("<2f20x2f20x", 1096, 1100, 2, 4)
    constituents = b"".join(name.encode("gbk").ljust(16, b"\0") for name in names)
    content = header.ljust(384, b"\0") + constituents.ljust(512, b"\0")
    for index, (name, values, lab_values) in enumerate(samples):
        content += struct.pack("<13sH?H238x", name.encode("gbk"), index, index in deleted, 0x3C7A)
        for numbers in (values, lab_values):
            content += np.array(numbers, "<f4").tobytes().ljust(128, b"\0")
    return content


def viavi(name="wool 7"):
    def text(words):
        return bytes([len(words.encode())]) + words.encode()

    header = text("MNIR") + text("3.1.0.0") + struct.pack("<3I8x", 4, len(VALUES), 1)
    header += text(name) + text("") + text("N1-1")
    header += struct.pack("<3dQ4x", 31.5, 908.1, 1676.2, 639_344_754_000_000_000) + text("Admin")
    return header + np.array([*VALUES, 9e3], "<f8").tobytes()


def asd(white=(4e4,) * 4, signature=b"as7"):
    header = signature.ljust(160, b"\0") + struct.pack("<6h14x", 0, 30, 8, 2, 0, 127)
    header += struct.pack("<B4xffB4xH", 1, 350, 1, 2, len(VALUES))
    reference = struct.pack("<H16xH2s", 0xFFFF if white else 0, 2, b"ok")
    signal = np.array(VALUES, "<f8") * 4e4
    return (
        header.ljust(484, b"\0") + signal.tobytes() + reference + np.array(white, "<f8").tobytes()
    )


def perkin_elmer(y_label=b"A"):
    def block(key, content):
        return struct.pack("<hi", key, len(content)) + content

    members = {
        -29838: struct.pack("<dd", 9000, 8976),
        -29835: struct.pack("<I", len(VALUES)),
        -29833: b"\4\0cm-1",
        -29832: struct.pack("<H", len(y_label)) + y_label,
        -29828: struct.pack("<I4d", 32, *VALUES),
    }
    spectrum = b"".join(block(key, b"#u" + member) for key, member in members.items())
    return b"PEPE2D constant interval DataSet file".ljust(44, b"\0") + block(120, spectrum)


INSTRUMENT_FILES = {
    "foss": foss(),
    "viavi": viavi(),
    "asd": asd(),
    "perkin-elmer": perkin_elmer(),
    "zip": zipped({"a.0": opus(), "b/c.spc": spc()}),
    "jcamp": jcamp(),
    "jcamp-compressed": jcamp("1100A0J0T\n1104C0J5\n1106D5"),
    "jcamp-pairs": jcamp("1100, 1; 1102, 2\n1104, 3; 1107, 4", "XYPOINTS= (XY..XY)"),
    "spc": spc(),
    "spc-several": spc([VALUES, VALUES], form="i2", axis=[900, 910, 930, 960], own_axes=True),
    "opus": opus(),
    "omnic": omnic(),
    "ocean": ocean(),
    "nirscan": nirscan(),
}

SEEDS = {
    **INSTRUMENT_FILES,
    "jcamp-linked": linked(
        jcamp(CONCENTRATIONS="(NCU)\n(<fat>,2.5,%)", LONGDATE="2027/01/02 08:30:00+01:00"),
        jcamp(YUNITS="TRANSMITTANCE", YFACTOR="1e-3"),
    ),
    "spc-old": struct.pack("<BBhfffBB", 4, 0x4D, 1, 4, 9e2, 1e3, 3, 2).ljust(272, b"\1"),
    "rows": (
        b"Title\n\nsample_id,fat,quantity,axis_unit,measured_at,X1100,X1102.5,X1104,Notes\n"
        b'a,"1,234.5",absorbance,nm,2027-01-02T08:30:00Z,0.1,0.2,0.3,wet\nb,NA,,,,1e-3,-2,3\n'
    ),
    "rows-semicolons": b" ;908,1 nm;914,3 nm;920,5 nm\r\n201;0,1;0,2;0,3\r\n202;1,234;1;2\r\n",
    "rows-numbered": b",1100,1102,1104\n201,1,2,3\n202,4,5,6\n203,2,3,4\n",
    "columns": b"sample_id,a,b\nfat,1,2\nnm,%R,%R\n900,1.5,2\n902,3,4\n904,5,6\nlot,x,y\n",
    "pairs": b"Pixel Wavelength Counts\n0 900.5 1\n1 902.5 2\n2 904.5 3\n# end\n",
    "signals": b"Wave;Sample;Dark;Abs\n[nm];[counts];;[A.U]\n900;9000;8;0,1\n902;9001;7;0,2\n",
    "summaries": (
        b"id,Date,Time,900,902\nA1,14/3/26,8:30,1%,2%\nA2,1 Mar 2026,,3%,5%\n"
        b"x,,,2%,3.5%\nSD,,,1.4%,2.1%\n"
    ),
    "records": b"Lab\nSample;TS;CP\n100;4,76;12 %\n101;NA;1.234,5\n",
}
