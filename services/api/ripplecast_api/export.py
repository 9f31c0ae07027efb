"""Answers as CSV, in which a spreadsheet runs nothing."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query, Response

Format = Annotated[
    Literal["json", "csv", "spreadsheet"],
    Query(description="`spreadsheet` is CSV in which long numeric ids and accents survive a double click."),
]
ALSO_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}

# The wide signs start a formula in East Asian locales. An apostrophe is marked so that marks can be undone.
_SIGNS = "-=+@\uff0d\uff1d\uff0b\uff20"
_FORMULA = re.compile(rf"['\t\r\n]|[\s\0]*[{_SIGNS}]")
# Where the list separator is not a comma, a spreadsheet ignores our quotes and starts a cell after these.
_FORMULA_WITHIN = re.compile(rf'(?<=[;\t\r\n])(?=[ "\0]*[{_SIGNS}])')
_NUMBER_OR_DATE = re.compile(r"[\s.]*\d[-+\d\s.,:/%eE]*")


def csv_response(
    name: str, columns: Sequence[str], rows: Iterable[Sequence[object]], format: str, cursor: str | None
) -> Response:
    for_spreadsheet = format == "spreadsheet"

    def cell(value: object) -> object:
        if isinstance(value, str):
            misread = _FORMULA.match(value) or (for_spreadsheet and _NUMBER_OR_DATE.fullmatch(value))
            guarded = _FORMULA_WITHIN.sub("'", value) if for_spreadsheet else value
            return f"'{guarded}" if misread else guarded
        if isinstance(value, datetime):
            return value.isoformat().replace("+00:00", "Z")
        return str(value).lower() if isinstance(value, bool) else value

    text = io.StringIO()
    text.write(",".join(columns) + "\r\n")
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    if cursor:
        headers["Next-Cursor"] = cursor
    body = text.getvalue().encode("utf-8-sig" if for_spreadsheet else "utf-8")
    return Response(body, headers=headers, media_type="text/csv")
