"""One self-contained HTML page for an audit."""

from ptogen.audit.explanation import Explanation
from ptogen.audit.summary import Record, spans
from ptogen.common.templating import render

_PIPE_ORDER = ("S", "ALL", "MTE2", "MTE1", "M", "V", "FIX", "MTE3")


def _charts(explanation: Explanation) -> Record:
    """Flat lists of numbers, which stay small and quick to draw for long runs."""
    statements = {each: index for index, each in enumerate(explanation.recording.statements)}
    lanes: dict[tuple[str, int], list[int]] = {}
    memories: dict[str, list[int]] = {}
    for stream in explanation.recording.streams:
        last_read = {source: event.end for event in stream.events for source in event.sources}
        for event in stream.events:
            index = statements[event.statement]
            if event.type != "set" and (event.end > event.start or event.type == "work"):
                lane = lanes.setdefault((stream.core, _PIPE_ORDER.index(event.pipe)), [])
                lane += event.start, event.end - event.start, index if event.type == "work" else -1 - index
            for access in event.writes:
                if access.space != "GM":
                    lifetime = max(last_read.get(event, 0), event.end) - event.start
                    spans_ = memories.setdefault(f"{stream.core} {access.space}", [])
                    spans_ += event.start, lifetime, index, access.begin, access.end - access.begin
    return {
        "statements": [[each.name, each.location.line, each.cpp_line, each.first.pipe] for each in statements],
        "lanes": [
            [f"{core} {_PIPE_ORDER[pipe].replace('ALL', 'full barriers')}", lanes[core, pipe]]
            for core, pipe in sorted(lanes)
        ],
        "memories": list(memories.items()),
    }


def as_page(explanation: Explanation, summary: Record) -> str:
    kernel, report = explanation.kernel, explanation.report
    origins = kernel.program.origins if kernel.program else {}
    return render(
        "audit/page.html.j2",
        **summary,
        spans=spans,
        reports=[str(each) for each in report.findings + report.warnings],
        source=kernel.binary.locator.input.text.split("\n"),
        cpp=kernel.cpp.split("\n") if kernel.program else [],
        cycles_by_line={each["line"]: each["cycles"] for each in summary["lines"] if each["file"] == summary["file"]},
        origins={line: op.location.line for line, op in origins.items()},
        charts=_charts(explanation),
    )
