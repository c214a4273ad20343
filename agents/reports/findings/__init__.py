"""What a run's time and money went on that a person could change. It reads rows and the timeline, and runs no git.

Each module has one finder, a function from `Records` to findings, with its thresholds. `catalog` lists them.
"""

from agents.reports.findings.catalog import findings_of

__all__ = ["findings_of"]
