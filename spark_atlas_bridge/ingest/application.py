"""A Spark application as the listener describes it, and the name of its job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from spark_atlas_bridge.lineage.events import Run

_AIRFLOW = ("AIRFLOW_CTX_DAG_ID", "AIRFLOW_CTX_TASK_ID")
# AutoSys, Dagster, and Azkaban or Jenkins. One such job often runs several scripts.
_OTHER_SCHEDULERS = ("AUTO_JOB_NAME", "DAGSTER_RUN_JOB_NAME", "JOB_NAME")
SCHEDULER_VARIABLES = _AIRFLOW + _OTHER_SCHEDULERS


@dataclass(frozen=True, slots=True)
class Application:
    id: str
    name: str
    user: str
    conf: Mapping[str, str]
    environment: Mapping[str, str]

    def run(self, job_setting: str) -> Run:
        """What its events have in common; each has its own time."""
        airflow = [self.environment.get(name, "") for name in _AIRFLOW]
        certain = job_setting or (".".join(airflow) if all(airflow) else "")
        scheduled = next(filter(None, map(self.environment.get, _OTHER_SCHEDULERS)), "")
        # spark-sql's default name ends in the driver's address, which differs from run to run.
        name = "SparkSQL" if self.name.startswith("SparkSQL::") else self.name
        return Run(certain or scheduled or name, 0, bool(certain), self.user, self.id)
