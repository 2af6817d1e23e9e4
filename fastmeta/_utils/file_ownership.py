"""Recognition of the files that fastmeta wrote, the only ones that it replaces without ``force``."""

import hashlib
import re
import struct
from collections.abc import Iterable
from pathlib import Path
lazy import zipfile

from fastmeta._utils.atomic_write import PathLike, atomic_write, check_target_path

FIGURE_CREATOR = "fastmeta with Matplotlib"
LATEX_HEADER = r"% Needs \usepackage{booktabs,graphicx}; Chinese text also needs \usepackage{ctex}."
FORCE_HINT = "Choose another path, or replace it with --force (in Python, force=True)."
_HEAD_BYTES = 1 << 20

_UTF8_BOM = b"\xef\xbb\xbf"
_MODEL_MANIFEST = b'{"format": "fastmeta-model"'
_FORECAST_HEADER = re.compile(
    rb"(site,)?(date|issued,horizon,date,actual),aqi,lower,upper,level,primary,p_polluted,[^\n]*\r\n"
)
# A spreadsheet saves at most 15 significant digits, so more in the last column rules out a user's own table.
_PREDICTION_HEADER = re.compile(
    rb"date,from_date,predicted[^\n]*\r\n"
    rb"|[^\n]*,(new_)*predicted(_\d+)?(,(new_)*out_of_range)?\r\n([^\n]*\n){0,20}?[^\n]*,-?[\d.]{17,}(,[^,\n]*)?\r\n"
)
# Figures from release 0.2.0 name no creator but Matplotlib, so those of --plot are known by their size.
_PLOT_PIXELS = ((2100, 1020), (2100, 960))
_PLOT_SVG_SIZE = re.compile(rb'width="504pt" height="(244\.8|230\.4)pt"')
_UNDATED_PDF = re.compile(rb"<< /Creator \(Matplotlib [^)]*\)\s/Producer \(Matplotlib [^)]*\) >>")


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _read_zip_members(path: Path, *names: str) -> list[bytes]:
    """The first bytes of each member of a zip archive: empty where it is absent or unreadable."""
    heads = dict.fromkeys(names, b"")
    try:
        with zipfile.ZipFile(path) as archive:
            for name in heads.keys() & set(archive.namelist()):
                with archive.open(name) as member:
                    heads[name] = member.read(_HEAD_BYTES)
    except Exception:  # zipfile and its codecs raise many types for a damaged archive
        return [b""] * len(names)
    return list(heads.values())


def is_model_file(path: Path) -> bool:
    return _MODEL_MANIFEST in _read_zip_members(path, "manifest.npy")[0][:256]


def _is_own_workbook(path: Path) -> bool:
    # A spreadsheet program that saves the workbook again adds a table of shared strings.
    sheet, shared_strings = _read_zip_members(path, "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml")
    markers = (
        b'topLeftCell="A2" activePane="bottomLeft" state="frozen"/>',
        b'<c r="A1" s="1" t="inlineStr">',
    )
    return not shared_strings and all(marker in sheet for marker in markers)


def _is_own_pdf(path: Path) -> bool:
    content = path.read_bytes()
    return f"/Creator ({FIGURE_CREATOR})".encode() in content or bool(_UNDATED_PDF.search(content))


def has_own_content(path: Path) -> bool:
    """Whether the content of a table or figure shows that fastmeta wrote it."""
    head = read_head(path)
    metadata = head[:2048]
    match path.suffix.lower():
        case ".csv" if head.startswith(_UTF8_BOM):
            return any(header.match(head, 3) for header in (_FORECAST_HEADER, _PREDICTION_HEADER))
        case ".xlsx":
            return _is_own_workbook(path)
        case ".tex":
            return head.startswith(LATEX_HEADER.encode())
        case ".pdf":
            return _is_own_pdf(path)
        case ".png" | ".svg" if FIGURE_CREATOR.encode() in metadata:
            return True
        case ".png" if b"Software\0Matplotlib" in metadata:
            return struct.unpack_from(">II", head, 16) in _PLOT_PIXELS
        case ".svg" if b"<dc:title>Matplotlib" in metadata:
            return bool(_PLOT_SVG_SIZE.search(metadata))
    return False


def _get_checksum_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.fastmeta")


def _is_own_output(path: Path) -> bool:
    checksum_path = _get_checksum_path(path)
    if checksum_path.is_file() and read_head(checksum_path) == compute_checksum(path).encode():
        return True
    return has_own_content(path)


def is_nonempty_file(path: Path) -> bool:
    """An empty file, as ``tempfile`` creates, can be overwritten without data loss."""
    return path.is_file() and path.stat().st_size > 0


def check_model_path(path: Path, inputs: Iterable[PathLike] = (), force: bool = False) -> None:
    """Raise unless a model file may be written at ``path``."""
    check_target_path(path, inputs)
    if not force and is_nonempty_file(path) and not is_model_file(path):
        raise ValueError(f"{path} is not a fastmeta model file and would be overwritten. {FORCE_HINT}")


def check_output_path(path: Path, inputs: Iterable[PathLike] = (), force: bool = False) -> None:
    """Raise unless a table or figure may be written at ``path``."""
    check_target_path(path, inputs)
    if not force and is_nonempty_file(path) and not _is_own_output(path):
        raise ValueError(
            f"{path} is not recognised as fastmeta's output and would be overwritten. {FORCE_HINT}"
        )


def record_ownership(path: Path) -> None:
    """Write a hidden checksum beside a new file that its content does not identify, such as a general CSV."""
    if not has_own_content(path):
        with atomic_write(_get_checksum_path(path)) as temporary_path:
            temporary_path.write_text(compute_checksum(path), encoding="ascii")
