"""Which of the shipped alerts fire on the metrics that were scraped, according to promtool."""

import re
import subprocess
from pathlib import Path

import yaml

_RULES = Path(__file__).parents[2] / "etc" / "service" / "prometheus-alerts.yaml"


def alerts_fired(
    scrapes: list[dict[str, str]], step: int, spans: list[tuple[int, int]], folder: Path
) -> list[list[str]]:
    """For each span, in seconds from the first scrape, the checks that fired an alert in it."""
    names = sorted({name for scrape in scrapes for name in scrape})
    series = [
        {"series": name, "values": " ".join(scrape.get(name, "_") for scrape in scrapes)}
        for name in names
    ]
    # promtool only compares. Each query expects nothing, so what it finds is in the complaint.
    firing = 'max by (link, check) (max_over_time(ALERTS{{alertstate="firing"}}[{}s])) * {}'
    queries = [
        {"expr": firing.format(end - start, number), "eval_time": f"{end}s", "exp_samples": []}
        for number, (start, end) in enumerate(spans)
    ]
    test = {"interval": f"{step}s", "input_series": series, "promql_expr_test": queries}
    document = {"rule_files": [str(_RULES)], "evaluation_interval": f"{step}s", "tests": [test]}
    (path := folder / "alerts.yaml").write_text(yaml.safe_dump(document))
    command = ["promtool", "test", "rules", str(path)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.findall(r'\{check="(.+?)", link="(.+?)"\} (\S+?),?(?:\s|$)', run.stdout + run.stderr)
    if run.returncode and not found:
        raise RuntimeError(run.stdout + run.stderr)
    return [
        sorted(f"{link}: {check}" for check, link, at in found if float(at) == number)
        for number in range(len(spans))
    ]
