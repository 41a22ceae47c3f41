"""The same two samples, as APIs and tools export them."""

import json

from tests.support.history.files import AT, T, lines

A, B = AT
POINTS = {0: 1.5, 300: 2}
PAIRS = [[T, "1.5"], [T + 300, "2"]]
RECORDS = [{"timestamp": A, "value": 1.5}, {"timestamp": B, "value": 2}]
MEASURES = [[A, 3600.0, 1.75], [A, 300.0, 1.5], [B, 300.0, 2.0]]
RESULT = {"metric": {"__name__": "load", "instance": "a", "job": "node"}, "values": PAIRS}
MATRIX = {"resultType": "matrix", "result": [RESULT]}
NAMED, UNNAMED, LOAD = ("a", "load"), ("vm1", "value"), ("vm1", "load")
DOCUMENTS = {
    "records": (RECORDS, UNNAMED),
    "records on one line": (json.dumps(RECORDS), UNNAMED),
    "lines": (lines(*({**each, "vm": "a", "metric": "load"} for each in RECORDS)), NAMED),
    "under a remark": ("// exported today\n" + lines(*RECORDS), UNNAMED),
    "fenced under a remark": (f"# today\n```json\n{lines(*RECORDS)}```\n", UNNAMED),
    "an envelope": ({"time": B, "resource_id": "a", "meter": "load", "data": RECORDS}, NAMED),
    "tags and fields": (
        [{"ts": at, "tags": {"host": "a"}, "fields": {"load": each}} for at, each in PAIRS],
        NAMED,
    ),
    "a list of series": ([{"resource": "a", "name": "load", "points": PAIRS}], NAMED),
    "by resource and meter": ({"a": {"load": PAIRS}}, NAMED),
    "by resource": ({"a": [{"time": at, "load": each} for at, each in PAIRS]}, NAMED),
    "by time": ({A: 1.5, B: 2}, UNNAMED),
    "columns": ({"time": AT, "load": [1.5, 2]}, LOAD),
    "rows under a header": ([["time", "load"], *PAIRS], LOAD),
    "pandas' default": ({"time": {"0": A, "1": B}, "load": {"0": 1.5, "1": 2}}, LOAD),
    "pandas' split": ({"columns": ["load"], "index": AT, "data": [[1.5], [2]]}, LOAD),
    "Graphite": ([{"target": "load", "datapoints": [[1.5, T], [2, T + 300]]}], ("load", "load")),
    "Gnocchi's API": (MEASURES, UNNAMED),
    "Gnocchi's aggregates": ({"measures": {"a": {"load": {"mean": MEASURES}}}}, NAMED),
    "Prometheus": ({"status": "success", "data": MATRIX}, NAMED),
    "Prometheus' data": (MATRIX, NAMED),
    "Prometheus' result": ([RESULT], NAMED),
    "one of Prometheus' series": (RESULT, NAMED),
    "Prometheus a page at a time": (
        lines(*({"data": {"result": [RESULT | {"values": [pair]}]}} for pair in PAIRS)),
        NAMED,
    ),
    "VictoriaMetrics": (RESULT | {"values": [1.5, 2], "timestamps": [T, T + 300]}, NAMED),
    "a sum in Prometheus": (
        [{"metric": {}, "values": [[T - 9, "NaN"], [T - 5, "+Inf"], *PAIRS]}],
        UNNAMED,
    ),
}
SADF = """\
h;-1;2024-01-21 23:50:00 UTC;LINUX-RESTART\t(2 CPU)
# hostname;interval;timestamp;CPU;%user;%idle
h;300;2024-01-22 00:00:00 UTC;-1;1.50;98.50
h;300;2024-01-22 00:00:00 UTC;0;3.00;97.00
h;-1;2024-01-22 00:01:00 UTC;COM backup; weekly
# hostname;interval;timestamp;kbmemfree
h;300;2024-01-22 00:00:00 UTC;812
# hostname;interval;timestamp;IFACE;rxkB/s
h;300;2024-01-22 00:00:00 UTC;eth0;0.25
# hostname;interval;timestamp;CPU;%user;%idle
h;300;2024-01-22 00:05:00 UTC;-1;2.00;98.00
"""
