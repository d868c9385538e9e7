"""Tables as people save them, and as spreadsheets will open them."""

import csv
import html
import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from uavphen.errors import InputError
from uavphen.paths import PathLike

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MAX_TABLE_BYTES = 200_000_000
_DELIMITERS = (",", ";", "\t", "|")
_HEADER_WITHIN = 50


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """A CSV or xlsx table as text, indexed by line number.

    The header is the first row that has the `required` columns. These and the `optional` ones are found in any
    letter case and come back spelled as they were asked for.
    """
    spelling = {name.casefold(): name for name in (*required, *optional)}
    for rows in _readings(path):
        for line, row in enumerate(rows[:_HEADER_WITHIN], 1):
            header = [spelling.get(cell.strip().casefold(), cell.strip()) for cell in row]
            if set(required) <= set(header):
                return _under(header, rows[line:], line + 1, path)
    raise InputError(f"{path} has no header row with the columns {', '.join(required)}. Add one.")


def as_table(
    source: PathLike | pd.DataFrame, required: Sequence[str], optional: Sequence[str]
) -> tuple[pd.DataFrame, str]:
    """A file or a DataFrame as `read_table` gives it, with an `id` column even if it had none, and its name."""
    if isinstance(source, pd.DataFrame):
        if missing := [column for column in required if column not in source]:
            raise InputError(f"The table given has no column {missing[0]}. It needs {', '.join(required)}.")
        table, name = source.reset_index(drop=True), "The table given"
    else:
        table, name = read_table(Path(source), required, optional), str(source)
    return table if "id" in table else table.assign(id=np.arange(1, len(table) + 1)), name


def numbers(table: pd.DataFrame, columns: Sequence[str], path: object) -> np.ndarray:
    """The columns as floats (n, len(columns)), whether they were saved with decimal points or commas."""
    cells = table[list(columns)].astype(object).fillna("").stack().astype(str)
    with_comma = cells[cells.str.contains(",", regex=False)]
    # 1,234 is a decimal only if some other cell shows that this file's commas are decimal.
    could_group = with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if len(with_comma) and (could_group.all() or cells.str.contains(".", regex=False).any()):
        (line, column), value = with_comma.index[0], with_comma.iloc[0]
        raise InputError(
            f"{path}, line {line}: the comma in {column} = {value} could mark decimals or thousands. "
            "Save the numbers with decimal points and without thousands separators."
        )
    plain = cells.str.replace(",", ".", regex=False).str.replace("−", "-", regex=False)
    bad = ~np.isfinite(pd.to_numeric(plain, errors="coerce").to_numpy(float))
    if bad.any():
        (line, column), value = cells.index[bad][0], cells[bad].iloc[0]
        raise InputError(f"{path}, line {line}: {column} is {value or 'empty'}, but must be a number.")
    return plain.to_numpy(object).astype(float).reshape(len(table), len(columns))


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of plain numbers as numbers. Codes such as 007, 1E5 or 1,234 stay as they were written."""

    def column(cells: pd.Series) -> pd.Series:
        cells = cells.where(cells != "")
        filled = cells.dropna().astype(str)
        if filled.str.fullmatch(r"-?(0|[1-9]\d{0,14})").all() and len(filled):
            return pd.to_numeric(cells).astype("Int64")
        if filled.str.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]\d+)?").all() and len(filled):
            with suppress(InputError):
                values = pd.Series(numbers(filled.to_frame("value"), ["value"], "")[:, 0], filled.index)
                if values.nunique() == filled.nunique():  # entries 1.1 and 1.10 are two names, not one number
                    return values.reindex(cells.index)
        return cells

    return pd.DataFrame({name: column(table[name]) for name in table}, table.index)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV in which no text can become a spreadsheet's formula."""
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(include=["object", "string", "category"]):
        safe[column] = safe[column].map(_as_text)
    safe.to_csv(path, index=False, lineterminator="\n")


def summary_html(headline: str, notes: Sequence[str], table: pd.DataFrame) -> str:
    """How a result shows itself in a notebook."""
    lines = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    shown = pd.DataFrame(table.drop(columns="geometry", errors="ignore")).round(3)
    return f"<p><b>{html.escape(headline)}</b></p>{lines}{shown.to_html(index=False, max_rows=12, na_rep='')}"


def _as_text(value: object) -> object:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return value if value[1:].replace(".", "", 1).isdigit() else f"'{value}"
    return value


def _readings(path: Path) -> list[list[list[str]]]:
    """The ways in which the file could be rows of cells: each sheet, or each delimiter that its first lines have."""
    try:
        is_workbook, size = path.suffix.lower() == ".xlsx", path.stat().st_size
        if is_workbook:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > MAX_TABLE_BYTES:
            raise InputError(f"{path} holds more than the limit of {MAX_TABLE_BYTES // 10**6} MB. Split it.")
        if is_workbook:
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
            return [sheet.to_numpy().tolist() for sheet in sheets.values()]
        text = path.read_text(encoding="utf-8-sig")
        used = sorted((mark for mark in _DELIMITERS if mark in text[:5000]), key=text[:5000].count, reverse=True)
        return [list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in used or ","]
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}.") from error


def _under(header: list[str], rows: list[list[str]], first_line: int, path: Path) -> pd.DataFrame:
    named = [name for name in header if name]
    if repeated := [name for name in named if named.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}. Rename one.")
    while not header[-1]:
        header = header[:-1]
    body = {}
    for line, row in enumerate(rows, first_line):
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {line} has more values than the header has columns. Check its separators.")
        if any(cells):
            body[line] = (cells + [""] * len(header))[: len(header)]
    return pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)[named]
