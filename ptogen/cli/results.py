"""What the commands write for a program: JSON objects on standard output, and SARIF."""

import argparse
import json
import os
from collections.abc import Iterable
from typing import Any

from ptogen import __version__
from ptogen.common.diagnostics import CompileError, Diagnostic
from ptogen.common.files import write_atomically

Record = dict[str, Any]
_LEVELS = {"errors": "error", "findings": "error", "warnings": "warning", "waived": "note"}


def add_result_arguments(parser: "argparse._ActionsContainer", json_help: str) -> None:
    parser.add_argument("--json", action="store_true", help=json_help)
    parser.add_argument(
        "--sarif", metavar="OUT.sarif", help="write errors, findings and warnings for a code review tool"
    )


def diagnostic_record(diagnostic: Diagnostic) -> Record:
    """In the form of a finding."""
    at, origin = diagnostic.location, diagnostic.location.origin
    notes = (note.location for note in diagnostic.notes)
    lines = list(dict.fromkeys(place.line for place in (at, *notes) if place.file == at.file))
    place = {"file": at.file, "line": at.line, "column": at.column, "loc": origin and str(origin)}
    return {"kind": "compile", "lines": lines, "message": diagnostic.message, **place}


def file_record(file: str | None, warnings: Iterable[Diagnostic] = ()) -> Record:
    """The keys that every command's object has."""
    found = list(map(diagnostic_record, warnings))
    return {"file": file, "refused": False, "errors": [], "findings": [], "warnings": found}


def refusal_record(file: str | None, failure: Exception | str) -> Record:
    if isinstance(failure, CompileError):
        errors = list(map(diagnostic_record, failure.diagnostics))
    else:
        errors = [{"kind": "refused", "lines": [], "message": str(failure)}]
    return file_record(file or errors[0].get("file")) | {"refused": True, "errors": errors}


class Results:
    """Every command finds one as `arguments.results`."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.as_json: bool = getattr(arguments, "json", False)
        self.sarif: str | None = getattr(arguments, "sarif", None)
        self._results: list[Record] = []

    def add(self, record: Record) -> None:
        if self.as_json:
            print(json.dumps(record), flush=True)
        if self.sarif:
            self._results += [_sarif_result(record, key, each) for key in _LEVELS for each in record.get(key, ())]

    def write_sarif(self) -> None:
        if self.sarif:
            rules = [{"id": kind} for kind in sorted({result["ruleId"] for result in self._results})]
            tool = {"driver": {"name": "ptogen", "version": __version__, "rules": rules}}
            log = {"version": "2.1.0", "runs": [{"tool": tool, "results": self._results}]}
            write_atomically(self.sarif, json.dumps(log, indent=1) + "\n")


def _sarif_result(record: Record, key: str, finding: Record) -> Record:
    file = finding.get("file") or record.get("file")
    places = [(party["file"], party["line"]) for party in finding.get("parties", ()) if party.get("line")]
    places = list(dict.fromkeys(places or [(file, line) for line in finding["lines"] or [1] if file]))
    locations = [
        {"physicalLocation": {"artifactLocation": {"uri": _uri(name)}, "region": {"startLine": line}}}
        for name, line in places
    ]
    text = "; cure: ".join(filter(None, [finding["message"], finding.get("cure")]))
    result = {"ruleId": finding["kind"], "level": _LEVELS[key], "message": {"text": text}}
    result |= {"locations": locations[:1], "relatedLocations": locations[1:]}
    return result | ({"suppressions": [{"kind": "inSource"}]} if key == "waived" else {})


def _uri(file: str) -> str:
    from urllib.parse import quote

    return "file://" * os.path.isabs(file) + quote(os.fsencode(file))
