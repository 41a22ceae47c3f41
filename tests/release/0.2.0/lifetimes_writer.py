"""Writes lifetimes.backup: resources that 0.2.0 billed otherwise than today, in a month it closed.

From the root of this checkout, with a checkout of the release and its environment:

    python -m tests.analytics.usage.test_upgrade messages.json
    cd CHECKOUT && ITS_VENV/bin/python - messages.json lifetimes.backup < lifetimes_writer.py

For random.backup, give the first command `random` as well.
"""

import json
import sys
import tempfile
from pathlib import Path

from analytics.usage.ledger import back_up
from tests.support.service.usage import FEBRUARY, configured

given = json.loads(Path(sys.argv[1]).read_text())
with tempfile.TemporaryDirectory() as folder:
    books, _ = configured(Path(folder), given["profiles"])
    books.site.set("ledger", interval=3600)
    books.feed(given["messages"])
    books.usage.correcting("clerk", "a mistake").end(given["ended"], FEBRUARY - 3600)
    books.feed([])
    books.usage.close("2024-01", "clerk", force=True)
    back_up(books.usage.ledger, Path(sys.argv[2]))
    for total in books.totals("2024-01", "2024-03", "month,resource"):
        print(*(total[name] for name in ("begin", "resource_id", "meter", "quantity", "marks")))
